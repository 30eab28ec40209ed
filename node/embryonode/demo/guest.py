"""The demo's one account. It has no password, only links that each log in once."""

from datetime import timedelta

from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import Store
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.people.credentials import Credentials, Kind

_LINK_LASTS = timedelta(hours=12)


class Guest:
    def __init__(self, store: Store, address: str) -> None:
        roles = (Role.EMBRYOLOGIST, Role.ADMINISTRATOR)
        self._account = Accounts(store.index).add("demo", "Demo Embryologist", roles, _the_demo())
        self._credentials, self._address, self._secret = Credentials(store.index), address, ""

    def new_link(self) -> str:
        self._secret = self._credentials.issue(
            self._account, Kind.ONE_TIME, _LINK_LASTS, _the_demo()
        )
        return f"{self._address}/login/once?secret={self._secret}"

    @property
    def has_link(self) -> bool:
        """One that is still good."""
        return bool(self._credentials.find(self._secret, Kind.ONE_TIME, system_clock()))


def _the_demo() -> Actor:
    return Actor("the demo", system_clock())
