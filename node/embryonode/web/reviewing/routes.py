"""The review panel, the corrections, and their JSON API."""

from fastapi import APIRouter

from embryonode.web.reviewing import api, corrections, panel

router = APIRouter()
for part in (api.router, panel.router, corrections.api, corrections.pages):
    router.include_router(part)
