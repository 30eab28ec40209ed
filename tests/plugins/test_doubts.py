from embryonode.sdk import Finding
from embryonode_plugins.doubts import no_surer_than

GRADE = Finding(code="gardner-expansion", value=1, confidence=0.3, alternatives=(2,), note="Why.")


def stage(*alternatives):
    return Finding(
        code="stage", value="early-blastocyst", confidence=0.5, alternatives=alternatives
    )


def test_doubt_about_the_cavity_never_raises_a_confidence_and_keeps_the_note():
    doubted = no_surer_than(stage("morula"), GRADE)
    assert doubted.confidence == 0.3
    assert doubted.note.endswith("an earlier stage. Why.")


def test_a_grade_that_would_pass_as_certain_is_withheld_only_if_the_cavity_is_in_doubt():
    certain = GRADE.model_copy(update={"alternatives": (), "confidence": 0.95})
    assert "may not be a blastocyst" in no_surer_than(stage("morula"), certain).withheld
    assert no_surer_than(stage("blastocyst"), certain) == certain
