import tomllib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.errors import EmbryonodeError
from embryonode.testing.scaffold import scaffold


def made(name, parent):
    """Its project table, and its finding's definition."""
    folder = scaffold(name, parent)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(plugin, module)] = project["entry-points"]["embryonode"].items()
    assert (plugin, module.isidentifier()) == (name, True)
    assert tomllib.loads(f"[plugins.{name}]") == {"plugins": {name: {}}}
    exec((folder / module / "analyser.py").read_text(), names := {})
    return project, names["ROUNDNESS"]


@pytest.mark.parametrize("name", ["Acme-Grader", "my_plugin", "class", "json", "numpy", "x" * 32])
def test_a_name_as_people_type_it_gives_a_package_that_hides_no_other(name, tmp_path):
    project, _ = made(name, tmp_path)
    assert project["name"].startswith("embryonode-")


@given(st.text("aZ1-_ ./é\n", max_size=34) | st.from_regex(r"(embryonode-)?[\w-]{1,12}"))
def test_any_name_gives_a_valid_finding_or_is_refused_with_nothing_made(tmp_path_factory, name):
    parent = tmp_path_factory.mktemp("names")
    with suppress(EmbryonodeError):
        assert made(name, parent)[1].code.endswith("-roundness")
        return
    assert list(parent.iterdir()) == []


def test_long_names_that_begin_alike_get_different_dicom_codes(tmp_path):
    one, other = (made(f"acme-laboratories-{end}", tmp_path)[1] for end in "ab")
    assert one.dicom_code != other.dicom_code


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Staging", "acme-staging"),
        ("video-grade", "acme-video-grade"),
        ("plugins", "acme-plugins"),
        ("my plugin", "Use a-z"),
        ("3d", "beginning with a letter"),
        ("../up", "current folder"),
        ("x" * 33, "at most 32"),
    ],
)
def test_a_name_that_cannot_work_is_refused_with_advice(name, advice, tmp_path):
    with pytest.raises(EmbryonodeError, match=advice):
        scaffold(name, tmp_path)


def test_an_existing_folder_is_left_as_it_is(tmp_path):
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/README.md").write_text("Mine.")
    with pytest.raises(EmbryonodeError, match="already exists"):
        scaffold("acme", tmp_path)
    assert [path.read_text() for path in (tmp_path / "acme").iterdir()] == ["Mine."]


def test_the_analyser_is_short_and_pip_is_never_asked_for_the_node(tmp_path):
    project, _ = made("acme", tmp_path)
    assert len((tmp_path / "acme/embryonode_acme/analyser.py").read_text().splitlines()) < 30
    assert [each.split(">")[0] for each in project["dependencies"]] == [
        "numpy",
        "pluggy",
        "pydantic",
    ]


def test_its_tests_pass_but_for_the_check_that_a_change_has_broken(package, capsys):
    """In this process, to spare the imports."""
    tests = package("if embryo.time_points[0].hours == 68: raise ValueError('Day 3.')")
    options = ["-q", "-p", "no:cacheprovider", "--import-mode=importlib", "-o", "pythonpath="]
    assert pytest.main([str(tests), *options]) == pytest.ExitCode.TESTS_FAILED
    output = capsys.readouterr().out
    assert "On a still at 68 h: ValueError: Day 3. (analyser.py, line 17)\nTo mend it:" in output
    assert "1 failed, 13 passed, 2 skipped" in output
