"""The Upload page."""

from fastapi import APIRouter

router = APIRouter()
