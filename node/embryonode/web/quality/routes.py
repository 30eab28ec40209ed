"""The Quality page."""

from fastapi import APIRouter

router = APIRouter()
