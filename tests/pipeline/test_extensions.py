"""The manual's module, installed as a vendor's and run in its own process."""

import json
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from functools import partial

import cv2
import pytest
from pydicom import dcmread

from embryonode.cli.messages import Messages
from embryonode.cli.plugins import open_plugins
from embryonode.config import load_config
from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import RefusedError, TransientError
from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import Context, read_embryos
from embryonode.pipeline.node import running_node
from embryonode.simulator import Simulation
from tests.peers.waiting import wait_for
from tests.pipeline.extended import TABLES, installed_example
from tests.pipeline.images import image, send


@pytest.fixture
def configure(tmp_path, monkeypatch):
    return partial(installed_example, tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "dish.ACME"
    with zipfile.ZipFile(path, "w") as file:
        for well, hours in (("1", 44), ("1", 30), ("2", 44)):
            plane = Simulation(int(well)).stack(hours)[3]
            file.writestr(f"{well}/{hours}.png", cv2.imencode(".png", plane)[1].tobytes())
    return path


def read(config, *paths, **context):
    problems = []
    with ExitStack() as resources:
        plugins, unpacker = open_plugins(load_config(config), Messages(), resources)
        found = read_embryos(paths, Context(**context), unpacker=unpacker, problem=problems.append)
    return found, [*plugins.refused.values(), *problems]


def test_a_readers_file_is_analysed_and_converted_and_its_passage_cited_and_delivered(
    configure, export, tmp_path, models_dir
):
    config = configure()

    def run(*words):
        command = [sys.executable, "-m", "embryonode", *words, export, "--config", config]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": tmp_path / "site"})

    first, second = map(json.loads, run("analyze", "--json").splitlines())
    assert (first["source"], second["embryo"]) == (f"{export}/well 1", "well 2")
    assert "softens the edges of cells [acme-manual]" in second["rationale"]["text"]

    run("convert", "--patient-id", "P1", "--out", tmp_path / "dicom")
    images = [dcmread(path) for path in (tmp_path / "dicom").glob("*.dcm")]
    assert len(images) == 3
    with running_node(load_config(config)) as node:
        send(node.port, images)
        wait_for(lambda: list((tmp_path / "inbox").glob("well-2*.pdf")), "the pages", 180)
        cited = {each.id for r in node.store.reports.current() for each in r.rationale.citations}
    assert "acme-manual" in cited


def test_a_readers_captures_become_embryos_in_order_of_time(configure, export):
    found, problems = read(configure(), export.parent)
    hours = [[stack.hours_post_insemination for stack in each.record.stacks] for each in found]
    assert (hours, problems) == ([[30, 44], [44]], [])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("hours=float(hours)", "hours=float(hours) * 60", "2640 hours post insemination"),
        ('file=f"{number}.png"', 'file="../" * 9 + str(file)', "did not write"),
        ('embryo=f"well {well}"', 'embryo="all"', "apart in time or focal plane"),
        ("with zipfile", "__import__('os').abort()\n        with zipfile", "cannot read it"),
        ('(".acme",)', '".acme"', "A reader needs"),
        ('about=("stage",)', 'about=("stage=4 cells",)', "about 'stage=4 cells'"),
    ],
)
def test_a_vendors_mistake_is_named_and_gives_no_embryo(configure, export, old, new, cause):
    found, problems = read(configure(old, new), export)
    assert (found, cause in problems[0]) == ([], True), problems


def test_a_destination_that_crashes_is_tried_again_in_a_fresh_process(configure, stages, tmp_path):
    crash_once = (
        "if not (mark := self.folder / 'once').exists():\n"
        "            mark.touch(), __import__('os').abort()\n"
        "        for name, content in files.items():\n            if True:"
    )
    old = 'for name, content in files.items():\n            if name.endswith(".pdf"):'
    config = load_config(configure(old, crash_once))
    stages.receive(image())
    stages.assess()
    report, [settings] = stages.store.reports.latest(1), config.destinations
    destination = open_destination(settings, calling_ae="NODE", plugins=config.plugins)
    with pytest.raises(TransientError, match="The plugin 'acme'"):
        destination.deliver(report)
    destination.deliver(report)
    assert dcmread(*(tmp_path / "inbox").glob("*.dcm")).SOPInstanceUID == report.uid
    misnamed = settings.model_copy(update={"name": "acme"})
    with pytest.raises(RefusedError, match="It offers: acme-inbox"):
        open_destination(misnamed, calling_ae="NODE", plugins=config.plugins).deliver(report)


def test_a_destination_needs_its_plugin_enabled(configure):
    with pytest.raises(EmbryonodeError, match=r"needs \[plugins.acme\]"):
        load_config(configure(tables=TABLES.replace("[plugins.acme]", "[plugins.other]")))
