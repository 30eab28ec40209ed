"""The Worklist, Cohort and Embryo pages."""

from fastapi import APIRouter

router = APIRouter()
