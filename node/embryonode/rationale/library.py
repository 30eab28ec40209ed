"""A clinic's own guidelines on disk: one file for each document, with its embeddings."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from embryonode.domain.results import Citation
from embryonode.durable import flush_names, write_durably
from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import SENTENCE_ENCODER
from embryonode.progress import Progress, silent
from embryonode.rationale.corpus import Passage
from embryonode.rationale.documents import Excerpt
from embryonode.rationale.encoder import DIMENSIONS
from embryonode.sdk import Floats, Frozen

MAX_EXCERPTS_IN_ALL = 6000
LONGEST_TITLE = 100


class Document(Frozen):
    format: Literal[1] = 1
    title: str
    added_on: date
    excerpts: tuple[Excerpt, ...]
    encoder: str = SENTENCE_ENCODER.sha256
    vectors: str
    """A row for each excerpt: little-endian float16, in base 64."""

    @property
    def embeddings(self) -> Floats:
        rows = np.frombuffer(b64decode(self.vectors), "<f2").astype(np.float32)
        return rows.reshape(len(self.excerpts), DIMENSIONS)

    @property
    def citation(self) -> Citation:
        """Its ID changes with the text, so that a report names one edition."""
        digest = sha256("\n".join(each.text for each in self.excerpts).encode()).hexdigest()
        source = f"{self.title}. The laboratory's own document, added on {self.added_on}."
        return Citation(id=f"local-{digest[:6]}", source=source)

    def passages(self) -> list[Passage]:
        """The ID of each is where to read it."""
        citation = self.citation
        return [
            Passage(id=f"{self.title}, {e.place}", text=e.text, stages=e.stages, citation=citation)
            for e in self.excerpts
        ]


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def state(self) -> frozenset[tuple[str, int, int]]:
        """Changes whenever a document is added, replaced or removed."""
        found = set()
        for path in self._files():
            try:
                status = path.stat()
            except OSError:  # Just removed, or unreadable, which `documents` reports.
                continue
            found.add((path.name, status.st_ino, status.st_mtime_ns))
        return frozenset(found)

    def documents(self, problem: Callable[[str], None]) -> Iterator[Document]:
        """Those that can be used. `problem` is told of each of the others."""
        for path in self._files():
            try:
                document = Document.model_validate_json(path.read_bytes())
                usable = document.encoder == SENTENCE_ENCODER.sha256 and document.embeddings.size
            except FileNotFoundError:
                continue
            except OSError as error:
                problem(f"Cannot read {path}: {error.strerror}.")
                continue
            except (ValidationError, ValueError):
                usable = False
            if usable:
                yield document
            else:
                problem(
                    f"{path} is damaged, or from another version of embryonode. Delete it, and "
                    "add its document again."
                )

    def add(
        self,
        title: str,
        excerpts: Sequence[Excerpt],
        embed: Callable[[str], Floats],
        *,
        today: date,
        replace: bool = False,
        progress: Progress = silent,
    ) -> Literal["added", "replaced", "unchanged"]:
        title = " ".join(title.split())
        if not (0 < len(title) <= LONGEST_TITLE and title.isprintable()):
            raise EmbryonodeError(
                f"A title needs 1 to {LONGEST_TITLE} printable characters. Give one with --title."
            )
        held = list(self.documents(lambda _: None))
        old = next((each for each in held if self._path(each.title) == self._path(title)), None)
        others = [each for each in held if each is not old]
        if old and old.excerpts == tuple(excerpts):
            return "unchanged"
        if old and not replace:
            raise EmbryonodeError(
                f"Another text is indexed as '{old.title}'. Add --replace if this is its new "
                "edition, or give it a --title of its own."
            )
        texts = [each.text for each in excerpts]
        if twin := next((d for d in others if [e.text for e in d.excerpts] == texts), None):
            raise EmbryonodeError(f"The text of '{title}' is already indexed as '{twin.title}'.")
        if len(texts) + sum(len(each.excerpts) for each in others) > MAX_EXCERPTS_IN_ALL:
            raise EmbryonodeError(
                f"With '{title}' there would be over {MAX_EXCERPTS_IN_ALL:,} passages in all. "
                "Remove a document first."
            )
        rows = np.empty((len(texts), DIMENSIONS), "<f2")
        for done, text in enumerate(texts):
            progress("Indexing", done, len(texts))
            rows[done] = embed(text)
        vectors = b64encode(rows.tobytes()).decode()
        document = Document(title=title, added_on=today, excerpts=tuple(excerpts), vectors=vectors)
        # The data folder is private, and this command may be the first to make it.
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_durably(self._path(title), document.model_dump_json().encode())
        return "replaced" if old else "added"

    def remove(self, title: str) -> None:
        try:
            self._path(title).unlink()
        except FileNotFoundError:
            raise EmbryonodeError(
                f"No document is called '{title}'. `embryonode guidelines list` shows the titles."
            ) from None
        flush_names(self.folder)

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def _path(self, title: str) -> Path:
        """Named after the title, so that a new edition replaces the old in one step."""
        name = " ".join(title.casefold().split()).encode(errors="replace")
        return self.folder / f"{sha256(name).hexdigest()[:16]}.json"
