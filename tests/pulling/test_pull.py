import json
from contextlib import contextmanager

import pytest
from pynetdicom import AE, evt
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.config import load_config
from embryonode.config.sources import DicomSource
from embryonode.errors import EmbryonodeError
from embryonode.intake.listener import Listener
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.clock import system_clock
from embryonode.pulling.dimse import MOVE
from embryonode.pulling.matching import Series
from embryonode.pulling.sources import open_source
from embryonode.store.folder import own
from embryonode.store.people.audit import AuditTrail
from embryonode.store.running.overview import overview
from tests.intake.objects import dcmtk, encoded, image, saved
from tests.peers.archives import dcmtk_server, multipart_of, scripted_http
from tests.peers.orthanc import running_orthanc
from tests.peers.waiting import free_port
from tests.requirements import ROOT

STUDIES = [
    ("P1", "", "A1"),
    ("p1", "", "a1"),
    ("P10", "", "SHARED"),
    ("P*", "", "SHARED"),
    ("P2", "NORTH", "A2"),
    ("P2", "SOUTH", "A3"),
    ("Zoë & 1,2+3", "", "A 4"),
]
BOTH = pytest.mark.parametrize("source", ["dimse", "web"])


def picture(study, series=1, **more):
    patient, issuer, accession = STUDIES[study]
    return image(
        **{"SpecificCharacterSet": "ISO_IR 192", "PatientID": patient} | more,
        IssuerOfPatientID=issuer,
        AccessionNumber=accession,
        StudyInstanceUID=f"2.25.{study + 1}",
        SeriesInstanceUID=f"2.25.{study + 1}.{series}",
    )


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(tmp_path_factory.mktemp("orthanc"), dicomweb=True) as orthanc:
        others = [picture(0, n, Modality=kind) for n, kind in enumerate(["US", "SR", "DOC"], 2)]
        for each in (*map(picture, range(len(STUDIES))), picture(0), picture(0), *others):
            orthanc.http.post("/instances", content=encoded(each)).raise_for_status()
        yield orthanc


class Site:
    def __init__(self, folder, dicom_port, url):
        self.file = folder / "node.toml"
        self.file.write_text(
            f'data_dir = "var"\n[[sources]]\nname = "web"\nkind = "dicomweb"\nurl = "{url}"\n'
            '[[sources]]\nname = "dimse"\nkind = "dicom"\nae_title = "ORTHANC"\n'
            f'host = "127.0.0.1"\nport = {dicom_port}\n'
        )
        self.config = load_config(self.file)
        with own(self.config.place):
            pass

    def pull(self, source, *options):
        """Whether it succeeded, and all that it said."""
        command = ["pull", f"--config={self.file}", f"--source={source}", *options]
        try:
            result = CliRunner().invoke(app, command, catch_exceptions=False)
        except EmbryonodeError as error:
            return False, str(error)
        return result.exit_code == 0, result.output

    @property
    def images(self):
        return overview(self.config.place).instances

    @contextmanager
    def running(self, orthanc=None, receive=None, port=0):
        with own(self.config.place) as store:
            receiving = Receiving(self.config, store, load_profiles(), system_clock)
            listener = Listener("EMBRYONODE", "127.0.0.1", port, receive or receiving.receive)
            listener.start()
            if orthanc:
                orthanc.add_modality("EMBRYONODE", listener.port)
            try:
                yield store
            finally:
                listener.stop()


@pytest.fixture(scope="module")
def empty_site(orthanc, tmp_path_factory):
    orthanc.add_modality("EMBRYONODE", free_port())
    return Site(tmp_path_factory.mktemp("site"), orthanc.dicom_port, orthanc.dicomweb_url)


@pytest.fixture
def site(orthanc, tmp_path):
    orthanc.add_modality("EMBRYONODE", free_port())
    return Site(tmp_path, orthanc.dicom_port, orthanc.dicomweb_url)


