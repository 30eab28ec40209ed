"""The Administration pages."""

from fastapi import APIRouter

router = APIRouter()
