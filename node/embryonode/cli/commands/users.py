"""`embryonode users`. It works whether or not the node is running, and takes effect at once."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, existing_store
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

if TYPE_CHECKING:
    from embryonode.store.people.accounts import Accounts, Role
    from embryonode.store.people.audit import Actor
    from embryonode.store.people.credentials import Credentials

app = typer.Typer(help="Manage the console's accounts and API tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the person logs in with.")]
_ROLE = typer.Option(
    "--role", metavar="ROLE", help="viewer, embryologist, administrator or sender. Repeatable."
)
_FULL_NAME = typer.Option(help="What a signature shows.")


@app.command()
def add(
    name: Name,
    roles: Annotated[list[str], _ROLE],
    full_name: Annotated[str, _FULL_NAME] = "",
    no_password: Annotated[
        bool, typer.Option("--no-password", help="For a program, which only uses tokens.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    with _opened(config, create=True) as (accounts, _, by):
        accounts.check_new(name, full_name, _roles(roles))
        password_hash = None if no_password else _new_password_hash(name)
        added = accounts.add(name, full_name, _roles(roles), by, password_hash=password_hash)
    print(f"Added {added.name}: {added.role_names}.")


@app.command("list")
def list_users(config: ConfigFile = None) -> None:
    """Show each account and its API tokens."""
    with _opened(config) as (accounts, credentials, by):
        everyone, tokens = accounts.all(), credentials.tokens()
    if not everyone:
        print("There are no accounts. `embryonode users add` makes one.")
    for each in everyone:
        notes = ["disabled"] * each.disabled + ["OIDC"] * (not each.is_local)
        line = f"{each.name:20} {each.full_name:28} {', '.join([each.role_names, *notes])}"
        print(printable(line))
        for token in (token for token in tokens if token.account.id == each.id):
            ends = f"{'expires' if by.at < token.expires_at else 'expired'} {token.expires_at:%F}"
            print(f"  token {token.number}: {token.label}, {ends}")


@app.command()
def change(
    name: Name,
    roles: Annotated[list[str] | None, _ROLE] = None,
    full_name: Annotated[str | None, _FULL_NAME] = None,
    config: ConfigFile = None,
) -> None:
    """Replace an account's roles or its full name."""
    if not roles and full_name is None:
        raise EmbryonodeError("Give --role or --full-name.")
    with _opened(config) as (accounts, _, by):
        account = accounts.named(name)
        account.require_local()
        full_name = account.full_name if full_name is None else full_name
        accounts.describe(account, full_name, _roles(roles) if roles else account.roles, by)
        print(f"{account.name} is now: {accounts.named(name).role_names}.")


@app.command()
def password(name: Name, config: ConfigFile = None) -> None:
    """Set an account's password, and end its sessions."""
    with _opened(config) as (accounts, _, by):
        account = accounts.named(name)
        account.require_local()
        accounts.set_password(account, _new_password_hash(account.name), by)
    print(f"{account.name} has a new password, and is logged out everywhere.")


@app.command()
def disable(name: Name, config: ConfigFile = None) -> None:
    """Shut an account out, end its sessions and revoke its tokens. Its signatures stay."""
    with _opened(config) as (accounts, _, by):
        accounts.set_disabled(account := accounts.named(name), True, by)
    print(f"{account.name} is disabled.")


@app.command()
def enable(name: Name, config: ConfigFile = None) -> None:
    """Let a disabled account log in again."""
    with _opened(config) as (accounts, _, by):
        accounts.set_disabled(account := accounts.named(name), False, by)
    print(f"{account.name} is enabled.")


@app.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(help="What it is for.")] = "API",
    days: Annotated[int, typer.Option(help="How long it lasts.")] = 90,
    config: ConfigFile = None,
) -> None:
    """Print a new API token, which has the account's roles. It cannot be shown again."""
    with _opened(config) as (accounts, credentials, by):
        print(credentials.issue_token(accounts.named(name), label, days, by))


@app.command()
def revoke(
    number: Annotated[int, typer.Argument(metavar="NUMBER", help="As `users list` numbers it.")],
    config: ConfigFile = None,
) -> None:
    """Revoke an API token."""
    with _opened(config) as (_, credentials, by):
        credentials.revoke_token(number, by)
    print(f"Token {number} is revoked.")


@contextmanager
def _opened(
    config: Path | None, *, create: bool = False
) -> Iterator[tuple["Accounts", "Credentials", "Actor"]]:
    from embryonode.config import load_config
    from embryonode.store.folder import own
    from embryonode.store.people.accounts import Accounts
    from embryonode.store.people.credentials import Credentials

    place = load_config(config).place
    data_dir = place.data_dir
    if create and not (place.sqlite_file.exists() or place.postgresql_mark.exists()):
        with own(place):  # The first account may come before the node's first start.
            print(f"Note: made a new data folder, {data_dir.absolute()}.", file=sys.stderr)
    with existing_store(place) as store:
        yield Accounts(store.index), Credentials(store.index), command_line()


def _roles(typed: list[str]) -> list["Role"]:
    from embryonode.store.people.accounts import Role

    words = [word.strip().lower() for each in typed for word in each.split(",")]
    for word in set(words) - set(Role):
        raise EmbryonodeError(f"{word!r} is no role. The roles are {', '.join(Role)}.")
    return [Role(word) for word in words]


def _new_password_hash(name: str) -> str:
    """Never an option, which other users of the machine could read."""
    from embryonode.web.access.passwords import hash_of

    if not sys.stdin.isatty():
        return hash_of(sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"), name)
    password_hash = hash_of(typed := getpass.getpass(), name)
    if getpass.getpass("Again: ") != typed:
        raise EmbryonodeError("The two passwords differ. Nothing was changed.")
    return password_hash
