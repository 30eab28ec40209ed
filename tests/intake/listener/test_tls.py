import ssl

import numpy as np
import pytest

from embryonode.intake.listener import Limits
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import server_context
from tests.intake.listener.calling import call
from tests.intake.objects import image, saved
from tests.intake.wire import Wire
from tests.peers.certificates import Authority
from tests.peers.orthanc import running_orthanc, tls_settings
from tests.peers.waiting import wait_for


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def tls(authority):
    return server_context(Certificates(**authority.keys_for("node")))


@pytest.fixture(scope="module")
def pacs(authority):
    return authority.issue("pacs")


def showing(issued, authority):
    return "+tls", issued.key, issued.certificate, "-pw", "+cf", authority.file


def test_storescu_sends_with_a_certificate(listen, tls, authority, pacs, tmp_path):
    listener, sent = listen(tls=tls), [image(), image(pixels=np.eye(1500, dtype=np.uint8))]
    files = [saved(each, tmp_path / each.SOPInstanceUID) for each in sent]
    call("storescu", listener, *showing(pacs, authority), *files)
    assert [got for got, _ in listener.received] == sent


def test_orthanc_sends_with_a_certificate(listen, tls, authority, pacs, tmp_path):
    listener, sent = listen(tls=tls), image()
    with running_orthanc(tmp_path, **tls_settings(authority.file, *pacs)) as orthanc:
        orthanc.add_modality("NODE", listener.port, UseDicomTls=True)
        orthanc.upload(saved(sent, tmp_path / "image"))
        orthanc.forward("NODE", orthanc.instances())
    assert listener.received == [(sent, "ORTHANC")]


@pytest.mark.parametrize(
    ("caller", "detail"),
    [
        ("plain", "wrong version number"),
        ("anonymous", "did not return a certificate"),
        ("expired", "expired"),
        ("stranger", "issuer"),
    ],
)
def test_a_caller_without_a_good_certificate_is_rejected_and_the_log_says_why(
    caller, detail, listen, tls, authority, logged, tmp_path
):
    options = {
        "plain": lambda: (),
        "anonymous": lambda: ("+tla", "+cf", authority.file),
        "expired": lambda: showing(authority.issue("old", days=-1), authority),
        "stranger": lambda: showing(Authority(tmp_path, "other").issue("pacs"), authority),
    }
    assert call("echoscu", listen(tls=tls), *options[caller](), check=False).returncode
    assert wait_for(lambda: logged("association rejected"), "the line") == ["tls"]
    assert detail in logged("association rejected", "detail")[0]


def test_a_stalled_handshake_holds_up_nobody(listen, tls, authority, pacs):
    listener, hello = listen(tls=tls, limits=Limits(associations=1)), ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, False, "localhost")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    with Wire(listener.port), Wire(listener.port) as stalled:
        stalled.sendall(hello.read(50))
        call("echoscu", listener, *showing(pacs, authority))
        stalled.sendall(hello.read())
        assert stalled.recv(1) == b"\x16"  # It is still waited for: a handshake record.
