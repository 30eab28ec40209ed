"""A new vendor follows docs/plugin-tutorial.md beside the built wheel, outside the checkout."""

import json
import os
import re
import subprocess

from tests.end_to_end.commands import charted, destinations, serving, value, write_config
from tests.end_to_end.installing import installed, wheel
from tests.requirements import ROOT

TUTORIAL = (ROOT / "docs/plugin-tutorial.md").read_text()


def follow(folder, variables):
    """Run each command, and save each other block as the last file that the text names."""
    for text, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", TUTORIAL, re.S):
        if language == "sh":
            done = subprocess.run(
                ["bash", "-ec", block], cwd=folder, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, block + done.stdout + done.stderr
        elif language != "text":
            (folder / re.findall(r"`(\S+\.(?:py|toml))`", text)[-1]).write_text(block)


def numbers_in(item):
    for each in item.get("ContentSequence", ()):
        if each.ValueType == "NUM":
            [measured] = each.MeasuredValueSequence
            unit = measured.MeasurementUnitsCodeSequence[0].CodeValue
            yield each.ConceptNameCodeSequence[0].CodeValue, (measured.NumericValue, unit)
        yield from numbers_in(each)


def test_the_tutorials_plugin_gets_its_finding_into_the_pacs_the_chart_and_json(
    repository,
    tmp_path,
    models_dir,
    orthanc,
    medplum,
):
    programs = installed(wheel(repository, tmp_path / "dist"), tmp_path / "venv")
    (desk := tmp_path / "vendor").mkdir()
    # pip reads the second backwards: 0 builds with what is installed.
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    follow(desk, {**os.environ, **offline, "PATH": f"{programs}{os.pathsep}{os.defpath}"})

    [line] = (path for path in desk.glob("results/*.json") if ".fhir" not in path.name)
    result = json.loads(line.read_text())
    assert [each for each in result["plugins"] if each.get("failure")] == []
    findings = {each["code"]: each for each in result["findings"]}
    assert "blastocyst" in findings["stage"]["value"], findings["stage"]
    growth = findings["acme-growth"]
    assert (growth["plugin"], growth["unit"], growth["at_hours"]) == ("acme", "um/h", 118)
    assert 1 < growth["value"] < 4

    config = write_config(tmp_path, models_dir, *destinations(orthanc, medplum))
    [enabling] = (desk / "node.toml").read_text().splitlines()
    config.write_text(f"{config.read_text()}\n{enabling}")
    with serving(config, programs / "embryonode") as node:
        for image in (desk / "dicom").iterdir():
            orthanc.upload(image)
        orthanc.add_modality("EMBRYONODE", node.port)
        orthanc.forward("EMBRYONODE", orthanc.instances())
        node.settled()
    [report] = map(orthanc.dataset, orthanc.instances(Modality="SR"))
    assert dict(numbers_in(report))["ACME-GROWTH"] == (growth["value"], "um/h")
    assert [value(each) for each in charted(medplum, "E1")["acme-growth"]] == [growth["value"]]
