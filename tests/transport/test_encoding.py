from hypothesis import given
from hypothesis import strategies as st
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_file_meta_info
from pydicom.uid import UID
from pynetdicom import dsutils
from pynetdicom.dimse_messages import C_STORE_RSP
from pynetdicom.dimse_primitives import C_STORE

from embryonode.transport.encoding import file_head, stored_command

uids = st.lists(st.integers(0, 99999).map(str), min_size=1, max_size=10).map(".".join).map(UID)


@given(uids, uids, uids)
def test_a_files_head_is_what_pydicom_writes(sop_class, sop_instance, syntax):
    meta = dsutils.create_file_meta(
        sop_class_uid=sop_class, sop_instance_uid=sop_instance, transfer_syntax=syntax
    )
    del meta.ImplementationVersionName
    write_file_meta_info(written := DicomBytesIO(), meta, enforce_standard=False)
    assert file_head(sop_class, sop_instance, syntax) == bytes(128) + b"DICM" + written.getvalue()


@given(st.integers(0, 65535), uids, uids)
def test_a_success_is_what_pynetdicom_writes(message_id, sop_class, sop_instance):
    answer, message = C_STORE(), C_STORE_RSP()
    answer.MessageIDBeingRespondedTo, answer.Status = message_id, 0
    answer.AffectedSOPClassUID, answer.AffectedSOPInstanceUID = sop_class, sop_instance
    message.primitive_to_message(answer)
    expected = dsutils.encode(message.command_set, True, True)
    assert stored_command(message_id, sop_class, sop_instance) == expected
