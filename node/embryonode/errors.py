"""The one exception that commands show without a traceback."""


class EmbryonodeError(Exception):
    """A fault that the user can mend. Its message says what was wrong, where, and what to do."""


def in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return ": ".join(filter(None, (str(error.filename or ""), f"{error.strerror}.")))
    return str(error) if isinstance(error, EmbryonodeError) else f"{type(error).__name__}: {error}"
