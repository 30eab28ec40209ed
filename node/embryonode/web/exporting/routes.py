"""A cohort as PDF or CSV."""

from fastapi import APIRouter

router = APIRouter()
