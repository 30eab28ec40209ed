"""One embryologist at the desk. The panel and the API both act through this, and are audited."""

from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends

from embryonode.domain.case import Case
from embryonode.domain.results import Report
from embryonode.domain.review import Changes, Draft, Reviewer
from embryonode.pipeline.desk import Also, Desk
from embryonode.pipeline.desk.cases import Token
from embryonode.store.people import audit
from embryonode.store.people.audit import Action, Actor
from embryonode.web.access.dependencies import Embryologist, TheActor
from embryonode.web.viewing.reading import Read, Reader


@dataclass(frozen=True)
class Signer:
    read: Reader
    actor: Actor

    @property
    def desk(self) -> Desk:
        return self.read.shared.desk

    @property
    def reviewer(self) -> Reviewer:
        user, laboratory = self.read.user, self.read.shared.console.config.laboratory
        return Reviewer(account=user.name, name=user.full_name, organisation=laboratory)

    def recording(self, action: str, detail: str, *embryos: int | None) -> Also:
        def record(connection: sa.Connection) -> None:
            for embryo in filter(None, embryos):
                audit.record(connection, self.actor.did(action, embryo=embryo, detail=detail))

        return record

    def save(self, case: Case, token: str, changes: Changes) -> Draft:
        return self.desk.save_draft(case.id, self.read.user.name, token, changes)

    def discard(self, case: Case) -> None:
        self.desk.discard_draft(case.id, self.read.user.name)

    def sign(self, case: Case, token: str, changes: Changes) -> Report:
        what = f"assessment {Token.read(token, case.id).assessment}"
        also = self.recording(Action.SIGNED, what, case.id)
        return self.desk.sign(case.id, self.reviewer, token, changes, also=also)


async def _signer(_: Embryologist, read: Read, actor: TheActor) -> Signer:
    return Signer(read, actor)


Sign = Annotated[Signer, Depends(_signer)]
