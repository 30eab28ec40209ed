"""Passwords, kept as Argon2id hashes with the parameters of RFC 9106."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from embryonode.errors import EmbryonodeError

SHORTEST, LONGEST = 12, 256
_hasher = PasswordHasher()
_turns = threading.Semaphore(2)  # Each hash fills 64 MB.


def hash_of(password: str, name: str) -> str:
    """Refuses a password that is unfit for the account of this name."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise EmbryonodeError(
            f"A password has {SHORTEST} to {LONGEST} characters. A few unrelated words do well."
        )
    rest = password.lower()
    for guessed in (name.lower(), "embryonode", "password", "1234567890", "qwertyuiop"):
        rest = rest.replace(guessed, "") if len(guessed) > 2 else rest
    if len(set(rest)) < 5:
        raise EmbryonodeError("That password is easy to guess. A few unrelated words do well.")
    with _turns:
        return _hasher.hash(_encoded(password))


def matches(password: str, password_hash: str | None) -> bool:
    """Without a hash it takes as long, so that its time does not tell which names exist."""
    with _turns:
        try:
            return _hasher.verify(password_hash or _nobodys_hash(), _encoded(password))
        except VerificationError:
            return False


@cache
def _nobodys_hash() -> str:
    return _hasher.hash(secrets.token_bytes())


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they compose an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
