"""Accounts and their API tokens."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Response
from fastapi.responses import RedirectResponse

from embryonode.errors import EmbryonodeError
from embryonode.store.people.accounts import Account, Accounts, Role
from embryonode.store.people.credentials import Credentials
from embryonode.web.access.dependencies import Render, RowId, TheActor, TheStore, User
from embryonode.web.access.passwords import hash_of
from embryonode.web.typed import Typed

router = APIRouter(include_in_schema=False, prefix="/admin/users")
Roles = Annotated[list[Role], Form(default_factory=list)]


@router.get("")
def show_users(store: TheStore, render: Render) -> Response:
    typed = {"name": "", "full_name": "", "roles": [Role.VIEWER]}
    return render("admin/users.html", accounts=Accounts(store.index).all(), problem="", typed=typed)


@router.post("")
def add_user(
    store: TheStore,
    by: TheActor,
    render: Render,
    roles: Roles,
    name: Typed = "",
    full_name: Typed = "",
    password: Typed = "",
) -> Response:
    accounts = Accounts(store.index)
    try:
        password_hash = hash_of(password, name) if password else None
        accounts.add(name, full_name, roles, by, password_hash=password_hash)
    except EmbryonodeError as error:
        typed = {"name": name, "full_name": full_name, "roles": roles}
        return render("admin/users.html", 422, accounts=accounts.all(), problem=error, typed=typed)
    return RedirectResponse("/admin/users", 303)


class AccountPage:
    """One account, and the page that shows what became of a change to it."""

    def __init__(self, number: RowId, store: TheStore, by: TheActor, render: Render) -> None:
        self.accounts, self.credentials = Accounts(store.index), Credentials(store.index)
        self.by, self._number, self._render = by, number, render
        self.account = self._read()

    def after(self, change: Callable[[], str | None], done: str) -> Response:
        """`change` may give a new token, to be shown this once."""
        try:
            return self.show(secret=change(), done=done)
        except EmbryonodeError as error:
            return self.show(problem=str(error))

    def show(self, *, secret: str | None = None, done: str = "", problem: str = "") -> Response:
        return self._render(
            "admin/user.html",
            422 if problem else 200,
            account=self._read(),
            tokens=[each for each in self.credentials.tokens() if each.account.id == self._number],
            now=self.by.at,
            secret=secret,
            done=done,
            problem=problem,
        )

    def _read(self) -> Account:
        for account in self.accounts.all():
            if account.id == self._number:
                return account
        raise HTTPException(404)


Page = Annotated[AccountPage, Depends()]


@router.get("/{number}")
def show_user(page: Page) -> Response:
    return page.show()


@router.post("/{number}")
def change_user(page: Page, user: User, roles: Roles, full_name: Typed = "") -> Response:
    def change() -> None:
        page.account.require_local()
        if page.account.id == user.id and Role.ADMINISTRATOR not in roles:
            raise EmbryonodeError("Ask another administrator to take this role from you.")
        page.accounts.describe(page.account, full_name, roles, page.by)

    return page.after(change, "Saved.")


@router.post("/{number}/disabled")
def disable_user(page: Page, user: User, disabled: Annotated[bool, Form()]) -> Response:
    if page.account.id == user.id:
        return page.show(problem="Ask another administrator to disable your account.")
    return page.after(
        lambda: page.accounts.set_disabled(page.account, disabled, page.by),
        "Disabled. Its sessions have ended, and its tokens are revoked."
        if disabled
        else "Enabled.",
    )


@router.post("/{number}/password")
def reset_password(page: Page, user: User, password: Typed = "") -> Response:
    account = page.account
    if account.id == user.id:  # Somebody at an unattended screen does not know the current one.
        return page.show(problem="Change your own password under Your account.")
    return page.after(
        lambda: page.accounts.set_password(account, hash_of(password, account.name), page.by),
        "The password is set, and the account's sessions have ended.",
    )


@router.post("/{number}/tokens")
def make_token(page: Page, days: Annotated[int, Form()], label: Typed = "") -> Response:
    return page.after(
        lambda: page.credentials.issue_token(page.account, label, days, page.by),
        "Copy the token now. It cannot be shown again.",
    )


@router.post("/{number}/revoke")
def revoke_token(page: Page, token: Annotated[int, Form()]) -> Response:
    return page.after(lambda: page.credentials.revoke_token(token, page.by), "Revoked.")
