"""Writes a new plugin's package."""

import hashlib
import re
from importlib.metadata import distribution
from pathlib import Path

import jinja2

from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

_LONGEST_NAME = 32
_DICOM_PREFIX_LENGTH = 10
"""A DICOM code value has 16 characters, and the finding takes the rest."""


def scaffold(name: str, parent: Path) -> Path:
    """Make the folder `name` in `parent`, and return it."""
    _refuse_unfit(name)
    slug = _slug(name)
    # The prefix keeps a name such as `json` or `class` from hiding a module or breaking an import.
    package = f"embryonode_{slug.replace('-', '_')}"
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "gitignore": ".gitignore",
        "hooks.py": f"{package}/__init__.py",
        "analyser.py": f"{package}/analyser.py",
        "tests.py": "tests/test_plugin.py",
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("embryonode.testing"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    names = {"name": name, "slug": slug, "package": package, "dicom_prefix": _dicom_prefix(slug)}
    folder = parent / name
    try:
        folder.mkdir()
    except FileExistsError:
        raise EmbryonodeError(
            f"{folder} already exists, and was left as it is. Choose another name, or move it."
        ) from None
    for template, path in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        text = templates.get_template(f"{template}.jinja").render(names)
        (folder / path).write_text(text, encoding="utf-8")
    return folder


def _slug(name: str) -> str:
    return re.sub(r"[-_]+", "-", name).lower().removeprefix("embryonode-")


def _dicom_prefix(slug: str) -> str:
    if len(slug) <= _DICOM_PREFIX_LENGTH:
        return slug.upper()
    # Cut short alone, two long names that begin alike would claim one code.
    return f"{slug[:5]}.{hashlib.sha256(slug.encode()).hexdigest()[:4]}".upper()


def _refuse_unfit(name: str) -> None:
    if len(name) > _LONGEST_NAME:
        raise EmbryonodeError(
            f"A plugin's name has at most {_LONGEST_NAME} characters, and this has {len(name)}."
        )
    if not (re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.A) and _slug(name)[0].isalpha()):
        raise EmbryonodeError(
            f"'{printable(name)}' cannot name a plugin. Use a-z, digits, '-' and '_', beginning "
            "with a letter and ending with a letter or digit, as in 'acme-grader'. The package "
            "is made in the current folder."
        )
    own = {"plugins", *(point.name for point in distribution("embryonode").entry_points)}
    if _slug(name) in map(_slug, own):
        raise EmbryonodeError(
            f"The node itself uses the name '{_slug(name)}'. Put yours before it, as in "
            f"'acme-{_slug(name)}'."
        )
