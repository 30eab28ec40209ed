import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode.domain.results import Citation, PluginRun, SkippedImage
from embryonode.errors import EmbryonodeError
from embryonode.rationale.composer import Composer
from embryonode.rationale.corpus import Passage
from embryonode.rationale.statements import Prose
from embryonode.sdk import STANDARD_FINDINGS, Facts
from embryonode_plugins.blastocyst import analyser as blastocyst
from embryonode_plugins.blastocyst import forecast as forecasting
from embryonode_plugins.blastocyst.findings import BASIS
from embryonode_plugins.gardner import judgement as gardner
from embryonode_plugins.quality import analyser as quality
from embryonode_plugins.staging import analyser as staging
from embryonode_plugins.video_grade import analyser as video_grade
from tests.rationale.samples import random_analysis
from tests.report.samples import BROKEN, FULL_RECORDING, analysis_of, found, specimen_of

BLASTOCYST = found("stage", "blastocyst", at_hours=116.0, confidence=0.92)
NOT_BEATEN = f"On day 3 this model {forecasting.VERDICTS[False]} of 97%."


@pytest.fixture(scope="module")
def composer(models_dir):
    return Composer(models_dir)


@pytest.fixture(scope="module")
def lines(composer):
    def compose(*findings, method="icsi", plugins=(), **specimen):
        analysis = analysis_of(findings, plugins=plugins)
        return composer.compose(analysis, specimen_of(method=method, **specimen)).text.splitlines()

    return compose


def test_a_still_is_stated_compared_and_limited(composer):
    analysis = analysis_of([found("stage", "4-cell", at_hours=44.0, confidence=0.94)])
    rationale = composer.compose(analysis, specimen_of(method="icsi"))
    assert rationale.text.splitlines() == [
        "Stage: 4 cells at 44 h (confidence 94%).",
        "The stage is consistent with the consensus median of 38 h to 4 cells after ICSI "
        "[istanbul-2025].",
        "Medians are not normal limits, and no clinical outcome is predicted.",
    ]
    assert "doi:10.1093/humrep/deaf021" in rationale.citations[0].source


@pytest.mark.parametrize(
    ("stages", "hours", "method", "expected"),
    [
        (["2-cell"], 44, "ivf", "behind the consensus median of 39 h to 4 cells after IVF"),
        (["2-cell", "4-cell"], 70, "icsi", "behind the consensus median of 57 h to 8 cells"),
        (["8+-cell"], 44, "icsi", "ahead of the consensus median of 57 h to 8 cells"),
        (["morula", "8+-cell"], 44, "icsi", "ahead of the consensus median of 57 h to 8 cells"),
        (["2-cell", "4-cell"], 44, "icsi", "too uncertain to compare"),
        (["3-cell"], 39.6, "ivf", "consistent with the consensus median of 39 h to 4 cells"),
        (["4-cell"], 37.5, "ivf", "consistent with the consensus median of 39 h to 4 cells"),
        (["early-blastocyst"], 106, "ivf", "consistent with the consensus median of 107 h"),
        (["1-cell"], 28, "icsi", "behind"),
        (["1-cell"], 28, None, "consistent with the consensus median of 26\N{EN DASH}27 h"),
        (["blastocyst"], 160, "icsi", "seen too late to compare"),
    ],
)
def test_a_stage_is_behind_or_ahead_only_if_every_possible_one_is(
    lines, stages, hours, method, expected
):
    stage = found("stage", stages[0], at_hours=hours, alternatives=tuple(stages[1:]))
    assert lines(stage, method=method)[1].startswith(f"The stage is {expected}")


@pytest.mark.parametrize(
    ("value", "interval", "confidence", "expected"),
    [
        (
            29.0,
            (28.0, 30.0),
            0.9,
            "Later than the consensus median after ICSI: t2 29 h (median 26)",
        ),
        (23.0, (22.0, 24.0), 0.9, "Earlier than the consensus median after ICSI: t2 23 h"),
        (28.0, (25.9, 29.0), 0.9, "Consistent with the consensus median after ICSI: t2 25.9-29 h"),
        (31.0, (28.0, 40.0), 0.9, "Later than the consensus median after ICSI: t2 28-40 h"),
        (35.0, (20.0, 40.0), 0.9, "Too loosely timed to compare with the consensus: t2"),
        (29.0, (28.0, 30.0), 0.5, "Too loosely timed to compare with the consensus: t2"),
    ],
)
def test_a_time_differs_only_if_its_interval_does(lines, value, interval, confidence, expected):
    t2 = found("t2", value, interval=interval, confidence=confidence)
    assert lines(found("stage", "4-cell", at_hours=44.0), t2)[1].startswith(
        expected.replace("-", "\N{EN DASH}")
    )


