"""The manual's commands exist, and its links lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from embryonode.cli import app
from tests.requirements import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PROGRAM = typer.main.get_command(app)
_INVOKED = re.compile(
    r"(?:^|\$ |\$\(|bin/|&& |\| |exec \w+ )embryonode +([a-z-][^\n#|;&>)]*)", re.M
)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens_of(text):
    for token in MarkdownIt().enable("table").parse(text):
        yield token
        yield from token.children or ()


def command_faults(text):
    for token in tokens_of(text):
        is_block = token.type == "fence" and token.info in ("", "sh", "console")
        if is_block or token.type == "code_inline":
            code = token.content.replace("\\\n", " ")
            if not is_block and " --" in code and code.split()[0] in PROGRAM.commands:
                code = f"embryonode {code}"  # Prose leaves the program's name out.
            for line in _INVOKED.findall(code):
                yield from (f"{line}: {fault}" for fault in faults_of(line, is_whole=is_block))


def faults_of(line, *, is_whole):
    command, words = PROGRAM, [word.strip("[]").split("=")[0] for word in line.split()]
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if (command := command.commands.get(name := words.pop(0))) is None:
            yield f"no command {name}"
            return
    known = {"--help"}.union(*(each.opts + each.secondary_opts for each in command.params))
    yield from (
        f"no option {word}" for word in words if word.startswith("--") and word not in known
    )
    for each in command.params if is_whole else ():
        if each.required and each.param_type_name == "option" and not set(each.opts) & set(words):
            yield f"needs {each.opts[0]}"


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    for token in tokens_of(page.read_text("utf-8")):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not (parts := urlsplit(link)).scheme:
            target = page.parent / unquote(parts.path) if parts.path else page
            if not target.exists() or (parts.fragment and parts.fragment not in anchors_of(target)):
                yield link


@every_page
def test_every_command_and_option_exists(page):
    assert list(command_faults(page.read_text("utf-8"))) == []


@every_page
def test_every_relative_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_wrong_command_option_or_link_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A `b`\n`embryonode models push` `status --jsno` [a](#a-b) [b](#b) [c](gone.md)\n"
        "```sh\nembryonode serve \\\n  --role web  # --config\n```\n"
    )
    faults = [each.split(": ")[1] for each in command_faults(page.read_text())]
    assert faults == ["no command push", "no option --jsno", "needs --config"]
    assert list(broken_links(page)) == ["#b", "gone.md"]
