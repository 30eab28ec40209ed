import re
import subprocess
import sys
from pathlib import Path

from embryonode.config import load_config
from tests.requirements import ROOT, program


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = (ROOT / "deploy/embryonode.service").read_text()
    installed = str(Path(sys.executable).parent)
    (tmp_path / "embryonode.service").write_text(
        unit.replace("/opt/embryonode/venv/bin", installed)
    )
    command = [program("systemd-analyze", "systemd"), "verify", tmp_path / "embryonode.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "embryonode" in done.stdout + done.stderr) == (0, False), done.stderr


def test_the_compose_file_and_its_nodes_configuration_agree():
    compose = (ROOT / "deploy/compose.yaml").read_text()
    config = load_config(ROOT / "config/compose.toml")
    services = re.findall(r"^  (\w+):$", compose.partition("\nservices:")[2], re.M)
    pacs, ehr = config.destinations
    assert {pacs.host, ehr.url.host} <= set(services)
    assert f'["{config.dicom.ae_title}", "intake", {config.dicom.port}]' in compose
    assert f'"127.0.0.1:{config.web.url.port}:{config.web.port}"' in compose
    assert f"{config.monitoring.host}:{config.monitoring.port}/readyz" in compose
    assert f"-out {config.web.tls_certificate.name}" in compose
