from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_file_meta_info
from pydicom.uid import UID
from pynetdicom import dsutils
from pynetdicom.dimse_messages import C_STORE_RQ, C_STORE_RSP
from pynetdicom.dimse_primitives import C_STORE

from embryonode.transport.encoding import file_head, read_request, stored_command

uids = st.lists(st.integers(0, 99999).map(str), min_size=1, max_size=10).map(".".join).map(UID)


@given(uids, uids, uids)
def test_a_files_head_is_what_pydicom_writes(sop_class, sop_instance, syntax):
    meta = dsutils.create_file_meta(
        sop_class_uid=sop_class, sop_instance_uid=sop_instance, transfer_syntax=syntax
    )
    del meta.ImplementationVersionName
    write_file_meta_info(written := DicomBytesIO(), meta, enforce_standard=False)
    assert file_head(sop_class, sop_instance, syntax) == bytes(128) + b"DICM" + written.getvalue()


def command(message_id=1, sop_class="1.2", sop_instance="1.23", **elements):
    request, message = C_STORE(), C_STORE_RQ()
    request.MessageID, request.DataSet = message_id, BytesIO(b"data")
    request.AffectedSOPClassUID, request.AffectedSOPInstanceUID = sop_class, sop_instance
    message.primitive_to_message(request)
    message.command_set.update(elements)
    return dsutils.encode(message.command_set, True, True)


@given(st.integers(0, 65535), uids, uids, st.sampled_from([{}, {"MoveOriginatorMessageID": 7}]))
def test_a_request_is_read_as_pynetdicom_wrote_it(message_id, sop_class, sop_instance, more):
    asked = message_id, sop_class, sop_instance
    assert read_request(command(*asked, **more)) == asked


@pytest.mark.parametrize(
    "element",
    [
        {"CommandField": 0x0030},
        {"CommandDataSetType": 0x0101},
        {"MessageID": None},
        {"AffectedSOPInstanceUID": ""},
    ],
    ids=str,
)
def test_any_other_command_is_refused(element):
    with pytest.raises(ValueError, match="The command is"):
        read_request(command(**element))


@given(st.data())
def test_a_command_that_is_cut_short_is_refused_and_no_damage_raises_another_error(data):
    at = data.draw(st.integers(0, len(command()) - 1))
    with pytest.raises(ValueError, match="damaged"):
        read_request(command()[:at])
    with suppress(ValueError):
        read_request(command()[:at] + data.draw(st.binary(max_size=8)) + command()[at + 1 :])


@given(st.integers(0, 65535), uids, uids)
def test_a_success_is_what_pynetdicom_writes(message_id, sop_class, sop_instance):
    answer, message = C_STORE(), C_STORE_RSP()
    answer.MessageIDBeingRespondedTo, answer.Status = message_id, 0
    answer.AffectedSOPClassUID, answer.AffectedSOPInstanceUID = sop_class, sop_instance
    message.primitive_to_message(answer)
    expected = dsutils.encode(message.command_set, True, True)
    assert stored_command(message_id, sop_class, sop_instance) == expected
