import subprocess
import sys

import pytest

from tests.plugins.video_grade.scripted import recording, still


@pytest.mark.parametrize(
    ("stage", "hours", "grades"),
    [
        ("4-cell", 44, ("good",)),
        ("5-7-cell", 44, ("fair",)),
        ("3-cell", 44, ("poor",)),
        ("8+-cell", 68, ("good", "fair")),
        ("5-7-cell", 64, ("poor",)),
    ],
)
def test_cell_counts_follow_the_istanbul_table(stage, hours, grades):
    assert still(stage, hours).grades() == grades


@pytest.mark.parametrize(
    ("facts", "grades"),
    [
        ({"fragmentation_percent": 9.9}, ("good",)),
        ({"fragmentation_percent": 10}, ("fair",)),
        ({"fragmentation_percent": 25}, ("fair",)),
        ({"fragmentation_percent": 25.1}, ("poor",)),
        ({"stage_specific_cell_size": False}, ("fair",)),
        ({"multinucleation": True}, ("poor", "fair")),
    ],
)
def test_entries_follow_the_istanbul_table(facts, grades):
    assert still("4-cell", 44).entered(**facts).grades() == grades


def test_a_missing_entry_withholds_the_grade_and_is_named():
    finding = still("4-cell", 44).entered(multinucleation=None).graded()
    assert finding.withheld == "The day-2 table needs: multinucleation (not entered)."


def test_a_missing_entry_matters_only_if_it_could_change_the_grade():
    assert still("2-cell", 44).entered(multinucleation=None).grades() == ("poor",)
    assert still("3-cell", 44, "4-cell").entered(multinucleation=None).graded().withheld


def test_cells_are_not_counted_between_the_times_of_assessment():
    assert "no image from 42 to 52 h" in still("5-7-cell", 54).graded().withheld


@pytest.mark.parametrize(("stage", "hours"), [("4-cell", 50), ("5-7-cell", 50), ("8+-cell", 72)])
def test_a_late_still_is_graded_but_never_good(stage, hours):
    assert still(stage, hours).grades() == ("fair", "good", "poor")
    assert "h: fair or good or poor [local default]" in still(stage, hours).graded().note


def test_too_few_cells_in_a_late_still_are_surely_poor():
    assert still("3-cell", 50).grades() == still("5-7-cell", 72).grades() == ("poor",)


def test_a_recordings_timings_outrank_its_late_last_image():
    assert recording(50).grades() == ("good",)
    assert recording(50, t3=40, t4=48, t5=55).grades() == ("poor",)


@pytest.mark.parametrize("hours", [30, 44])
def test_a_blastocyst_that_comes_too_soon_is_not_graded_by_its_hours(hours):
    embryo = still("blastocyst", hours).found("implausible-timing", "age")
    assert "Check the insemination time" in embryo.graded().withheld


def test_a_recording_is_counted_at_the_time_of_assessment():
    assert recording(54).grades() == ("good",)
    assert recording(54, t3=40, t4=47, t5=53).grades() == ("poor",)
    assert recording(80, t8=66).grades() == ("poor",)
    assert "no image from 42" in recording(58, start=52).graded().withheld


def test_an_interval_across_a_limit_becomes_an_alternative():
    assert recording(54, t2=26.9).grades() == ("good", "fair")
    assert recording(54, t4=44.1).grades() == ("poor", "good")
    assert recording(130, tB=122.1, tEB=126).gardner("A", "A").grades() == ("fair", "good")


def test_alternatives_of_inputs_are_carried_unless_another_rule_settles_the_grade():
    assert still("4-cell", 44, "3-cell").grades() == ("good", "poor")
    embryo = recording(116).gardner("B", "B").found("gardner-te", "B", alternatives=("A", "C"))
    assert embryo.grades() == ("fair", "good", "poor")
    assert embryo.found("gardner-icm", "C").grades() == ("poor",)


def test_direct_cleavage_weighs_less_once_the_embryo_is_a_blastocyst():
    assert recording(54).found("direct-cleavage", "1-to-3").grades() == ("poor",)
    assert recording(66, t5=39.5).grades() == ("poor",)
    assert recording(116).gardner("A", "A").found("direct-cleavage", "rapid").grades() == ("fair",)


def test_a_blastocyst_without_gardner_grades_is_never_surely_good():
    assert recording(116).gardner("A", "B").grades() == ("good",)
    assert recording(116).grades() == ("good", "fair", "poor")
    assert recording(116).found("gardner-te", "C").grades() == ("poor",)


def test_a_still_bounds_the_time_of_blastulation():
    assert still("blastocyst", 116).gardner("A", "A").grades() == ("good",)
    assert still("blastocyst", 140).gardner("A", "A").grades() == ("good", "fair")
    assert still("early-blastocyst", 145).grades() == ("poor",)


def test_an_arrested_embryo_is_poor():
    assert still("4-cell", 95).grades() == still("8+-cell", 116).grades() == ("poor",)


def test_the_note_gives_method_rules_sources_and_gaps_with_the_deciding_rule_first():
    finding = recording(66, t2=30).graded()
    assert finding.note.startswith("Method: the day-3 rule table.")
    assert "fired: first cleavage 30 h (29.8 to 30.2): fair [Istanbul 2025];" in finding.note
    assert "time from 3 cells to 5 13 h (12.6 to 13.4): good [local default]" in finding.note
    assert "Not assessed: direct cleavage (none was reported); early compaction" in finding.note
    assert (finding.at_hours, finding.evidence[0], finding.confidence) == (66, 28, None)


def test_there_is_no_finding_where_no_table_applies():
    assert still("2-cell", 30).graded() is None
    assert still("empty", 116).graded() is None
    assert still("4-cell", 44).found("stage", withheld="Too dark.").graded() is None


def test_unknown_time_and_a_reversed_recording_withhold():
    assert "insemination time" in still("blastocyst", None).gardner("A", "A").graded().withheld
    assert "backwards" in recording(66).found("stage-reversal", "seen").graded().withheld


def test_serving_imports_no_training_library():
    check = (
        "import sys, embryonode_plugins.video_grade; print({'torch', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