@pytest.mark.parametrize(
    ("stage", "expansion", "graded_hours", "expected"),
    [
        ("blastocyst", 2, 116, "too uncertain"),
        ("early-blastocyst", 3, 116, "too uncertain"),
        ("blastocyst", 3, 116, "consistent"),
        ("early-blastocyst", 2, 116, "behind"),
        ("blastocyst", 2, 105, "consistent"),
    ],
)
def test_no_verdict_on_a_full_blastocyst_contradicts_the_expansion(
    lines, stage, expansion, graded_hours, expected
):
    grade = found("gardner-expansion", expansion, at_hours=graded_hours, alternatives=(1, 4))
    assert lines(found("stage", stage, at_hours=116), grade)[1].startswith(
        f"The stage is {expected}"
    )


def test_an_hour_that_no_embryo_could_reach_doubts_the_clock_and_is_not_called_early(lines):
    doubt = "Check the insemination time: {} came in under half the consensus median of {} h, so "
    t4 = found("t4", 30.0, interval=(29, 31))
    text = lines(BLASTOCYST, found("t2", 2.0, interval=(1.5, 2.5)), t4)
    assert text[1].startswith(doubt.format("t2", 26))
    assert "Earlier" not in " ".join(text)
    assert lines(found("stage", "8+-cell", at_hours=20.0))[1].startswith(doubt.format("t8", 57))
    assert "Check" not in " ".join(lines(BLASTOCYST, found("t2", 9.0, interval=(1.5, 22)), t4))
    perhaps_a_zygote = found("stage", "2-cell", at_hours=10.0, alternatives=("1-cell",))
    assert "Check" not in " ".join(lines(perhaps_a_zygote))


def test_a_timed_recording_still_says_that_an_event_is_overdue(lines):
    text = lines(found("stage", "2-cell", at_hours=60.0), found("t2", 26.0))
    assert "behind" in text[1]
    assert text[2].startswith("Consistent with")


def test_a_time_that_the_consensus_lacks_is_not_compared(lines):
    stage = found("stage", "5-7-cell", at_hours=52.0)
    assert "t5" not in " ".join(lines(stage, found("t5", 50.0), found("t3", 36.0)))


def test_without_hours_there_is_no_comparison(lines):
    text = lines(found("stage", "4-cell"))
    assert text[1].startswith("Its age is unknown; the consensus expects this stage at the day-2")
    assert "median" not in " ".join(text).lower()
    assert "expects" not in lines(found("stage", "4-cell", alternatives=("3-cell",)))[1]


@pytest.mark.parametrize(
    ("code", "value"), [("stage-reversal", "seen"), ("implausible-timing", "age")]
)
def test_a_doubt_about_the_clock_comes_first_and_stops_every_comparison(lines, code, value):
    text = lines(*FULL_RECORDING, found(code, value, note="Check the time."))
    assert text[0].endswith("so no hour is compared with the consensus.")
    assert text[1] == "Check the time."
    assert "median" not in " ".join(text).lower()


def test_flags_come_before_the_stage(lines):
    text = lines(
        found("stage", "4-cell", at_hours=44.0),
        found("direct-cleavage", "rapid", confidence=0.8),
        found("well-emptied", 50.0),
        found("quality", "good", plugin="acme"),
        plugins=(BROKEN,),
        facts=Facts(pronuclei=3),
    )
    assert text[:6] == [
        "Direct cleavage: from 2 cells to 3 in under 5 h (confidence 80%) [rubio-2012].",
        "The well was empty from 50 h.",
        "The laboratory entered 3PN; the consensus ranks 2PN first [istanbul-2025].",
        "Plugins disagree about this embryo, so check the images.",
        "Results are missing because the plugin broken failed.",
        "Stage: 4 cells at 44 h.",
    ]


def test_doubt_about_a_gardner_grade_is_told_by_part(lines):
    assert lines(
        BLASTOCYST,
        found("gardner", "4AA", confidence=0.66, alternatives=("4BA", "3AA", "3BA")),
        found("gardner-expansion", 4, alternatives=(3,)),
        found("gardner-icm", "A", alternatives=("B",)),
        found("gardner-te", "A"),
    )[2] == (
        "Gardner grade: 4AA (confidence 66%); uncertain, possibly expansion 3 or ICM B "
        "[asrm-grading]."
    )


