import re
import socket
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from embryonode.store.people.audit import Actor, AuditTrail
from embryonode.store.received.watched import Watched
from embryonode.web.admin.cards import as_html, card_in
from embryonode.web.app import create_app
from tests.analysis.isolation.vendors import install, vendor
from tests.peers.browser import TABLET
from tests.pipeline.images import image

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def admin(log_in):
    return log_in("administrator")


@pytest.fixture
def stuck(stages):
    """Embryo 1 is held, 2 cannot be delivered, 3 lost a plugin, and one object is quarantined."""
    stages.out.write_text("A file where the folder should be.")
    stages.receive(
        image(HOSTILE), image(HOSTILE, 45, PatientID="OTHER"), image("E2"), image("half")
    )
    stages.receive(
        image(
            "x", ManufacturerModelName="?", Modality="US", SOPClassUID="1.2.840.10008.5.1.4.1.1.6.1"
        )
    )
    for _ in range(12):
        stages.run()
        stages.clock.advance(minutes=1)
    return stages.run()


def test_all_that_is_stuck_is_shown_with_its_reason(stuck, admin):
    page = admin.get("/admin").text
    for problems in (stuck.embryo_problems, stuck.delivery_problems, stuck.object_problems):
        assert escape(problems[0].reason) in page
    assert (HOSTILE in page, escape(HOSTILE) in page) == (False, True)
    assert admin.get("/api/status").json()["quarantined"] == 1
    assert "out of memory" in admin.get("/admin/plugins").text


def test_a_retry_delivers_only_what_it_names(stuck, stages, admin, trail):
    stages.out.unlink()
    page = admin.post("/admin/retry", data={"embryo": 2, "destination": "export"})
    assert "To be tried again now: 1." in page.text
    stages.run()
    assert len(stages.sent()) == 1
    assert [(e.embryo, e.detail) for e in trail(action="retried")] == [
        (2, "deliveries 1 to export")
    ]
    assert admin.post("/api/retry", json={"destination": "pax"}).status_code == 422


def test_only_a_held_embryos_images_can_be_set_aside(stuck, stages, admin, trail):
    assert admin.post("/admin/embryos/2/discard").status_code == 422
    assert "Images set aside: 2." in admin.post("/admin/embryos/1/discard").text
    assert [entry.embryo for entry in trail(action="discarded")] == [1]
    assert admin.post(f"/admin/embryos/{2**70}/discard").status_code == 404


def test_an_administrator_adds_a_user_and_makes_and_revokes_a_token(admin, stranger):
    form = {"name": "lims", "roles": ["embryologist"]}
    assert "needs a full name" in admin.post("/admin/users", data=form).text
    assert "needs a role" in admin.post("/admin/users", data={"name": "lims"}).text
    admin.post("/admin/users", data=form | {"full_name": "Lim Soo"})
    assert stranger.post("/login", data={"name": "lims", "password": ""}).status_code == 401
    made = admin.post("/admin/users/2/tokens", data={"label": "Export", "days": 7}).text
    stranger.headers["Authorization"] = f"Bearer {re.search(r'en_[A-Za-z0-9_-]{43}', made)[0]}"
    assert stranger.get("/api/me").json()["full_name"] == "Lim Soo"
    page = admin.get("/admin/users/2").text
    assert not re.search(r"en_[\w-]{43}", page)
    admin.post("/admin/users/2/revoke", data={"token": re.search(r"token (\d+)<", page)[1]})
    assert stranger.get("/api/me").status_code == 401


def test_an_administrator_cannot_shut_themself_out(admin):
    for path, form in {"": {"roles": "viewer"}, "/disabled": {"disabled": "true"}}.items():
        assert "another administrator" in admin.post(f"/admin/users/1{path}", data=form).text
    assert admin.get("/admin").status_code == 200


