"""Logging in and out, and the user's own account."""

from fastapi import APIRouter

router = APIRouter()