@BOTH
def test_only_the_embryo_images_come_and_only_once(site, orthanc, source, monkeypatch):
    monkeypatch.setattr("embryonode.pulling.dicomweb.PAGE", 2)
    with site.running(orthanc) as store:
        assert site.pull(source, "--accession=A1", "--list")[0]
        assert site.images == 0
        done, said = site.pull(source, "--accession", " A1 ")
        assert (done, site.images, overview(store.place).quarantined) == (True, 3, 0), said
        assert "Objects pulled: 3." in said
        assert "1 DOC, 1 SR, 1 US" in said
        assert "pulled: 0. In the node already: 3" in site.pull(source, "--patient-id=P1")[1]
        entries = AuditTrail(store.index).find(action="pulled").values()
    assert {each.embryo for each in entries} == {None, 1, 2, 3}
    assert not any("P1" in each.detail or "A1" in each.detail for each in entries)


@BOTH
@pytest.mark.parametrize(
    ("options", "lines", "words"),
    [
        (["--patient-id=P*"], 1, "P*  SHARED"),
        (["--patient-id=Zoë & 1,2+3"], 1, "A 4"),
        (["--accession=A 4"], 1, "Zoë"),
        (["--patient-id=p1"], 1, "p1  a1"),
        (["--patient-id=P2", "--issuer=SOUTH"], 1, "P2/SOUTH  A3"),
        (["--accession=SHARED", "--patient-id=P10"], 1, "P10"),
        (["--patient-id=P?"], 0, "nothing that matches exactly"),
        (["--patient-id=P1\\P10"], 0, "nothing that matches exactly"),
        (["--accession=*"], 0, "nothing that matches exactly"),
        (["--accession= "], 0, "with a value"),
        (["--patient-id=P2"], 0, 'several issuers, "NORTH" and "SOUTH"'),
        (["--patient-id=P1", "--issuer=NORTH"], 0, "Nothing matches with that issuer"),
        (["--accession=SHARED"], 0, "Several patients"),
    ],
)
def test_what_is_typed_is_matched_exactly(empty_site, source, options, lines, words):
    done, said = empty_site.pull(source, *options, "--list")
    assert (done, said.count("GM"), words in said) == (bool(lines), lines, True), said


def test_a_move_needs_a_running_node_and_wado_does_not(site):
    assert "Start `embryonode serve`" in site.pull("dimse", "--accession=A2")[1]
    assert "once it starts" in site.pull("web", "--accession=A2")[1]
    assert site.images == 1


def test_a_move_that_fails_or_goes_elsewhere_is_no_success(site, orthanc):
    with site.running(orthanc, receive=lambda *_: None):
        done, said = site.pull("dimse", "--accession=A1")
        assert (done, "3 of 3 objects are missing" in said, "elsewhere" in said) == (
            False,
            True,
            True,
        )
        orthanc.add_modality("EMBRYONODE", free_port())
        done, said = site.pull("dimse", "--accession=A1")
        assert (done, "has EMBRYONODE as a move destination" in said) == (False, True), said


def test_a_check_finds_out_whether_the_node_may_search(site):
    web, dimse = site.config.sources
    assert "QIDO-RS" in open_source(web, "EMBRYONODE").check()
    assert "offers C-MOVE" in open_source(dimse, "EMBRYONODE").check()
    with pytest.raises(EmbryonodeError, match="lets STRANGER search"):
        open_source(dimse, "STRANGER").check()


