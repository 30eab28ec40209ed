from types import SimpleNamespace as Stub
from typing import get_args

import pytest

from embryonode.delivery.settings import DestinationSettings
from embryonode.store.reviewed.sent import Issued
from embryonode.web.reviewing import effects

KINDS = [
    kind
    for settings in get_args(get_args(DestinationSettings)[0])
    for kind in get_args(settings.model_fields["kind"].annotation)
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_withdrawal_is_put_in_words_for_every_kind_of_destination(kind, monkeypatch):
    monkeypatch.setattr(effects, "standing", lambda *_: [Issued(1, n, None, "ehr") for n in (1, 2)])
    console = Stub(store=Stub(index=None), config=Stub(destinations=[Stub(name="ehr", kind=kind)]))
    _, told = effects.effects([Stub(id=1, identifier="E1", specimen=None)], console)
    assert "versions 1 and 2 of embryo E1's report" in told
    assert "no longer configured" not in told
