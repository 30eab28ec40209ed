"""The Quality page, and its figures as JSON."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from embryonode.learning import development
from embryonode.learning.figures import FEWEST, RECENT_MONTHS, Figures, shifted
from embryonode.web.access.dependencies import Render
from embryonode.web.quality import models
from embryonode.web.quality.charts import chart, in_words
from embryonode.web.quality.learning import TheLearning

router = APIRouter()
router.include_router(models.router)
Until = Annotated[
    str | None,
    Query(pattern=r"^2[0-9]{3}-(0[1-9]|1[0-2])$", description="The last month, as 2026-03."),
]


@router.get("/api/quality", tags=["learning"])
def get_quality(learning: TheLearning, until: Until = None) -> Figures:
    """Agreement, answers, drift and development rates over twelve months."""
    return learning.figures(until)


@router.get("/quality", include_in_schema=False)
def show_quality(learning: TheLearning, render: Render, until: Until = None) -> Response:
    found = learning.figures(until)
    later = shifted(found.months[-1], len(found.months))
    return render(
        "quality/figures.html",
        it=found,
        earlier=shifted(found.months[0], -1),
        later=min(later, learning.this_month) if found.months[-1] < learning.this_month else None,
        warnings=[each.warning for each in learning.candidates.promoted().values() if each.warning],
        chart=chart,
        in_words=in_words,
        fewest=FEWEST,
        recent=RECENT_MONTHS,
        within=development.WITHIN_HOURS,
    )