def test_blastulation_is_told_as_a_forecast_or_as_seen(composer):
    def text(stage, chance, basis, **fields):
        findings = [stage, found("blastocyst-probability", chance, **fields)]
        analysis = analysis_of([*findings, found(BASIS.code, basis)])
        analysis = analysis.model_copy(update={"definitions": (*analysis.definitions, BASIS)})
        return composer.compose(analysis, specimen_of()).text

    morula = found("stage", "morula", at_hours=150.0)
    forecast = text(morula, 0.97, "forecast", alternatives=(0.5,))
    assert "Forecast of blastulation by day 6: 97%; uncertain, possibly 50%." in forecast
    unearned = text(morula, 0.95, "forecast", alternatives=(0.96, 0.5, 1.0), note=NOT_BEATEN)
    assert "6 (no better than a base rate): 95%; uncertain, possibly 50% or over 99%." in unearned
    assert "by day 6: not seen, but uncertain." in text(
        morula, 0.0, "observation", alternatives=(1.0,)
    )
    assert "day 6" not in text(BLASTOCYST, 1.0, "observation")
    assert "by day 6: not seen" in text(BLASTOCYST, 0.0, "observation")


def test_the_plugins_reasons_are_gathered_by_cause(lines):
    assert lines(
        *(found(code, withheld=staging._NO_HOURS) for code in ("t2", "t3", "t4")),
        found("cc2", withheld="It needs both t2 and t3."),
        found("blastocyst-probability", withheld=blastocyst._NO_HOURS),
        found("video-grade", withheld=video_grade._NO_HOURS),
        *(found(code, withheld="The pixel size is not known.") for code in ("diameter", "area")),
        found("gardner", withheld=f"The expansion is 3 or 4. {gardner._FOREIGN}"),
        found("quality", withheld=quality._UNFAMILIAR),
        found("gardner-icm", withheld=gardner._NO_ICM),
        found("halo", withheld="It is dark. Check the lamp."),
    ) == [
        "Withheld (t2 to t4, cc2, forecast, grade of development): The hours post insemination "
        "are not known.",
        "Withheld (size): The pixel size is not known.",
        "Withheld (Gardner grade, quality): The images are unlike the training images.",
        "Withheld (ICM): No ICM was found in the image.",
        "Withheld (halo width): It is dark. Check the lamp.",
    ]


def test_durations_between_sparse_images_are_withheld_together(lines):
    assert lines(
        found("cc2", withheld="No image is near t2 or t3."),
        found("s2", withheld="No image is near t3 or t4."),
    ) == ["Withheld (cc2, s2): The images are too far apart."]


def test_missing_entries_are_summed_up_only_if_nothing_else_is_missing(lines):
    reason = "The day-3 table needs: fragmentation (not entered); multinucleation (not entered)."
    assert lines(found("video-grade", withheld=reason)) == [
        "Withheld (grade of development): It needs the laboratory's entries."
    ]
    mixed = reason.replace("needs:", "needs: cells on day 3 (no image);")
    assert lines(found("video-grade", withheld=mixed))[0].endswith(mixed)


def test_a_limit_is_stated_where_it_bears_on_a_result(lines):
    runs = (PluginRun(name="g", version="1", limits=("It lacks ICM C (reported as B).", "Weak")),)

    def limits(**fields):
        text = lines(BLASTOCYST, found("gardner-icm", plugin="g", **fields), plugins=runs)
        return [each for each in text if each.startswith(("It lacks", "Weak"))]

    assert limits(value="A", alternatives=("B",)) == ["It lacks ICM C (reported as B).", "Weak."]
    assert limits(value="A") == ["Weak."]
    assert limits(withheld="No.") == []


def test_a_vendors_finding_is_stated_plainly_and_never_reworded(composer):
    analysis = analysis_of([found("halo", 0.5, confidence=0.7), found("symmetry", 1)])
    first, second, _ = composer.statements(analysis, specimen_of())
    assert (first.text, second.text) == (
        "Halo width: 0.5 (confidence 70%).",
        "Symmetry class: Class 1.",
    )
    assert (first.passages, first.may_be_reworded) == ((), False)


