import re
import tomllib

import pytest

from embryonode.config import load_config
from embryonode.errors import EmbryonodeError
from embryonode.ranking.criteria import CRITERIA
from embryonode.ranking.settings import DEFAULT_ORDER, CohortSettings
from tests.requirements import ROOT


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (
            '["blastulation_day"]',
            "cohort.order: 'blastulation_day' is no criterion. Use blastulation-day.",
        ),
        ('["stage", "stage"]', "'stage' is listed twice"),
        ('["pronuclei"]', "at least one criterion that comes from the images"),
        ("[]", "at least one criterion"),
    ],
)
def test_a_mistake_in_the_order_is_named(order, message, tmp_path):
    (tmp_path / "node.toml").write_text(f"[cohort]\norder = {order}")
    with pytest.raises(EmbryonodeError, match=re.escape(message)):
        load_config(tmp_path / "node.toml")


def test_the_manual_lists_the_criteria_in_the_default_order():
    manual = (ROOT / "docs/reference/cohort.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d*) *\| `([a-z-]+)` \|", manual, re.MULTILINE)
    assert [name for _, name in rows] == list(CRITERIA)
    assert tuple(name for number, name in rows if number) == DEFAULT_ORDER
    example = tomllib.loads(re.search(r"```toml(.*?)```", manual, re.DOTALL)[1])
    assert CohortSettings(**example["cohort"]).order != DEFAULT_ORDER
