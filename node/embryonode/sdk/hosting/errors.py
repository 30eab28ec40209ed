"""An exception as three texts, and back as one that the same `except` catches."""

from pydantic import ValidationError

from embryonode.sdk import UnreadableTimePointError
from embryonode.sdk.offers import PluginError

_CATCHABLE: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (
        PluginError,
        UnreadableTimePointError,
        ValueError,
        TypeError,
        KeyError,
        IndexError,
        OSError,
        Exception,
    )
}


def words_of(error: BaseException) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    place = ".".join([error.title, *map(str, fault["loc"][:1])])
    # Of a union's branches, the one that got as far as NaN says the most.
    fault = next((each for each in error.errors() if each["type"] == "finite_number"), fault)
    given = f", not {fault['input']!r:.80}" if fault["loc"] else ""
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}{given}"


def told(error: BaseException, words: str) -> list[str]:
    base = next((name for name, kind in _CATCHABLE.items() if isinstance(error, kind)), "Exception")
    return [type(error).__name__, base, words[:2000]]


def rebuilt(name: str, base: str, words: str) -> Exception:
    kind = type(str(name)[:64], (_CATCHABLE[base],), {"__str__": Exception.__str__})
    error: Exception = kind(str(words))
    return error
