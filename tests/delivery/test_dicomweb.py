import gzip
import json
from datetime import timedelta
from io import BytesIO

import pytest
from pydicom import dcmread

from embryonode.delivery.dicomweb import DicomwebDestination
from embryonode.delivery.outcomes import (
    DeliveryError,
    RefusedError,
    ShutOutError,
    TransientError,
    UnauthenticatedError,
)
from embryonode.delivery.settings import DicomwebSettings
from embryonode.rendering.documents import render
from embryonode.report.dicom.sr_classes import SR_CLASSES
from embryonode.report.dicom.structured_report import encode
from embryonode.store.folder import own
from tests.peers.archives import dripping, scripted_http
from tests.peers.orthanc import running_orthanc
from tests.report.samples import report_of
from tests.report.signatures import withdrawal_of

REPORT = report_of()


def to(url, index=None, **settings):
    known = {"name": "pacs", "kind": "dicomweb", "url": url}
    return DicomwebDestination(DicomwebSettings(**known | settings), index)


def outcome(failure=None):
    item = {"00081155": {"vr": "UI", "Value": [REPORT.uid]}}
    item |= {"00081197": {"vr": "US", "Value": [failure]}} if failure else {}
    return json.dumps({"00081198" if failure else "00081199": {"Value": [item]}}).encode()


def test_orthanc_has_each_object_once_and_byte_for_byte(tmp_path):
    with running_orthanc(tmp_path, dicomweb=True) as orthanc:
        destination, rendered = to(orthanc.dicomweb_url), render(REPORT)
        assert "answers a QIDO-RS search" in destination.check()
        assert orthanc.instances() == []
        for _ in range(2):
            destination.deliver(REPORT)
            destination.attach(REPORT, rendered)
            destination.withdraw(withdrawal_of(REPORT))
        assert len(orthanc.instances()) == 2 + len(rendered)
        assert list(map(orthanc.fetch, orthanc.instances(Modality="SR"))) == [encode(REPORT)]
        with pytest.raises(ShutOutError, match="Check `url`"):
            to(f"{orthanc.dicomweb_url}/wrong").check()


@pytest.mark.parametrize(
    ("status", "body", "error", "cause"),
    [
        (200, outcome(0xA700), TransientError, "reason A700"),
        (202, outcome(0xC000), RefusedError, "reason C000"),
        (409, outcome(0xA900), RefusedError, "reason A900"),
        (409, b"", RefusedError, "HTTP 409"),
        (200, b"<html>Log in</html>", TransientError, "did not confirm"),
        (200, b'{"00081199": {"Value": [7]}}', TransientError, "did not confirm"),
        (401, b"", UnauthenticatedError, "Check the token"),
        (307, b"", ShutOutError, "Redirects are not followed"),
        (502, b"", TransientError, "HTTP 502"),
    ],
)
def test_only_an_answer_that_names_the_object_confirms_it(status, body, error, cause):
    with (
        scripted_http(lambda *_: (status, {"Location": "/web/other"}, body)) as url,
        pytest.raises(DeliveryError, match=cause) as raised,
    ):
        to(url).deliver(REPORT)
    assert raised.type is error


def test_the_token_is_sent_and_a_wish_to_wait_is_passed_on():
    def busy(path, headers, body):
        return 429 if headers["Authorization"] == "Bearer s" else 401, {"Retry-After": "90"}, b""

    with scripted_http(busy) as url, pytest.raises(TransientError) as raised:
        to(url, token="s").deliver(REPORT)
    assert raised.value.retry_after == timedelta(seconds=90)


def test_a_server_that_drips_its_headers_is_cut_off_at_the_deadline():
    with (
        dripping(b"HTTP/1.1 200 OK\r\nX-Slow: ") as port,
        pytest.raises(TransientError, match=r"timed out after 0\.5 s"),
    ):
        to(f"http://127.0.0.1:{port}", timeout_seconds=0.5).deliver(REPORT)


@pytest.mark.parametrize("matches", [[], [{}]])
def test_after_a_lost_answer_the_class_changes_only_if_the_server_lacks_the_report(place, matches):
    sent = []

    def server(path, headers, body):
        if not body:
            return 200, {}, json.dumps(matches).encode()
        part = body.partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]
        sent.append(dcmread(BytesIO(part)).SOPClassUID)
        if len(sent) == 1:
            return 504, {}, b""
        return (200, {}, outcome()) if len(sent) == 4 else (409, {}, outcome(0x0122))

    with own(place) as store, scripted_http(server) as url:
        with pytest.raises(TransientError):
            to(url, store.index).deliver(REPORT)
        if matches:
            with pytest.raises(RefusedError, match="may have this report"):
                to(url, store.index).deliver(REPORT)
        else:
            to(url, store.index).deliver(REPORT)
    first, *fallbacks = SR_CLASSES.values()
    assert sent == [first, first, *([] if matches else fallbacks)]


def test_an_answer_is_never_inflated():
    packed = gzip.compress(outcome())
    with (
        scripted_http(lambda *_: (200, {"Content-Encoding": "gzip"}, packed)) as url,
        pytest.raises(TransientError, match="did not confirm"),
    ):
        to(url).deliver(REPORT)
