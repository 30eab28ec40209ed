"""A secret comes from a variable or from a file of its own."""

from pathlib import Path

from pydantic import SecretStr

from embryonode.errors import EmbryonodeError


def secret_of(value: SecretStr | None, file: Path | None) -> str | None:
    """A file is read at each use, so that a rotated secret needs no restart."""
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise EmbryonodeError(f"Cannot read the secret in {file}: {why}.") from None
