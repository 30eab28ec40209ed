"""Lets the embryos that were watched to the end stand for those whose recordings stopped."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import CensoredData, ecdf

from embryonode_plugins.blastocyst.learnt import RATE_HOURS
from embryonode_plugins.blastocyst.training.courses import Course


def weights(courses: Sequence[Course]) -> NDArray[np.float64]:
    """The inverse of the chance to have been watched for so long; 0 for a censored embryo.

    Without these, slow embryos would count too little: their recordings stop first more often.
    """
    hours = np.array([course.open_until for course in courses])
    known = np.array([course.outcome is not None for course in courses])
    watched = ecdf(CensoredData.right_censored(hours, known)).sf.evaluate(hours - 1e-6)
    return np.asarray(known / watched)


def base_rates(courses: Sequence[Course]) -> tuple[float, ...]:
    """At each of `RATE_HOURS`, with half an embryo added to each outcome so that none is sure."""
    courses = [course for course in courses if course.clocked]
    hours = np.array([course.open_until for course in courses])
    formed = np.array([bool(course.outcome) for course in courses])
    waiting = weights(courses) * (hours >= RATE_HOURS[:, None])
    return tuple(((waiting @ formed + 0.5) / (waiting.sum(axis=1) + 1)).round(4).tolist())
