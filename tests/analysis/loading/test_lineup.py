import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.analysis.loading.plugins import load_plugins, plugins_from
from embryonode.analysis.loading.settings import family
from embryonode.analysis.runner import Runner
from embryonode.errors import EmbryonodeError
from tests.analysis.isolation.vendors import failures, values
from tests.analysis.scripted import RECORD, broken, offering

GARDNER = family("gardner")


@pytest.fixture
def runner(tmp_path):
    return lambda settings, **modules: Runner(plugins_from(modules, settings), tmp_path)


def test_a_built_in_stays_primary_until_the_configuration_picks_another():
    extra = {"acme": offering("acme", *GARDNER)}
    plugins = load_plugins(extra)
    assert (plugins.reporters["gardner"], plugins.failures) == ("gardner", {})
    assert "acme" not in [each.name for each in plugins.analysers]
    plugins = load_plugins(extra, {"acme": {"primary": ["gardner"]}})
    assert {plugins.reporters[code] for code in GARDNER} == {"acme"}
    order = [each.name for each in plugins.analysers]
    assert "gardner" not in order
    assert order.index("staging") < order.index("acme") < order.index("quality")


_OFFERS = st.lists(st.sets(st.sampled_from(GARDNER), min_size=1), min_size=2, max_size=4)


@given(_OFFERS, st.none() | st.sampled_from(GARDNER))
def test_a_gardner_grade_and_its_parts_always_come_from_one_grader(offers, picked):
    modules = {f"p{n}": offering(f"p{n}", *codes) for n, codes in enumerate(offers)}
    reporters = plugins_from(modules, {"p1": {"primary": [picked] if picked else []}}).reporters
    codes = GARDNER if "gardner" in offers[bool(picked)] else offers[bool(picked)]
    assert reporters == dict.fromkeys(codes, "p1" if picked else "p0")


def test_a_duration_is_dropped_when_another_plugin_gives_one_of_its_times(runner):
    modules = {"a": offering("a", "t2", "t3", "t4", "cc2", "s2"), "b": offering("b", "t2", value=2)}
    analysis = runner({"b": {"primary": ["t2"]}}, **modules).analyse(RECORD)
    assert values(analysis) == {"t2": 2, "t3": 1, "t4": 1, "s2": 1}


@pytest.mark.parametrize("table", [{}, {"misspelt": 1}], ids=["when running", "when loading"])
def test_no_other_stands_in_for_a_primary_that_fails(runner, table):
    modules = {"a": offering("a", "t2", "t8"), "b": broken("b", "t2")}
    analysis = runner({"b": {"primary": ["t2"], **table}}, **modules).analyse(RECORD)
    assert (values(analysis), list(failures(analysis))) == ({"t8": 1}, ["b"])


def test_a_primary_for_a_code_that_the_plugin_lacks_is_named_and_displaces_nothing(runner):
    modules = {"a": offering("a", "t2"), "b": offering("b", "t3")}
    analysis = runner({"b": {"primary": ["t2"]}}, **modules).analyse(RECORD)
    assert values(analysis) == {"t2": 1}
    assert failures(analysis) == {"b": "plugins.b.primary names 't2', but it offers t3."}


def test_a_cycle_through_a_built_in_costs_only_the_newcomer():
    extra = {"acme": offering("acme", "tB", needs=("gardner",))}
    plugins = load_plugins(extra, {"acme": {"primary": ["tB"]}})
    assert list(plugins.failures) == ["acme"]
    assert plugins.reporters["gardner"] == "gardner"


def test_only_the_named_plugins_run_and_the_primary_is_chosen_among_them(runner):
    modules = {"a": offering("a", "t2"), "b": offering("b", "t2", value=2), "c": broken("c", "t3")}
    routed = runner({"b": {"primary": ["t2"]}, "c": {"misspelt": 1}}, **modules)
    analysis = routed.analyse(RECORD, only=["a"])
    assert (values(analysis), [run.name for run in analysis.plugins]) == ({"t2": 1}, ["a"])


def test_a_shadow_leaves_no_trace_in_the_analysis_and_cannot_read_its_rivals_answer(runner):
    live = {"a": offering("a", "t2", "t3")}
    shadows = {"b": offering("a", "t3", value=2), "c": broken("c", "t4"), "d": offering("d", "x")}
    tables = {name: {"shadow": True} for name in shadows} | {
        "b": {"shadow": True, "primary": ["t3"]}
    }
    shadowed = runner(tables, **live, **shadows)
    analysis = shadowed.analyse(RECORD)
    assert analysis == runner({}, **live).analyse(RECORD)
    [finding] = shadowed.shadow(RECORD, analysis, "b").findings
    assert (finding.value, finding.note) == (2, "['t2']")
    assert "ZeroDivisionError" in failures(shadowed.shadow(RECORD, analysis, "c"))["c"]
    assert "undefined finding" in failures(shadowed.shadow(RECORD, analysis, "d"))["d"]
    with pytest.raises(EmbryonodeError, match="shadow = true"):
        shadowed.shadow(RECORD, analysis, "a")
