import pytest

from embryonode.analysis.loading.plugins import load_plugins, plugins_from
from embryonode.analysis.runner import Runner
from embryonode.sdk import STANDARD_FINDINGS
from embryonode.testing import simulated
from tests.analysis.isolation.vendors import RELIABLE, failures, values
from tests.analysis.scripted import RECORD, Simple, broken, offering, plugin

PRIMARY = {"primary": ["stage"]}


@pytest.mark.parametrize(
    ("stager", "table"),
    [
        (broken("v", "stage"), PRIMARY),
        (plugin(Simple("v", lambda embryo: [], ("stage",))), PRIMARY),
        (broken("v", "stage"), PRIMARY | {"misspelt": 1}),
    ],
    ids=["raises", "stays silent", "is not loaded"],
)
@pytest.mark.parametrize("seen", ["empty", "4-cell"])
def test_another_stager_stands_in_for_the_primary_only_to_say_no_embryo(stager, table, seen):
    lookout = Simple("a", offering("a", "stage", value=seen).register_analysers()[0].analyse)
    lookout.provides = ("stage", "t3")
    plugins = plugins_from({"a": plugin(lookout), "reliable": RELIABLE, "v": stager}, {"v": table})
    analysis = Runner(plugins, None).analyse(RECORD)
    assert analysis.shows_no_embryo == (seen == "empty")
    assert values(analysis) == ({"stage": "empty"} if seen == "empty" else {}) | {"t2": 25}


def test_the_built_in_stager_looks_out_even_with_no_code_left_to_report(tmp_path, models_dir):
    codes = [each.code for each in STANDARD_FINDINGS]
    plugins = load_plugins({"v": broken("v", *codes)}, {"v": {"primary": codes}})
    analysis = Runner(plugins, models_dir).analyse(simulated(empty=True).saved(tmp_path))
    assert analysis.shows_no_embryo
    assert list(failures(analysis)) == ["v"]


@pytest.mark.parametrize("table", [{}, {"misspelt": 1}], ids=["when running", "when loading"])
def test_nothing_is_kept_of_an_image_that_no_stager_could_look_at(table):
    modules = {"staging": broken("staging", "stage"), "reliable": RELIABLE}
    analysis = Runner(plugins_from(modules, {"staging": table}), None).analyse(RECORD)
    assert (analysis.findings, list(failures(analysis))) == ((), ["staging"])
