import socket
import threading

import pytest
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.sop_class import Verification

from embryonode.config import Config
from embryonode.doctor import credentials, machine, peers
from embryonode.doctor.checks import Check, run_together
from embryonode.store.folder import join
from embryonode.store.roles import Role
from tests.peers.certificates import Authority


@pytest.fixture
def examine(tmp_path):
    """Each subject's finding as one line."""

    def examine(roles=tuple(Role), **settings):
        usual = {"data_dir": tmp_path / "var", "time_zone": "Asia/Tokyo"}
        usual |= {"dicom": {"port": 0}, "web": {"port": 0}, "storage": {"min_free_megabytes": 1}}
        config = Config(**usual | settings)
        checks = [*machine.checks(config, roles), *credentials.checks(config)]
        found = run_together([*checks, *peers.checks(config, roles)], 60)
        assert all(bool(each.remedy) == (each.state != "ok") for each in found)
        return {each.subject: f"{each.state}: {each.detail} {each.remedy}" for each in found}

    return examine


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


def unsound(found):
    return {subject for subject, line in found.items() if not line.startswith("ok")}


def test_a_fresh_installation_is_sound_and_nothing_is_created(examine, tmp_path):
    assert unsound(examine()) == set()
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_a_fault_unless_the_node_is_running(examine, place):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = {"dicom": {"port": taken.getsockname()[1]}, "database_url": place.database_url}
        assert "already in use. Stop what has that port" in examine(**settings)["dicom.port"]
        with join(place, list(Role)):
            found = examine(**settings)
            assert unsound(found) == set()
            assert "Running nodes: 1" in found["database"]
            assert "is `dicom.port` too" in examine(**settings, web=settings["dicom"])["web.port"]


def test_each_fault_of_the_machine_is_named_with_its_remedy(examine, tmp_path):
    (tmp_path / "var").mkdir()
    (tmp_path / "var").chmod(0o755)
    (tmp_path / "var/index.sqlite").write_text("Not a database, and open to all.")
    (tmp_path / "var/index.sqlite").chmod(0o644)
    (tmp_path / "broken.toml").write_text("[")
    watch = [{"name": "scope", "path": tmp_path / "unmounted"}]
    found = examine(storage={"min_free_megabytes": 1 << 40}, profiles_dir=tmp_path, watch=watch)
    expected = {
        "data folder": "chmod -R go=",
        "disk": "so images are refused. Make room",
        "database": "not a database",
        "profiles": "broken.toml is not TOML",
        "watched folder scope": "No such file or directory. Mount the share",
    }
    assert unsound(found) == set(expected)
    assert [subject for subject, text in expected.items() if text not in found[subject]] == []


def test_a_database_that_is_down_is_a_fault_that_shows_no_password(examine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://node:hunter2@127.0.0.1:{closed.getsockname()[1]}/embryos"
        found = examine(database_url=url)
    assert "Check that PostgreSQL is running" in found["database"]
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"days": 90, "hosts": ["*.clinic.example"]}, "ok: For *.clinic.example, with its key"),
        ({"days": 10, "hosts": ["embryos.clinic.example"]}, "warning: "),
        ({"days": -1}, "expired on"),
        ({"days": 90, "hosts": ["*.example"]}, "and not for embryos.clinic.example"),
    ],
)
def test_a_certificate_must_be_current_and_name_the_console(examine, authority, options, expected):
    certificate, key = authority.issue("console", **options)
    web = {"url": "https://embryos.clinic.example", "tls_certificate": certificate, "tls_key": key}
    assert expected in examine(web=web | {"port": 0})["web.tls_certificate"]


def test_a_key_must_match_and_a_secret_must_be_there_and_private(authority, tmp_path):
    certificate, other_key = authority.issue("node").certificate, authority.issue("other").key
    for name, text, mode in (("open", "hunter2", 0o644), ("empty", "\n", 0o600)):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(mode)
    server = {"kind": "dicomweb", "url": "https://127.0.0.1"}
    files = {"tls_certificate": certificate, "tls_key": other_key, "tls_ca_file": other_key}
    config = Config(
        database_url_file=tmp_path / "absent",
        destinations=[{"name": "a", **server, **files, "token_file": tmp_path / "open"}],
        sources=[{"name": "b", **server, "user": "node", "password_file": tmp_path / "empty"}],
    )
    found = run_together([*credentials.checks(config)], 60)
    faults = {each.subject: each.detail for each in found if each.state == "fault"}
    expected = {
        "database_url_file": "Cannot read the secret",
        "destinations.a.tls_certificate": "key values mismatch",
        "destinations.a.tls_ca_file": "holds no PEM certificate",
        "destinations.a.token_file": "Every user has access",
        "sources.b.password_file": "is empty",
    }
    assert set(faults) == set(expected)
    assert [key for key, text in expected.items() if text not in faults[key]] == []
    assert "hunter2" not in str(found)


def test_a_pacs_is_reached_and_sent_nothing_and_a_wrong_title_is_explained(examine):
    stored, pacs = [], AE("PACS")
    pacs.supported_contexts, pacs.require_called_aet = AllStoragePresentationContexts, True
    pacs.add_supported_context(Verification)
    handlers = [(evt.EVT_C_STORE, stored.append)]
    server = pacs.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    peer = {"kind": "dicom", "host": "127.0.0.1", "port": server.server_address[1]}
    try:
        found = examine(
            destinations=[
                {"name": "pacs", "ae_title": "PACS", **peer},
                {"name": "typo", "ae_title": "PAX", **peer},
            ],
            sources=[{"name": "archive", "ae_title": "PAX", **peer}],
        )
    finally:
        server.shutdown()
    assert (unsound(found), stored) == ({"destination typo", "source archive"}, [])
    assert "rejected" in found["source archive"]
    assert "Register the AE title EMBRYONODE" in found["destination typo"]


def test_only_a_worker_needs_a_way_to_the_destinations(examine):
    export = [{"name": "export", "kind": "folder", "path": "/dev/null/out"}]
    assert unsound(examine([Role.WORKER], destinations=export)) == {"destination export"}
    assert unsound(examine([Role.INTAKE, Role.WEB], destinations=export)) == set()


def test_a_check_that_stalls_is_a_fault_and_holds_up_no_other():
    never = threading.Event()
    checks = [Check("stalled", never.wait, "Restart it."), Check("sound", lambda: "Fine.", "")]
    stalled, sound = run_together(checks, 0.3)
    never.set()
    assert (stalled.state, stalled.remedy, sound.state) == ("fault", "Restart it.", "ok")