def test_a_careless_archive_brings_in_nobody_elses_images(tmp_path):
    """It ignores every filter and offset, and has another patient's image in the series."""
    held = [picture(0), picture(0, PatientID="OTHER"), picture(2)]
    matches = [each.to_json_dict() for each in held]

    def archive(path, headers, body):
        if "multipart" in headers["Accept"]:
            content_type, parts = multipart_of(*map(encoded, held))
            return 200, {"Content-Type": content_type}, parts
        return 200, {}, json.dumps(matches).encode()

    with scripted_http(archive) as url:
        site = Site(tmp_path, free_port(), url)
        done, said = site.pull("web", "--patient-id=P1")
    assert (done, site.images, "names another patient" in said) == (False, 1, True), said


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [(302, b"", "Redirects are not"), (200, b"<html>", "not DICOMweb"), (401, b"", "the token")],
)
def test_an_answer_that_is_no_search_result_is_named(tmp_path, monkeypatch, status, body, words):
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    with scripted_http(lambda *_: (status, {"Location": "/web/other"}, body)) as url:
        assert words in Site(tmp_path, free_port(), url).pull("web", "--accession=A1")[1]


def test_a_pacs_that_does_not_know_the_node_as_a_destination_is_told_to():
    ae, peer = (
        AE("PACS"),
        {"name": "pacs", "kind": "dicom", "ae_title": "PACS", "host": "127.0.0.1"},
    )
    ae.add_supported_context(MOVE)
    handlers = [(evt.EVT_C_MOVE, lambda event: iter([(None, None)]))]
    port = ae.start_server(("127.0.0.1", 0), False, evt_handlers=handlers).server_address[1]
    archive = open_source(DicomSource(port=port, **peer), "NODE")
    try:
        with pytest.raises(EmbryonodeError, match="does not know NODE as a move destination"):
            archive.fetch(Series({"StudyInstanceUID": "2.25.1"}, "2.25.1.1", "GM", ""))
        with pytest.raises(EmbryonodeError, match=r"does not offer .* FIND"):
            archive.check()
    finally:
        ae.shutdown()


def test_the_manuals_sources_load(tmp_path):
    page = (ROOT / "docs/reference/receiving.md").read_text()
    (tmp_path / "node.toml").write_text(page.rpartition("```toml")[2].partition("```")[0])
    assert [each.name for each in load_config(tmp_path / "node.toml").sources] == [
        "pacs",
        "archive",
    ]


def test_a_series_that_is_cut_short_does_not_stop_the_next(tmp_path):
    held = [picture(0, 1), picture(0, 2)]

    def archive(path, headers, body):
        if "multipart" not in headers["Accept"]:
            these = [e for e in held if "/instances" not in path or e.SeriesInstanceUID in path]
            return 200, {}, json.dumps([each.to_json_dict() for each in these]).encode()
        is_first = path.endswith(held[0].SeriesInstanceUID)
        content_type, parts = multipart_of(encoded(held[not is_first]))
        return 200, {"Content-Type": content_type}, parts[:-100] if is_first else parts

    with scripted_http(archive) as url:
        site = Site(tmp_path, free_port(), url)
        done, said = site.pull("web", "--patient-id=P1")
    assert (done, site.images) == (False, 1)
    assert "1 of 1 objects are missing. The body ends before" in said


def test_dcmtk_serves_a_pull_too(tmp_path):
    port, node_port = free_port(), free_port()
    (tmp_path / "db").mkdir()
    (tmp_path / "qr.cfg").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 4\nHostTable BEGIN\n"
        f"node = (EMBRYONODE, localhost, {node_port})\nHostTable END\nVendorTable BEGIN\n"
        f"VendorTable END\nAETable BEGIN\nORTHANC {tmp_path}/db RW (9, 9mb) node\nAETable END\n"
    )
    files = [saved(picture(study), tmp_path / f"db/{study}.dcm") for study in (0, 2)]
    dcmtk("dcmqridx", tmp_path / "db", *files)
    site = Site(tmp_path, port, f"http://127.0.0.1:{free_port()}")
    with dcmtk_server(port, "dcmqrscp", "-c", tmp_path / "qr.cfg"), site.running(port=node_port):
        done, said = site.pull("dimse", "--patient-id=P1")
    assert (done, site.images) == (True, 1), said
