import socket

import pytest
from pydicom import dcmread
from pydicom.uid import BasicTextSRStorage, Comprehensive3DSRStorage, SecondaryCaptureImageStorage
from pynetdicom import AE, evt
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import DeliveryError, RefusedError, ShutOutError, TransientError
from embryonode.delivery.settings import DicomSettings
from embryonode.domain.embryo import Study
from embryonode.rendering.documents import render
from embryonode.report.dicom.sr_classes import SR_CLASSES
from tests.intake.objects import image, saved
from tests.peers.archives import ScriptedPacs, dcmtk_server, dripping
from tests.peers.certificates import Authority
from tests.peers.orthanc import running_orthanc, tls_settings
from tests.peers.waiting import free_port
from tests.rendering.drawn import STAGE, pixels_of
from tests.report.samples import STUDY, analysis_of, report_of, stack_at
from tests.report.signatures import ENTRIES, graded, signed, withdrawal_of


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(tmp_path_factory.mktemp("orthanc")) as orthanc:
        orthanc.add_modality("NODE")
        yield orthanc


@pytest.fixture
def pacs():
    """Starts a PACS that takes one SOP class and always gives one status. Returns its port."""
    ae = AE("ORTHANC")

    def start(status, sop_class=Comprehensive3DSRStorage):
        ae.add_supported_context(sop_class)
        handlers = [(evt.EVT_C_STORE, lambda _: status)]
        return ae.start_server(("127.0.0.1", 0), False, evt_handlers=handlers).server_address[1]

    yield start
    ae.shutdown()


def destination_at(port, *, calling_ae="NODE", **settings):
    known = {"name": "pacs", "kind": "dicom", "ae_title": "ORTHANC", "host": "127.0.0.1"}
    return open_destination(DicomSettings(port=port, **known | settings), calling_ae=calling_ae)


def deliver(port, report, **settings):
    destination_at(port, **settings).deliver(report)


def test_each_version_is_in_the_study_once_however_often_it_is_sent(orthanc):
    first = report_of()
    second = report_of(after=first)
    for report in (first, first, second, first):
        deliver(orthanc.dicom_port, report)
    stored = [orthanc.dataset(each) for each in orthanc.instances(StudyInstanceUID=STUDY.uid)]
    assert sorted(each.SOPInstanceUID for each in stored) == sorted([first.uid, second.uid])
    assert stored[0].PatientName == "Müller^Zoë"


