import json
import os
import stat

import pytest
from pydicom import dcmread

from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import TransientError
from embryonode.delivery.settings import FolderSettings
from embryonode.rendering.documents import render
from tests.report.samples import PATIENT_SYSTEM, report_of


def deliver(path, *reports):
    issuers = {"CLINIC": PATIENT_SYSTEM}
    settings = FolderSettings(name="export", kind="folder", path=path, issuers=issuers)
    for report in reports:
        open_destination(settings, calling_ae="NODE").deliver(report)


def test_each_version_is_two_files_that_sort_in_order(tmp_path):
    first = report_of()
    second = report_of(after=first)
    deliver(out := tmp_path / "out", second, first, first)
    documents, bundles = sorted(out.glob("*.dcm")), sorted(out.glob("*.fhir.json"))
    assert [dcmread(path).SOPInstanceUID for path in documents] == [first.uid, second.uid]
    assert len(list(out.iterdir())) == 4
    subject = json.loads(bundles[0].read_bytes())["entry"][0]["resource"]["subject"]
    assert subject["reference"].startswith("Patient?identifier=")
    assert stat.S_IMODE(out.stat().st_mode) == 0o700


def test_an_embryos_name_neither_leaves_the_folder_nor_clashes(tmp_path):
    reports = [report_of(identifier="../E 3/é", uid=uid) for uid in ("2.25.1", "2.25.2")]
    deliver(out := tmp_path / "out", *reports)
    assert list(tmp_path.iterdir()) == [out]
    assert len(list(out.glob("E-3-*"))) == 4


def test_files_in_a_folder_made_beforehand_can_be_read_by_its_group(tmp_path):
    umask = os.umask(0o027)
    try:
        deliver(tmp_path, report_of())
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o640, 0o640]


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TransientError, match="file/out: Not a directory"):
        deliver(tmp_path / "file/out", report_of())


def test_pages_lie_beside_their_report_and_their_other_forms_apart(tmp_path):
    deliver(tmp_path, report := report_of())
    settings = FolderSettings(name="export", kind="folder", path=tmp_path)
    for _ in range(2):
        open_destination(settings, calling_ae="NODE").attach(report, render(report))
    [document] = tmp_path.glob("*.dcm")
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert sorted(str(each).replace(document.stem, "E") for each in files) == [
        *("E.dcm", "E.fhir.json", "E_fused.png", "E_report.pdf"),
        *("attachments/E_fused.dcm", "attachments/E_fused.fhir.json"),
        *("attachments/E_report.dcm", "attachments/E_report.fhir.json"),
    ]


def test_a_check_leaves_nothing_behind_and_names_what_is_in_the_way(tmp_path):
    def check(path):
        settings = FolderSettings(name="export", kind="folder", path=path)
        return open_destination(settings, calling_ae="NODE").check()

    assert "can be written to" in check(tmp_path)
    assert "can be created" in check(tmp_path / "new/out")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(TransientError, match=r"file: Not a directory. Check `path`"):
        check(tmp_path / "file/out")


def test_a_folders_bundle_has_the_sites_codes(tmp_path):
    mapped = {"code_system": "urn:site", "codes": {"t2": 1234}}
    settings = FolderSettings(name="export", kind="folder", path=tmp_path, **mapped)
    open_destination(settings, calling_ae="NODE").deliver(report_of())
    [file] = tmp_path.glob("*.fhir.json")
    codings = [
        e["resource"].get("code", {}).get("coding") for e in json.loads(file.read_text())["entry"]
    ]
    [(ours, theirs)] = (each for each in codings if each and len(each) > 1)
    assert (ours["code"], theirs) == ("t2", {"system": "urn:site", "code": "1234"})
