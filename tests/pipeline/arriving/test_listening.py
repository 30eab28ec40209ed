import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from pydicom import config as pydicom_config
from pydicom import dcmread, uid
from pynetdicom import AE

from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.imaging.dicom import frames as dicom_frames
from embryonode.pipeline.arriving.listening import listening
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from embryonode.store.running.overview import overview
from tests.intake.listener.calling import call
from tests.intake.objects import image
from tests.intake.wire import ACCEPTED, REJECTED, Wire, c_store, is_closed, request
from tests.peers.certificates import Authority
from tests.peers.waiting import wait_for
from tests.requirements import require


def configured(folder, **dicom):
    keys = {"ae_title": "NODE", "port": 0, "processes": 0, **dicom}
    room = {"min_free_megabytes": 0}
    return Config.model_validate({"data_dir": folder / "var", "dicom": keys, "storage": room})


@contextmanager
def running(config, ready=None):
    with own(config.place) as store, listening(config, store, system_clock, ready) as port:
        yield port


def holders(port, status):
    """This test's processes that hold a socket on the port."""
    return {
        child.pid
        for child in psutil.Process().children()
        for each in child.net_connections("tcp")
        if (each.laddr.port, each.status) == (port, status)
    }


def admitted(port):
    wire = Wire(port)
    if wire.ask(request()) == ACCEPTED:
        return wire
    wire.close()
    return None


def test_processes_share_one_limit_outlive_a_death_and_drain(tmp_path):
    config, ready = configured(tmp_path, processes=2, max_associations=2), Event()
    incoming = config.data_dir / "incoming"
    *begun, last = c_store(image(pixels=np.zeros((2500, 2500), np.uint8)))
    with ExitStack() as node, ThreadPoolExecutor() as pool:
        port = node.enter_context(running(config, ready))
        assert ready.is_set()

        first = Wire(port).associate()
        [doomed] = holders(port, "ESTABLISHED")

        def at_the_other_process():
            if (wire := admitted(port)) and len(holders(port, "ESTABLISHED")) < 2:
                return wire.close()
            return wire

        second = wait_for(at_the_other_process, "the second process", 90)
        with Wire(port) as third:
            assert third.ask(request()) == REJECTED

        first.sendall(b"".join(begun))
        wait_for(lambda: any(incoming.iterdir()), "the file")
        os.kill(doomed, signal.SIGKILL)
        assert first.ask() is None
        first.close()
        wait_for(lambda: not any(incoming.iterdir()), "its file to go")
        with wait_for(at_the_other_process, "its successor", 90) as resend:
            assert resend.status(*c_store(image())) == 0

        second.sendall(b"".join(begun))
        wait_for(lambda: any(incoming.iterdir()), "the file")
        listeners = holders(port, "LISTEN")
        for pid in listeners:  # As systemd signals them all.
            os.kill(pid, signal.SIGTERM)
        stopping = pool.submit(node.close)
        wait_for(lambda: is_closed(port), "the port to close")
        assert not ready.is_set()
        with second:
            assert second.status(last) == 0
        stopping.result(60)
    assert not any(map(psutil.pid_exists, listeners))
    assert overview(config.place).instances == 2


def test_a_process_that_cannot_start_stops_the_node_with_the_cause(tmp_path, monkeypatch):
    (profiles := tmp_path / "profiles").mkdir()
    (profiles / "broken.toml").write_text("[")
    config = configured(tmp_path, processes=1).model_copy(update={"profiles_dir": profiles})
    monkeypatch.setattr("embryonode.pipeline.arriving.listening.load_profiles", lambda folder: None)
    with pytest.raises(EmbryonodeError, match=r"cannot start.*broken\.toml"), running(config):
        pass


def test_a_syntax_whose_decoder_is_broken_is_not_offered(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_frames, "decode_jpeg", None)
    ae = AE()
    for syntax in (uid.JPEGBaseline8Bit, uid.JPEG2000Lossless):
        ae.add_requested_context(uid.VLMicroscopicImageStorage, [syntax, uid.RLELossless])
    with running(configured(tmp_path)) as port:
        association = ae.associate("127.0.0.1", port, ae_title="NODE")
        agreed = [each.transfer_syntax[0] for each in association.accepted_contexts]
        association.release()
    assert agreed == [uid.RLELossless, uid.JPEG2000Lossless]


def test_the_tls_keys_require_a_certificate_of_senders(tmp_path):
    authority = Authority(tmp_path)
    certificate, key = authority.issue("pacs")
    with running(configured(tmp_path, **authority.keys_for("node"))) as port:
        node, trust = SimpleNamespace(port=port), ("+cf", authority.file)
        call("echoscu", node, "+tls", key, certificate, "-pw", *trust)
        assert call("echoscu", node, "+tla", *trust, check=False).returncode


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
@pytest.mark.parametrize("side", [50, 2500])
def test_a_path_in_a_uid_names_no_file(side, tmp_path, monkeypatch):
    monkeypatch.setattr(pydicom_config.settings, "writing_validation_mode", pydicom_config.WARN)
    config = configured(tmp_path / "deep/down")
    sent = image(pixels=np.zeros((side, side), np.uint8), SOPInstanceUID="../../../escaped")
    with running(config) as port, Wire(port).associate() as wire:
        wire.status(*c_store(sent))
    [kept] = tmp_path.rglob("*.dcm")
    assert kept.is_relative_to(config.data_dir / "objects")
    assert dcmread(kept).SOPInstanceUID == sent.SOPInstanceUID
    assert not list(tmp_path.rglob("*escaped*"))


def test_a_process_that_hangs_is_replaced(tmp_path, monkeypatch):
    with running(configured(tmp_path, processes=1)) as port, Wire(port).associate() as stuck:
        [frozen] = holders(port, "ESTABLISHED")
        monkeypatch.setattr("embryonode.intake.listener.processes.MISSED_PULSES", 2)
        os.kill(frozen, signal.SIGSTOP)
        assert stuck.ask() is None
        monkeypatch.undo()
        with Wire(port).associate() as wire:
            assert wire.status(*c_store(image())) == 0
        assert not psutil.pid_exists(frozen)


@pytest.mark.parametrize(("network", "is_admitted"), [("::1", True), ("127.0.0.0/8", False)])
def test_a_sender_on_ipv6_is_known_by_its_address(network, is_admitted, tmp_path):
    require(socket.has_dualstack_ipv6() and "::1" in str(psutil.net_if_addrs()), "no IPv6")
    senders = [{"ae_title": "PACS", "addresses": [network]}]
    ae = AE("PACS")
    ae.add_requested_context(uid.VLMicroscopicImageStorage, uid.ExplicitVRLittleEndian)
    with running(configured(tmp_path, host="::1", allowed_senders=senders)) as port:
        association = ae.associate("::1", port, ae_title="NODE")
        assert association.is_rejected != is_admitted
        if is_admitted:
            assert association.send_c_store(image()).Status == 0
            association.release()
