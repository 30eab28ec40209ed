import json
import re
import tomllib

import pytest
from pydicom import dcmread
from typer.testing import CliRunner

from embryonode.cli import app
from embryonode.config import load_config
from embryonode.errors import EmbryonodeError
from tests.pipeline.images import LONG_AGO, encoded, entries, image
from tests.pipeline.stages import Stages
from tests.requirements import ROOT

MANUAL = (ROOT / "docs/reference/routes.md").read_text()
ROUTES = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1]
DESTINATIONS = "".join(
    f'[[destinations]]\nname = "{name}"\nkind = "folder"\npath = "{name}"\n'
    for name in ("pacs", "export")
)


@pytest.fixture
def configured(tmp_path, stages, composer, clock):
    def configured(text):
        (tmp_path / "node.toml").write_text(DESTINATIONS + text)
        config = load_config(tmp_path / "node.toml")
        settings = {key: getattr(config, key) for key in ("destinations", *tomllib.loads(text))}
        return Stages(tmp_path, stages.store, composer, clock, **settings)

    return configured


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("embryonode.logs.configure", lambda: None)
    return lambda *words: CliRunner().invoke(app, [*words, "--config", str(tmp_path / "node.toml")])


def received(folder):
    descriptions = (dcmread(path).SeriesDescription for path in folder.rglob("*.dcm"))
    return sorted(each.rpartition(": ")[2] for each in descriptions)


def test_each_embryo_takes_its_first_route_and_a_mixed_cohort_goes_only_where_all_may(
    configured, tmp_path, clock
):
    stages = configured(ROUTES)
    stages.receive(image("R", StationName="ES-2"), called="EN_RESEARCH")
    stages.receive(image("S", StationName="es-2b"), image("T", StationName="ES-1"))
    stages.run()
    clock.advance(minutes=1)
    assert stages.run().summaries == 1
    assert received(tmp_path / "pacs") == ["S", "T"]
    assert received(tmp_path / "export") == ["R", "T"]
    ran = [run.name for run in stages.store.reports.latest(1).analysis.plugins]
    assert ran == ["staging", "gardner", "quality"]


def test_entries_keep_an_embryo_on_its_images_route(configured, tmp_path):
    stages = configured(ROUTES)
    stages.receive(image("R"), called="EN_RESEARCH")
    stages.receive(entries("R", LONG_AGO, pronuclei=2))
    stages.run()
    assert (received(tmp_path / "pacs"), received(tmp_path / "export")) == ([], ["R"])


def test_an_image_that_matches_no_route_is_kept_and_sent_nowhere(configured):
    stages = configured('[[routes]]\nname = "lab"\ncalling_ae = ["LAB"]')
    stages.receive(image())
    status = stages.run()
    assert (status.instances, status.reports) == (0, 0)
    assert "No route matches it, as sent from 'PACS'" in status.object_problems[0].reason


def test_an_embryo_whose_route_has_gone_is_held_until_it_is_back(configured, clock):
    configured(ROUTES).receive(image(), called="EN_RESEARCH")
    [problem] = configured('[[routes]]\nname = "all"').run().embryo_problems
    assert (problem.state, "'research'" in problem.reason) == ("held", True)
    stages = configured(ROUTES)
    stages.store.embryos.retry(clock())
    assert stages.run().deliveries["delivered"] == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('destinations = ["pax"]', "'pax', which is no destination. There are: pacs, export"),
        ('plugins = ["gardener"]', "'gardener', which is no enabled plugin"),
        ('calling = ["PACS"]', "Did you mean 'calling_ae'?"),
        ('match = { Station = ["A"] }', "'Station' is not a DICOM keyword"),
        ('calling_ae = "PACS"', "must be a list"),
        ('[[routes]]\nname = "b"', "'a' takes every image, so put it last"),
    ],
)
def test_a_faulty_route_is_named_at_the_start(configured, table, message):
    with pytest.raises(EmbryonodeError, match=re.escape(message)):
        configured(f'[[routes]]\nname = "a"\n{table}')


def test_the_route_command_prints_what_the_manual_shows(configured, run, tmp_path):
    configured(ROUTES)
    (file := tmp_path / "image.dcm").write_bytes(encoded(image(StationName="ES-2")))
    result = run("route", str(file), "--calling-ae", "PACS")
    assert (result.exit_code, f"--calling-ae PACS\n{result.stdout}```" in MANUAL) == (0, True)
    assert "Rejected" in run("route", str(file), "--called-ae", "OTHER").stdout
    file.write_text("text")
    result = run("route", str(file))
    assert (result.exit_code, "It is not a DICOM file" in result.stdout) == (1, True)


def test_a_shadow_is_stored_and_compared_and_reaches_no_destination(configured, run, tmp_path):
    stages = configured("[plugins.rival]\nshadow = true")
    stages.receive(image("young1", 30), image("A", 30), image("B"), image("awkward"))
    stages.run()
    stages.receive(image("young1", 54))
    assert stages.run().embryo_problems == ()
    assert not [path for path in (tmp_path / "pacs").iterdir() if b"rival" in path.read_bytes()]
    lines = map(json.loads, run("plugins", "compare", "rival", "--json").stdout.splitlines())
    by_version = {line["version"]: line for line in lines}
    [stage] = by_version["rival 2"]["findings"]
    assert (stage["both"], stage["equal"], stage["kappa"]) == (3, 2, pytest.approx(0.5))
    assert by_version["rival unknown"]["failures"] == {"It crashed.": 1}
    assert "(young1): live 4-cell, shadow 8+-cell" in run("plugins", "compare", "rival").stdout
    assert "have some: rival" in str(run("plugins", "compare", "rivel").exception)