def test_the_trail_is_filtered_by_the_laboratorys_days_and_read_in_pages(admin, stages):
    trail = AuditTrail(stages.store.index)
    for hour in (14, 15):  # Either side of midnight in Tokyo.
        trail.add(
            Actor("the node", datetime(2025, 5, 1, hour, tzinfo=UTC)).did("sent", embryo=hour)
        )
    for _ in range(101):
        trail.add(Actor("erin", stages.clock()).did("signed", cohort=3))

    def found(**which):
        return admin.get("/api/audit", params=which).json()

    assert [each["embryo"] for each in found(action="sent", since="2025-05-02", actor="")] == [15]
    assert [each["embryo"] for each in found(until="2025-05-01", embryo="")] == [14]
    first = found(actor=" Erin", cohort=3)
    assert (len(first), len(found(actor="erin", before=first[-1]["number"]))) == (100, 1)
    assert f"before={first[-1]['number']}" in admin.get("/admin/audit?actor=erin").text
    assert admin.get("/admin/audit?until=9999-12-31").status_code == 422


PIECES = [HOSTILE, "[a](javascript:b)", "![a](//b)", "<http://a>", "|a|\n|-:|\n", '```x"y\n', "\n"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_a_card_is_only_ever_text_and_tables(markdown):
    allowed = r"/?(p|em|strong|s|code|pre|[uo]l|li|h[2-6r]|br|blockquote|t(able|head|body|[rhd]))"
    for tag in re.findall("<([^>]*)>", as_html(markdown)):
        assert re.fullmatch(rf'{allowed}( (class="language-[^"]*"|start="\d+"))?', tag)


def test_a_card_that_is_a_link_is_not_followed(tmp_path):
    (tmp_path / "secret").write_text("private")
    (tmp_path / "card.md").symlink_to(tmp_path / "secret")
    assert card_in(tmp_path) is None


class TestWithVendors:
    @pytest.fixture
    def app(self, stages, tmp_path, monkeypatch):
        monkeypatch.syspath_prepend(tmp_path)
        install(tmp_path, "acme", vendor(provides=("t3", "gardner")))
        install(tmp_path, "broken", f"raise ValueError({HOSTILE!r})")
        install(tmp_path, "unasked", "raise SystemExit")
        tables = {"plugins": {"acme": {"shadow": True}, "broken": {}}}
        config = type(stages.config)(**dict(stages.config) | tables)
        return create_app(config, stages.store, stages.clock)

    def test_every_page_is_accessible_and_shows_hostile_text_as_text(self, stuck, browse):
        page = browse("administrator", full_name="<script>alert(1)</script>")
        page.set_default_timeout(180_000)
        page.goto("/admin")
        page.audit("queues")
        page.click("text=Plugins and models")
        assert HOSTILE in page.inner_text("tr:has(th:text-is('broken'))")
        assert "Shadow" in page.inner_text("tr:has(th:text-is('acme'))")
        assert "Off" in page.inner_text("tr:has(th:text-is('unasked'))")
        page.audit("plugins")
        page.click("[aria-label='Model card of quality']")
        assert page.inner_text("article h2").startswith("Model card: quality")
        page.audit("card")
        page.click("text=Users")
        page.audit("users")
        page.click("tbody a")
        page.fill("#label", HOSTILE)
        page.click("text=Make a token")
        page.wait_for_selector("#secret")
        page.audit("user")
        page.set_viewport_size(TABLET)
        page.click("nav >> text=Audit trail")
        assert HOSTILE in page.inner_text("tbody")
        page.audit("trail")


def test_a_failing_destination_a_full_disk_and_the_nodes_are_shown(
    stuck, stages, browse, monkeypatch
):
    stages.receive(image("E4"))
    stages.run()
    stages.receive(image("E5"))
    stages.clock.advance(minutes=7)
    Watched(stages.store.index).tell("scope", {HOSTILE: "It has no spreadsheet."}, stages.clock())
    nearly_full = SimpleNamespace(total=500 << 30, free=1 << 20)
    monkeypatch.setattr(
        "embryonode.store.running.backlog.shutil.disk_usage", lambda folder: nearly_full
    )
    page = browse("administrator")
    page.goto("/admin")
    notices = page.locator(".notice.problem").all_inner_texts()
    assert "so images are refused" in notices[-2]
    assert notices[-1].startswith("Deliveries to export are failing. ")
    assert "the oldest for 7 min" in page.get_by_role("row", name="Analyses").inner_text()
    assert "Failing" in page.get_by_role("region", name="Destinations with").inner_text()
    assert socket.gethostname() in page.get_by_role("region", name="Running nodes").inner_text()
    assert HOSTILE in page.get_by_role("region", name="Watched folders").inner_text()
    page.audit("queues-in-trouble")
