"""The review panel, the corrections, and their JSON API."""

from fastapi import APIRouter

from embryonode.web.reviewing import api

router = APIRouter()
router.include_router(api.router)
