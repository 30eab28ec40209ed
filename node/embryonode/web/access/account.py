"""The user's own account: blind mode and password."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from embryonode.errors import EmbryonodeError
from embryonode.store.people.accounts import Account, Accounts
from embryonode.web.access import passwords
from embryonode.web.access.dependencies import Render, TheActor, TheStore, User
from embryonode.web.access.sessions import begin_session, check_password, own_page
from embryonode.web.typed import Typed

router = APIRouter()


@router.get("/api/me", tags=["access"])
def me(user: User) -> Account:
    """The account that the token stands for."""
    return user


@router.get("/account", include_in_schema=False)
def show_account(render: Render, changed: bool = False) -> Response:
    return render("access/account.html", changed=changed, problem="")


@router.post("/account/blind", include_in_schema=False)
def set_blind(
    user: User,
    store: TheStore,
    by: TheActor,
    blind: Annotated[bool, Form()],
    page: Typed = "/account",
) -> Response:
    if blind and not user.signs:
        raise HTTPException(403, "Only an embryologist can enter the grade that ends blind mode.")
    if blind != user.blind:
        Accounts(store.index).set_blind(user, blind, by)
    return RedirectResponse(own_page(page), 303)


@router.post("/account/password", include_in_schema=False)
def change_password(
    request: Request,
    user: User,
    store: TheStore,
    by: TheActor,
    render: Render,
    current: Typed = "",
    password: Typed = "",
    again: Typed = "",
) -> Response:
    try:
        if password != again:
            raise EmbryonodeError("The two new passwords differ.")
        check_password(request, user.name, current)
        Accounts(store.index).set_password(user, passwords.hash_of(password, user.name), by)
    except HTTPException as error:
        problem = "The current password is wrong." if error.status_code == 401 else error.detail
    except EmbryonodeError as error:
        problem = str(error)
    else:
        return begin_session(request, user, "new password", "/account?changed=1")
    return render("access/account.html", 422, changed=False, problem=problem)