def test_a_plugins_passage_follows_its_finding_at_its_stage_and_displaces_no_consensus(models_dir):
    source = Citation(id="acme", source="Acme's manual")
    passages = [
        Passage(text="A halo is a rim.", about=("halo",), stages=("1-cell",), citation=source),
        Passage(text="1 cell.", about=("t2",), citation=source),
    ]
    composer = Composer(models_dir, passages=passages)

    def compose(stage):
        findings = [found("stage", stage, at_hours=17.0), found("halo", 0.5)]
        return composer.compose(analysis_of(findings), specimen_of())

    assert "A halo is a rim [acme]." in compose("1-cell").text.splitlines()
    assert [each.id for each in compose("1-cell").citations] == ["istanbul-2025", "acme"]
    assert [each.id for each in compose("4-cell").citations] == ["istanbul-2025"]


def test_nothing_that_a_sender_typed_is_in_a_statement(composer):
    reason = "Mrs-Typed.png cannot be read: it is cut short."
    failed = PluginRun(name="acme", version="1", failure="OSError: Mrs-Typed.png")
    specimen = specimen_of(identifier="Mrs-Typed", cycle="Mrs-Typed", well="Mrs-Typed")
    for stage in (
        found("stage", withheld=f"The image cannot be decoded. {reason}"),
        found("stage", "4-cell", note=f"The later images could not be judged. {reason}"),
    ):
        skipped = (SkippedImage(name="Mrs-Typed.png", reason=reason),)
        analysis = analysis_of([stage], plugins=(failed,)).model_copy(update={"skipped": skipped})
        text = composer.compose(analysis, specimen).text
        assert "Typed" not in text
        assert "1 image could not be used." in text


def test_a_simulated_embryo_and_an_empty_analysis_say_so(lines):
    assert lines(simulated=True) == [
        "Simulated images: this is not a real embryo.",
        "Nothing was measured.",
    ]
    assert lines(found("stage", "empty", at_hours=44.0)) == ["Stage: empty well at 44 h."]


@pytest.mark.parametrize("definition", STANDARD_FINDINGS, ids=lambda each: each.code)
def test_any_standard_finding_is_stated_when_it_is_the_only_one(lines, definition):
    for value in [choice.value for choice in definition.choices] or [0.5]:
        assert not lines(found(definition.code, value))[0].startswith(("No ", "Nothing"))


def test_a_whole_recording_reads_in_twenty_seconds(lines):
    grades = found("gardner", "4AB", confidence=0.7), found("quality", "good", confidence=0.9)
    assert (
        len(" ".join(lines(*FULL_RECORDING, *grades, found("video-grade", "good"))).split()) <= 110
    )


@given(st.integers(0, 10**6), st.sampled_from(["icsi", "ivf", None]))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_any_rationale_keeps_to_what_was_measured_and_lists_what_it_cites(composer, seed, method):
    analysis = random_analysis(random.Random(seed))
    specimen = specimen_of(method=method, facts=Facts(fragmentation_percent=30))
    statements, rationale = (
        composer.statements(analysis, specimen),
        composer.compose(analysis, specimen),
    )
    cited = [passage.text for each in statements for passage in each.passages]
    unmeasured = "fragment|symmetr|equal size|multinucle|pregnan|implant|birth|ploid|viab|transfer"
    assert not re.search(unmeasured, " ".join([rationale.text, *cited]), re.I)
    marks = dict.fromkeys(re.findall(r"\[(.+?)\]", rationale.text))
    assert [citation.id for citation in rationale.citations] == list(marks) != []
    for each in statements:
        stated = {finding.code for finding in each.findings}
        if each.may_be_reworded:
            assert stated
            assert not any(finding.withheld for finding in each.findings)
        for code, median in re.findall(r"\b(t[0-9A-Z]+) [^(]+\(median (\d+)", each.text):
            assert code in stated
            assert any(code in p.about and f" {median} h" in p.text for p in each.passages)
    assert "Withheld (diameter)" in rationale.text
    doubts = sum(bool(finding.alternatives) for finding in analysis.findings)
    assert rationale.text.count("uncertain, possibly") == doubts


def test_a_writers_sentences_and_name_become_the_rationale(models_dir):
    class Shouting:
        def write(self, statements, analysis):
            texts = (s.text.upper() if s.may_be_reworded else s.text for s in statements)
            return Prose(tuple(texts), "Shouted.")

    composer = Composer(models_dir, writer=Shouting())
    rationale = composer.compose(analysis_of([BLASTOCYST]), specimen_of())
    assert rationale.text.startswith("STAGE: BLASTOCYST")
    assert rationale.text.endswith("no clinical outcome is predicted.")
    assert (rationale.written_by, rationale.citations[0].id) == ("Shouted.", "istanbul-2025")


def test_missing_models_name_the_command_that_fetches_them(tmp_path):
    with pytest.raises(EmbryonodeError, match="embryonode models pull"):
        Composer(tmp_path)
