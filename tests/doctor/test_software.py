import json
import shutil
import socket
import subprocess
from pathlib import Path

from embryonode.config import Config
from embryonode.doctor import codecs, models
from embryonode.doctor.examination import Examination
from embryonode.models.bundle import LOCALISER
from embryonode.models.downloads import DOWNLOADS
from tests.end_to_end.commands import EMBRYONODE, write_config


def faults(checks):
    found = [finding for check in checks for finding in check.run()]
    return {each.subject: each.detail for each in found if each.state == "fault"}


def test_a_codec_that_is_missing_or_gives_other_pixels_is_a_fault(monkeypatch):
    assert faults(codecs.checks()) == {}
    monkeypatch.setattr("simplejpeg.decode_jpeg", None)
    monkeypatch.setattr(codecs, "read_image_file", lambda path: codecs.PICTURE.T)
    found = faults(codecs.checks())
    assert {"codec JPEG", "codec PNG"} <= set(found)
    assert "codec RLE" not in found
    assert "pixels are wrong" in found["codec PNG"]


def test_a_damaged_download_a_broken_bundle_and_an_absent_plugin_are_faults(models_dir, tmp_path):
    copy, damaged = tmp_path / "models", DOWNLOADS[0].filename
    shutil.copytree(models_dir, copy, copy_function=lambda real, link: Path(link).symlink_to(real))
    (copy / damaged).unlink()
    (copy / damaged).write_bytes(b"half a download")
    bundle = shutil.copytree(LOCALISER, tmp_path / "bundle")
    (bundle / "model.onnx").write_bytes(b"cut short")
    settings = {"models": {"staging": bundle}, "plugins": {"absent": {}}}
    config = Config(data_dir=tmp_path / "var", models_dir=copy, **settings)
    found = faults(each for each in models.checks(config) if each.subject != "guidelines")
    assert set(found) == {"downloads", "model staging", "plugin absent"}
    assert f"{damaged} is damaged" in found["downloads"]


def test_a_secret_in_the_file_is_refused_unquoted_and_its_variable_is_named(tmp_path):
    ehr = {"name": "ehr", "kind": "dicomweb", "url": "https://127.0.0.1", "token": "hunter2"}
    [found] = Examination(write_config(tmp_path, tmp_path, ehr), [], 1).outcomes()
    assert (found.subject, found.state) == ("configuration", "fault")
    assert "EMBRYONODE_DESTINATIONS__EHR__TOKEN" in found.detail
    assert "hunter2" not in found.detail


def test_the_command_checks_everything_and_a_stalled_peer_is_its_only_fault(models_dir, tmp_path):
    (tmp_path / "out").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        peer = {"host": "127.0.0.1", "port": mute.getsockname()[1], "timeout_seconds": 3600}
        config = write_config(
            tmp_path, models_dir, {"name": "pacs", "kind": "dicom", "ae_title": "PACS", **peer}
        )
        command = [EMBRYONODE, "doctor", "--config", config, "--json", "--timeout", "3"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    report = json.loads(done.stdout)
    found = {each["subject"]: each for each in report["checks"]}
    faulty = [name for name, each in found.items() if each["state"] == "fault"]
    assert (done.returncode, report["ok"], faulty) == (1, False, ["destination pacs"])
    assert "no answer within 3 s" in found["destination pacs"]["detail"]
    assert {"codecs", "downloads", "model staging", "analysis", "guidelines"} <= set(found)
    assert list((tmp_path / "out").iterdir()) == []
