"""`embryonode guidelines`. A running node sees each change in its next rationale."""

import textwrap
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from embryonode.cli.messages import Messages
from embryonode.cli.options import ConfigFile
from embryonode.errors import EmbryonodeError
from embryonode.exports.text import printable

app = typer.Typer(help="Index the clinic's own guidelines, and search all.", no_args_is_help=True)

_PAGES_NAMED = 10


@app.command()
def add(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="PDF, Markdown or text.")],
    title: Annotated[
        str | None, typer.Option(help="What reports call it. By default, its file's name.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the document that has this title.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Index documents. Rationales point to their pages, and never repeat their words."""
    from embryonode.cli.bars import progress_bars
    from embryonode.config import load_config
    from embryonode.rationale.documents import read_document
    from embryonode.rationale.encoder import SentenceEncoder
    from embryonode.rationale.library import Library

    if title is not None and len(files) > 1:
        raise EmbryonodeError("--title names one document. Add the files one at a time.")
    settings, messages = load_config(config), Messages()
    library, encoder = Library(settings.guidelines_dir), SentenceEncoder(settings.models_dir)
    today = datetime.now(settings.time_zone).date()
    for file in files:
        name = file.stem if title is None else title
        try:
            excerpts, blank = read_document(file)
            with progress_bars() as progress:
                outcome = library.add(
                    name, excerpts, encoder, today=today, replace=replace, progress=progress
                )
        except (EmbryonodeError, OSError) as error:
            messages.problem(str(error))
            continue
        print(printable(f"{outcome.capitalize()}: {name} ({_passages(len(excerpts))})"))
        if blank:
            pages = ", ".join(map(str, blank[:_PAGES_NAMED]))
            pages += ", ..." * (len(blank) > _PAGES_NAMED)
            messages.note(f"{file} has no text on p. {pages}. A scanned page needs OCR first.")
    messages.finish()


@app.command("list")
def list_guidelines(config: ConfigFile = None) -> None:
    """Show the clinic's documents, and the sources of the built-in passages."""
    from collections import Counter

    from embryonode.config import load_config
    from embryonode.rationale.corpus import load_passages
    from embryonode.rationale.library import Library

    folder, messages = load_config(config).guidelines_dir, Messages()
    documents = sorted(Library(folder).documents(messages.problem), key=lambda d: d.title.lower())
    print(printable(f"The clinic's documents, in {folder}:"))
    for each in documents:
        details = f"{_passages(len(each.excerpts))}, added on {each.added_on}"
        print(printable(f"  {each.title} [{each.citation.id}]: {details}"))
    if not documents:
        print("  None. Add one with `embryonode guidelines add FILE`.")
    print("\nBuilt-in summaries:")
    for citation, count in Counter(each.citation for each in load_passages()).most_common():
        print(_indented(f"[{citation.id}] {citation.source} ({_passages(count)})", "  "))
    messages.finish()


@app.command()
def remove(
    title: Annotated[str, typer.Argument(help="As `guidelines list` shows it.")],
    config: ConfigFile = None,
) -> None:
    """Stop using a document. Reports that were issued keep their citations."""
    from embryonode.config import load_config
    from embryonode.rationale.library import Library

    Library(load_config(config).guidelines_dir).remove(title)
    print(printable(f"Removed: {title}"))


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In English.")],
    stage: Annotated[
        str | None, typer.Option(help="Only what holds at this stage, such as 4-cell.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=50, help="How many to show.")] = 5,
    config: ConfigFile = None,
) -> None:
    """Find the passages nearest in meaning, in the built-in summaries and the clinic's own."""
    from embryonode.cli.plugins import open_plugins
    from embryonode.config import load_config
    from embryonode.rationale.corpus import load_passages, passages_of
    from embryonode.rationale.guidelines import Guidelines
    from embryonode.sdk.standard import STAGE

    question, messages = printable(" ".join(" ".join(words).split())), Messages()
    if not question:
        raise EmbryonodeError("Give a question, such as: guidelines search when is t2 expected")
    try:
        stages = [] if stage is None else [str(STAGE.choice(stage).value)]
    except ValueError as error:
        raise EmbryonodeError(str(error)) from error
    settings = load_config(config)
    with ExitStack() as resources:
        added = passages_of(open_plugins(settings, messages, resources)[0].guidance)
    guidelines = Guidelines(settings.models_dir, settings.guidelines_dir, messages.problem, added)
    hits = guidelines.search(question, limit, stages)
    for rank, (passage, _) in enumerate(hits, 1):
        is_built_in = passage in (*load_passages(), *added)
        origin = f"Summary, not a quotation, of {passage.citation.source}"
        print(printable(f"{rank}. {passage.heading if is_built_in else passage.id}"))
        print(_indented(passage.text, "   "))
        print(_indented(origin, "   ") + "\n" if is_built_in else "")
    if not hits:
        print("No passage is near that question.")
    messages.finish()


def _passages(count: int) -> str:
    return f"{count:,} passage{'' if count == 1 else 's'}"


def _indented(text: str, indent: str) -> str:
    return textwrap.fill(
        printable(text),
        100,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
