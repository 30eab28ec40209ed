"""The Administration pages, and their JSON. All of it needs the administrator's role."""

from fastapi import APIRouter, Depends

from embryonode.store.people.accounts import Role
from embryonode.web.access.dependencies import require
from embryonode.web.admin import plugins, queues, trail, users

router = APIRouter(dependencies=[Depends(require(Role.ADMINISTRATOR))], tags=["administration"])
for part in (queues, plugins, users, trail):
    router.include_router(part.router)
