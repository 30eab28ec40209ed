"""The module that the manual of plugin extensions gives as its example."""

import re

from tests.analysis.isolation.vendors import install
from tests.requirements import ROOT

MANUAL = (ROOT / "docs/reference/plugin-extensions.md").read_text()
MODULE, TABLES = (
    re.search(rf"```{kind}\n(.*?)```", MANUAL, re.S)[1] for kind in ("python", "toml")
)


def installed_example(folder, monkeypatch, old="", new="", tables=TABLES):
    """Installs the module, with some text replaced, and gives the configuration's file."""
    for name in ("site", "inbox"):
        (folder / name).mkdir(exist_ok=True)
    monkeypatch.syspath_prepend(folder / "site")
    assert old in MODULE
    install(folder / "site", "acme", MODULE.replace(old, new) if old else MODULE)
    text = "dicom = { port = 0, quiet_seconds = 0 }\nexplanations = { automatic = false }\n"
    (folder / "node.toml").write_text(text + tables.replace("/srv/acme", str(folder)))
    return folder / "node.toml"
