import pytest

from embryonode.store.keeping import erasure
from tests.store.keeping.clinic import ALMA, Clinic


@pytest.fixture
def pruned(stages, tmp_path):
    """Embryo 1 is signed, and embryo 2 is not."""
    clinic = Clinic(tmp_path, stages.store)
    for name in ("E1", "E2"):
        clinic.photograph(name, 20, 21, 30)
    clinic.run()
    clinic.sign(1)
    clinic.run()
    clinic.wait(31)
    assert clinic.prune().images == 5


def test_the_pages_say_that_images_were_removed_and_show_what_is_left(pruned, log_in, browse):
    client, page = log_in(), browse()
    [frame] = client.get("/api/embryos/1/recording").json()["frames"]
    assert client.get(f"/api/embryos/1/images/{frame['key']}/0").status_code == 200
    assert "have been removed" in client.get("/api/embryos/2/recording").json()["obstacle"]
    assert client.get("/api/cohorts/1/export.pdf").content.startswith(b"%PDF")
    for path in ("/embryos/1", "/embryos/2", "/cohorts/1"):
        page.goto(path, wait_until="networkidle")
        page.get_by_text("have been removed").first.wait_for()
        page.audit(f"removed{path.replace('/', '-')}")


def test_an_erased_embryos_image_is_not_served_from_memory(stages, log_in, tmp_path):
    clinic, client = Clinic(tmp_path, stages.store), log_in()
    clinic.photograph("E1", 44)
    clinic.run()
    [frame] = client.get("/api/embryos/1/recording").json()["frames"]
    address = f"/api/embryos/1/images/{frame['key']}/fused"
    assert client.get(address).status_code == 200
    erasure.erase(clinic.store, erasure.plan(clinic.store, ALMA.id, None), clinic.by)
    assert client.get(address).status_code == 404
