"""A cohort's page: its embryos side by side, by rank."""

from collections.abc import Mapping
from functools import partial

from reportlab.platypus import Flowable, Spacer

from embryonode.domain import cohort_wording, signature_wording
from embryonode.domain.cohort import Place, Summary
from embryonode.rendering import blocks, captions
from embryonode.rendering.blocks import Cell, lines, picture, ruled, words
from embryonode.rendering.pages import Section, key_of
from embryonode.rendering.style import SHADE


def cohort_section(summary: Summary, thumbnails: Mapping[str, bytes]) -> Section:
    """`thumbnails` has one for each report that has a page, by the report's UID."""
    places, name = summary.ranking.places, summary.ranking.cohort.name
    ranked = sum(place.rank is not None for place in places)
    count = f"{len(places)} embryo{'s' * (len(places) != 1)}, {ranked} ranked"
    subtitle = captions.joined(name[:1].upper() + name[1:], count)
    return Section(summary, "Cohort summary", subtitle, partial(_body, summary, thumbnails))


def standing(summary: Summary, place: Place) -> str:
    ranked = sum(each.rank is not None for each in summary.ranking.places)
    if place.rank is None:
        return "Unranked"
    return f"Rank {place.rank} of {ranked}{', tied' * place.tied}"


def _body(
    summary: Summary, thumbnails: Mapping[str, bytes], width: float, brief: bool
) -> list[Flowable]:
    places = summary.ranking.places
    side = 44 if brief else min(max(600 / max(len(places), 1) - 8, 56), 110)
    # A flag that every ranked embryo has is said once.
    ranked = [each for each in places if each.rank is not None]
    shared = [flag for each in ranked[1:2] for flag in each.flags]
    shared = [flag for flag in shared if all(flag in each.flags for each in ranked)]
    table = ruled(
        ("Rank", "", "Embryo, findings, and the reason for the rank"),
        [_row(summary, place, thumbnails, side, shared) for place in places],
        [50, side + 10, width - side - 60],
        [SHADE if place.rank is None else None for place in places],
        ("TOPPADDING", (0, 1), (-1, -1), 3.5),
        ("BOTTOMPADDING", (0, 1), (-1, -1), 3.5),
    )
    return [
        *(words(flag, blocks.WARNING, lead="Every ranked embryo:") for flag in shared),
        Spacer(0, 4),
        table if places else words("No embryo is left in this cohort."),
        words("How the order was reached", blocks.SECTION),
        words(cohort_wording.order_text(summary.ranking), blocks.QUIET),
    ]


def _row(
    summary: Summary, place: Place, thumbnails: Mapping[str, bytes], side: float, said: list[str]
) -> list[Cell]:
    uid = place.report.uid if place.report else ""
    thumbnail = thumbnails.get(uid)
    rank = lines(
        (str(place.rank or ""), blocks.TITLE),
        ("Unranked" if place.rank is None else "tied" * place.tied, blocks.STRONG),
    )
    name = words(place.specimen.identifier, blocks.LABEL, link=key_of(uid) if thumbnail else "")
    why = lines(
        (place.described, blocks.BODY),
        (
            signature_wording.place_signature(summary.ranking, place),
            blocks.SIGNATURE if place.signed else blocks.WARNING,
        ),
        (place.reason, blocks.QUIET),
        *((flag, blocks.WARNING) for flag in place.flags if place.rank is None or flag not in said),
    )
    absent = words("Its page is missing" if place.report else "No report", blocks.SMALL)
    return [rank, picture(thumbnail, side) if thumbnail else absent, [name, *why]]