def test_a_signature_and_then_one_rejection_note_for_it_reach_the_study(orthanc):
    study = Study(uid="2.25.177")
    report = signed(graded(stacks=[stack_at(n, 44, study=study) for n in range(3)]), ENTRIES)
    destination = destination_at(orthanc.dicom_port)
    destination.deliver(report)
    destination.attach(report, render(report))
    held = [orthanc.dataset(each) for each in orthanc.instances(StudyInstanceUID=study.uid)]
    assert sorted(each.get("VerificationFlag", "") for each in held) == ["", "VERIFIED", "VERIFIED"]
    for _ in range(2):
        destination.withdraw(withdrawal_of(report))
    [note] = map(orthanc.dataset, orthanc.instances(StudyInstanceUID=study.uid, Modality="KO"))
    named = {each.value for each in note.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    assert named == {each.SOPInstanceUID for each in held}


def test_a_wrong_ae_title_is_named_as_the_likely_cause(orthanc):
    with pytest.raises(RefusedError, match="AE titles"):
        deliver(orthanc.dicom_port, report_of(), ae_title="OTHER")
    with pytest.raises(ShutOutError, match="lets STRANGER store"):
        deliver(orthanc.dicom_port, report_of(), calling_ae="STRANGER")


@pytest.mark.parametrize(
    ("status", "outcome"),
    [(0xA700, TransientError), (0xC000, RefusedError), (0x0124, ShutOutError)],
)
def test_only_a_lack_of_resources_is_worth_a_retry(pacs, status, outcome):
    with pytest.raises(outcome, match=f"{status:04X}") as raised:
        deliver(pacs(status), report_of())
    assert raised.type is outcome


def test_a_pacs_without_the_sr_class_refuses(pacs):
    with pytest.raises(RefusedError, match="Comprehensive 3D SR"):
        deliver(pacs(0, BasicTextSRStorage), report_of())


@pytest.mark.parametrize("listens", [False, True])
def test_a_pacs_that_is_down_or_silent_is_tried_again(listens):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        with pytest.raises(TransientError, match="does not answer"):
            deliver(server.getsockname()[1], report_of(), timeout_seconds=0.8)


def test_orthanc_shows_the_pictures_and_the_pdf_in_the_source_study(orthanc):
    stacks = [stack_at(n, 116, study=Study(uid="2.25.102")) for n in range(3)]
    report = report_of(analysis_of([STAGE]), stacks=stacks)
    rendered = render(report)
    for _ in range(2):
        destination_at(orthanc.dicom_port).attach(report, rendered)
    stored = {
        orthanc.dataset(i).SOPInstanceUID: i for i in orthanc.instances(StudyInstanceUID="2.25.102")
    }
    fused, overlay, pdf = (stored.pop(each.attachment.uid) for each in rendered)
    assert stored == {}
    for instance, each in zip((fused, overlay), rendered, strict=False):
        preview = orthanc.http.get(f"/instances/{instance}/preview").content
        assert (pixels_of(preview) == pixels_of(each)).all()
    assert orthanc.http.get(f"/instances/{pdf}/pdf").content.startswith(rendered[2].content)


def test_a_pacs_without_the_pdf_class_refuses_only_the_pdf(pacs):
    with pytest.raises(RefusedError, match=r"^Embryo report was not stored.*PDF Storage\.$"):
        destination_at(pacs(0, SecondaryCaptureImageStorage)).attach(
            report_of(), render(report_of())
        )


def test_a_pacs_that_drips_its_answer_is_cut_off_at_the_deadline():
    long_pdu = b"\x02\x00" + (100_000).to_bytes(4, "big")
    with dripping(long_pdu) as port, pytest.raises(TransientError, match=r"ended after 0\.5 s"):
        deliver(port, report_of(), timeout_seconds=0.5)


def test_only_the_classes_being_sent_are_proposed():
    proposed = []
    with ScriptedPacs(Comprehensive3DSRStorage) as pacs:
        pacs._server.bind(
            evt.EVT_ACCEPTED,
            lambda event: proposed.extend(event.assoc.requestor.requested_contexts),
        )
        deliver(pacs.port, report_of())
    assert {each.abstract_syntax for each in proposed} == set(SR_CLASSES.values())


def test_a_check_names_what_is_accepted_and_stores_nothing(orthanc):
    before = orthanc.instances()
    assert "3D SR Storage and all that follows" in destination_at(orthanc.dicom_port).check()
    assert orthanc.instances() == before
    with ScriptedPacs(SR_CLASSES["enhanced"], SecondaryCaptureImageStorage) as pacs:
        assert "Enhanced SR Storage but not Encapsulated PDF" in destination_at(pacs.port).check()
        with pytest.raises(RefusedError, match="does not offer storage commitment"):
            destination_at(pacs.port, commitment=True).check()
        with pytest.raises(RefusedError, match="accepts none of Comprehensive SR"):
            destination_at(pacs.port, sr_classes=["comprehensive"]).check()


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """An Orthanc whose certificate names only 127.0.0.1, and the keys that it lets in."""
    authority = Authority(folder := tmp_path_factory.mktemp("tls"))
    its_own = authority.issue("pacs", hosts=["127.0.0.1"])
    with running_orthanc(folder, **tls_settings(authority.file, *its_own)) as orthanc:
        orthanc.add_modality("NODE")
        yield orthanc, {"tls": True, **authority.keys_for("node")}


def test_a_report_goes_over_tls_with_a_client_certificate(secured):
    (orthanc, keys), report = secured, report_of()
    deliver(orthanc.dicom_port, report, **keys)
    assert len(orthanc.instances(SOPInstanceUID=report.uid)) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"host": "localhost"}, "not trusted .Hostname mismatch"),
        ({"tls_ca_file": None}, "not trusted .self-signed"),
        ({"tls_certificate": None, "tls_key": None}, "`tls_certificate`"),
        (
            dict.fromkeys(["tls_ca_file", "tls_certificate", "tls_key"]) | {"tls": False},
            "needs TLS",
        ),
    ],
)
def test_a_fault_of_tls_is_named(secured, change, cause):
    orthanc, keys = secured
    with pytest.raises(DeliveryError, match=cause):
        deliver(orthanc.dicom_port, report_of(), **keys | change)


def test_send_takes_the_same_certificates(secured, tmp_path):
    orthanc, keys = secured
    file = saved(dataset := image(), tmp_path / "a.dcm")
    options = [f"--{key.replace('_', '-')}={keys[key]}" for key in keys if key != "tls"]
    titles = ["--ae-title=ORTHANC", "--calling-ae=NODE", f"--port={orthanc.dicom_port}"]
    assert CliRunner().invoke(app, ["send", str(file), *titles, *options]).exit_code == 0
    assert len(orthanc.instances(SOPInstanceUID=dataset.SOPInstanceUID)) == 1


def test_dcmtk_takes_a_report_over_tls_and_in_implicit_vr(secured, tmp_path):
    keys, port, report = secured[1], free_port(), report_of()
    tls = ["+tls", keys["tls_key"], keys["tls_certificate"], "+cf", keys["tls_ca_file"]]
    with dcmtk_server(port, "storescp", *tls, "+xi", "-od", tmp_path, str(port)):
        deliver(port, report, **keys)
    [stored] = map(dcmread, tmp_path.iterdir())
    assert (stored.SOPInstanceUID, stored.PatientName) == (report.uid, "Müller^Zoë")
