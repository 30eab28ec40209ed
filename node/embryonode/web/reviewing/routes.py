"""The forms that review, sign and undo."""

from fastapi import APIRouter

router = APIRouter()
