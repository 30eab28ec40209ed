import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain.attachments import is_own_picture
from embryonode.domain.embryo import Patient
from embryonode.errors import EmbryonodeError
from embryonode.rendering import panels
from embryonode.rendering.documents import render_explanation
from embryonode.rendering.scenes import Scene, Window
from embryonode.sdk import EvidenceMap
from tests.rendering.drawn import (
    EXPLANATION,
    STAGE,
    by_name,
    pages,
    pictured,
    pixels_of,
    stack_of,
)
from tests.report.samples import analysis_of, report_of, stack_at


def warmth(image):
    pixels = np.asarray(image, int)
    return pixels[..., 0] - pixels[..., 2]


def test_evidence_for_is_orange_and_against_is_blue_where_the_map_puts_it(tmp_path):
    report = pictured(tmp_path)
    warm = warmth(panels.evidence(report, STAGE, Scene.of(report.key_stacks[2]), 240))
    assert warm[20, 20] > 100 > -80 > warm[220, 220]
    assert warm[20, 220] == warm[220, 20] == 0


@given(st.integers(30, 130), st.integers(30, 90), st.sampled_from([60, 120, 480]))
def test_an_outline_lands_on_the_pixels_that_it_names(x, y, side):
    pixels, window = np.zeros((120, 160), np.uint8), Window(10.5, -12, 140)
    pixels[y - 4 : y + 5, x - 4 : x + 5] = 255
    shown = np.asarray(Scene(stack_at(0, 1), pixels, 1).view(window, side))[..., 0]
    rows, columns = np.nonzero(shown > 127)
    assert np.allclose((columns.mean(), rows.mean()), window.place([x, y], side), atol=0.6)


@pytest.mark.parametrize(("left", "side"), [(0, 1e-9), (0, 1e30), (-1e30, 50), (5000, 50)])
def test_a_map_far_from_its_image_breaks_nothing(tmp_path, left, side):
    stray = EvidenceMap(left=left, top=0, side=side, cells=((1, 1), (1, 1)))
    assert "overlay" in by_name(
        pictured(tmp_path, [STAGE.model_copy(update={"evidence_map": stray})])
    )


def test_a_grainy_image_gives_pictures_that_a_fhir_server_takes(tmp_path):
    grain = np.random.default_rng(0).normal(128, 25, (900, 900)).astype(np.uint8)
    stacks = [stack_of(tmp_path, hours, grain) for hours in (25.5, 60, 118)]
    drawn = by_name(report_of(analysis_of([STAGE]), stacks=stacks))
    assert max(len(drawn["fused"]), len(drawn["overlay"])) <= 1 << 20


def test_the_scale_bar_is_as_long_as_it_says(tmp_path):
    scene = Scene.of(stack_of(tmp_path, 44))  # 160 um wide, so the bar is of 50.
    white = np.asarray(panels.with_scale(scene, 480, brighten=False))[..., 0] == 255
    assert white.sum(axis=1).max() == pytest.approx(480 * 50 / 160, abs=1)


def test_a_stack_is_fused_from_the_planes_that_can_be_read_and_says_so(tmp_path):
    flat = np.full((64, 64), 128, np.uint8)
    left, right = flat.copy(), flat.copy()
    left[::2, :32], right[::2, 32:] = 200, 200
    stack = stack_of(tmp_path, 44, left, flat, right, flat[:9])
    stack.planes[1].path.write_text("damaged")
    scene = Scene.of(stack)
    assert scene.caption == "44 h, fused from 2 of 4 focal planes"
    assert min(scene.pixels[:, :24].std(), scene.pixels[:, 40:].std()) > 30


def test_a_missing_image_is_said_to_be_missing_and_gets_no_colour(tmp_path):
    report = pictured(tmp_path)
    report.key_stacks[2].central_plane.path.unlink()
    assert "118 h, cannot be read" in pages(report)[0]
    panel = panels.evidence(report, STAGE, Scene.of(report.key_stacks[2]), 240)
    assert np.abs(warmth(panel)).max() < 20


def test_no_picture_depends_on_the_patient_even_if_the_embryo_is_named_after_her(tmp_path):
    def pictures(name):
        patient = Patient(id=f"ID-{name}", name=f"{name}^Ann")
        report = pictured(tmp_path, patient=patient, identifier=f"{name.upper()}_3")
        drawn = by_name(report)
        return drawn["fused"], drawn["overlay"], render_explanation(report, EXPLANATION).content

    assert pictures("Okafor") == pictures("Li")


def test_a_simulated_embryos_pictures_have_a_line_more(tmp_path):
    real, simulated = (by_name(pictured(tmp_path, simulated=each)) for each in (False, True))
    for name in ("fused", "overlay"):
        assert len(pixels_of(simulated[name])) > len(pixels_of(real[name]))


def test_only_the_nodes_own_pictures_are_known_as_such(tmp_path):
    report = pictured(tmp_path)
    (drawn := tmp_path / "drawn.png").write_bytes(by_name(report)["fused"])
    assert is_own_picture(drawn)
    assert not is_own_picture(report.newest_stack.central_plane.path)


def test_the_lime_sheet_has_regions_for_above_and_against_below(tmp_path):
    warm = warmth(pixels_of(render_explanation(pictured(tmp_path), EXPLANATION)))
    orange, blue = (np.nonzero(each.sum(axis=1) > 250)[0] for each in (warm > 60, warm < -45))
    assert np.median(orange) < len(warm) / 2 < np.median(blue)


@pytest.mark.parametrize(
    "change",
    [{"value": "morula"}, {"time_point": 1}, {"code": "t2"}, {"regions": (), "withheld": "Low."}],
)
def test_an_explanation_that_is_withheld_or_of_another_result_is_not_drawn(tmp_path, change):
    with pytest.raises(EmbryonodeError, match="explanation"):
        render_explanation(pictured(tmp_path), EXPLANATION.model_copy(update=change))


def test_a_report_with_nothing_to_overlay_has_no_overlay():
    assert list(by_name(report_of())) == ["fused", "report"]
