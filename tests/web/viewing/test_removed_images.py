from datetime import timedelta

import pytest

from embryonode.domain.review import Changes
from embryonode.pipeline.desk import Desk
from embryonode.store.audit import Actor
from embryonode.store.keeping import retention
from tests.pipeline.images import image
from tests.pipeline.laboratory import ADA


@pytest.fixture
def pruned(stages):
    """Embryo 1 is signed, and embryo 2 is not."""
    stages.receive(*(image(name, hours) for name in ("E1", "E2") for hours in (20, 30, 44)))
    stages.assess()
    desk = Desk(stages.config, stages.store, stages.clock, stages.assessing.composer)
    desk.sign(1, ADA, desk.case(1).token, Changes())
    stages.clock.advance(days=1)
    for step in (stages.summarise, stages.supplement, stages.run, stages.run, stages.run):
        step()
    by = Actor("the node", stages.clock() + timedelta(days=31))
    assert retention.prune(stages.store, retention.Policy(images_days=30), by).images == 5


def test_the_pages_say_that_images_were_removed_and_show_what_is_left(pruned, log_in, browse):
    client, page = log_in(), browse()
    [frame] = client.get("/api/embryos/1/recording").json()["frames"]
    assert client.get(f"/api/embryos/1/images/{frame['key']}/0").status_code == 200
    assert "have been removed" in client.get("/api/embryos/2/recording").json()["obstacle"]
    for path in ("/embryos/1", "/embryos/2", "/cohorts/1"):
        page.goto(path, wait_until="networkidle")
        page.get_by_text("have been removed").first.wait_for()
        page.audit(f"removed{path.replace('/', '-')}")
