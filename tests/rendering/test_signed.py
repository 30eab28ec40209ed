import pytest

from embryonode_plugins.classifier.analyser import NO_DOMAIN_CHECK, UNCALIBRATED
from tests.rendering.drawn import STAGE, by_name, pages, pictured, pixels_of
from tests.report.samples import found
from tests.report.signatures import ENTRIES, GRADED, HOSTILE, signed, signed_summary

AMBER = (0xFF, 0xD4, 0x79)


def test_a_signed_page_says_who_signed_and_what_they_changed(tmp_path):
    [page] = pages(signed(pictured(tmp_path, GRADED), ENTRIES, comment="<b>Collapsed</b> once."))
    assert "not reviewed" not in page
    for words in (
        "Signed by Ada Okafor, Riverside Fertility, on 2025-03-05 13:00 +0100.",
        "Blastocyst 90% Confirmed",
        "Gardner inner cell mass D Corrected",
        "Gardner trophectoderm A Entered",
        "The machine had said B (confidence 70%).",
        "removed by the signer",
        "t2 26 corrected",
        "Comment: <b>Collapsed</b> once.",
    ):
        assert words in page


def test_the_longest_comment_and_a_hostile_name_are_printed_whole(tmp_path):
    first = signed(pictured(tmp_path, GRADED))
    printed = pages(signed(first, by=HOSTILE, comment="word\n" * 799 + "last"))
    assert all("Amended and signed by <b>x^y=z" in page for page in printed)
    assert " ".join(printed).count("word") == 799


def test_a_signed_picture_loses_its_warning(tmp_path):
    machine = pictured(tmp_path)
    for report, warns in ((machine, True), (signed(machine), False)):
        pictures = by_name(report)
        for name in ("fused", "overlay"):
            assert (pixels_of(pictures[name])[:130] == AMBER).all(axis=-1).any() == warns


@pytest.mark.parametrize("count", [1, 4])
def test_a_cohorts_pdf_says_of_each_embryo_whether_it_is_signed(count):
    summary, members = signed_summary(count)
    first, second = pages(summary, members[:1])
    assert (first.count("Signed by Ada Okafor"), first.count("Not reviewed")) == (count, 4 - count)
    assert ("not reviewed" in first, "not reviewed" in second) == (count < 4, False)


@pytest.mark.parametrize(
    ("note", "label"),
    [
        (f"{UNCALIBRATED} {NO_DOMAIN_CHECK}", "Model: not calibrated, no domain check"),
        (NO_DOMAIN_CHECK, "Model: no domain check"),
    ],
)
def test_what_an_imported_model_lacks_stands_beside_its_result(tmp_path, note, label):
    [page] = pages(pictured(tmp_path, [STAGE, found("symmetry", 1, plugin="acme", note=note)]))
    assert f"Symmetry class Class 1 {label}" in page
