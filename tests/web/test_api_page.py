import re
import time

from embryonode.store.people.credentials import Kind
from tests.requirements import ROOT
from tests.web.laboratory import photograph

PAGE = (ROOT / "docs/reference/api.md").read_text()


def test_its_example_uploads_and_signs(stages, address, admit, tmp_path, monkeypatch, capsys):
    (tmp_path / "day5.jpg").write_bytes(photograph())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODE", address)
    monkeypatch.setenv("TOKEN", admit(kind=Kind.TOKEN)[1])
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    sleep = time.sleep
    # The node's jobs run while the example waits.
    monkeypatch.setattr(time, "sleep", lambda s: stages.assess() if s == 1 else sleep(s))
    exec(example, {})
    assert "Signed version 2" in capsys.readouterr().out


def test_it_lists_every_address(log_in):
    paths = log_in().get("/api/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"^\| `([A-Z]+ /api/\S+)`", PAGE, re.MULTILINE)) == served
