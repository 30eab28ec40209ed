"""Models and their cards. A card may be a vendor's, so it is only ever text and tables."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from embryonode.domain.results import ModelIdentity
from embryonode.errors import EmbryonodeError

LONGEST_CARD = 200_000
_markdown = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


@dataclass(frozen=True)
class Model:
    task: str
    origin: str
    folder: Path | None
    identity: ModelIdentity | None = None
    failure: str | None = None


def opened(task: str, origin: str, folder: Path | None) -> Model:
    from embryonode.models.bundle import Bundle

    try:
        return Model(task, origin, folder, Bundle.open(folder).identity if folder else None)
    except (EmbryonodeError, OSError) as error:
        return Model(task, origin, folder, failure=str(error))


def card_in(folder: Path) -> Markup | None:
    from embryonode.models.bundle import CARD

    # A link could lead to any file that the node can read.
    if (folder / CARD).is_symlink() or not (folder / CARD).is_file():
        return None
    with (folder / CARD).open(encoding="utf-8-sig", errors="replace") as file:
        return as_html(file.read(LONGEST_CARD))


def as_html(markdown: str) -> Markup:
    tokens = _markdown.parse(markdown)
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the page's policy refuses.
        if token.type.startswith("heading"):  # They come under the page's own heading.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
