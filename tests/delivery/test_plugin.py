import pytest

from embryonode.config import load_config
from embryonode.delivery.destinations import open_destination
from embryonode.delivery.outcomes import RefusedError, TransientError
from tests.pipeline.extended import installed_example


def check(file, **changes):
    config = load_config(file)
    settings = config.destinations[0].model_copy(update=changes)
    return open_destination(settings, calling_ae="NODE", plugins=config.plugins).check()


def test_a_check_loads_the_plugin_hands_it_nothing_and_names_a_fault(tmp_path, monkeypatch):
    file = installed_example(tmp_path, monkeypatch)
    assert "loads and offers it" in check(file)
    assert list((tmp_path / "inbox").iterdir()) == []
    with pytest.raises(RefusedError, match="It offers: acme-inbox"):
        check(file, name="acme")


def test_a_check_says_why_the_plugin_does_not_load(tmp_path, monkeypatch):
    fault = ("yield AcmeInbox(settings.inbox)", "raise OSError('no inbox')")
    with pytest.raises(TransientError, match=r"The plugin 'acme'.*no inbox"):
        check(installed_example(tmp_path, monkeypatch, *fault))
