from io import BytesIO

import pytest
import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, dcmread

from embryonode.store.people.credentials import Kind
from embryonode.store.running.overview import overview
from tests.peers.archives import multipart_of
from tests.peers.orthanc import running_orthanc
from tests.pipeline.images import encoded, image


@pytest.fixture
def pacs(log_in):
    return log_in("sender", name="pacs", token=True)


def post(client, *parts, path="", headers=(), **request):
    content_type, body = multipart_of(*(encoded(p) if isinstance(p, Dataset) else p for p in parts))
    headers = {"Content-Type": content_type, **dict(headers)}
    return client.post(f"/dicomweb/studies{path}", content=body, headers=headers, **request)


def stored(stages):
    return overview(stages.config.place).instances


def configure(app, stages, table, **values):
    changed = getattr(stages.config, table).model_copy(update=values)
    object.__setattr__(
        app.state.console, "config", stages.config.model_copy(update={table: changed})
    )


def test_orthanc_stores_with_a_token_as_its_password(stages, address, admit, tmp_path):
    token = admit("sender", name="pacs", kind=Kind.TOKEN)[1]
    server = {"Url": f"{address}/dicomweb/", "Username": "pacs", "Password": token}
    with running_orthanc(
        tmp_path / "o", dicomweb=True, DicomWeb={"Servers": {"node": server}}
    ) as o:
        for hours in range(30, 42):
            o.http.post("/instances", content=encoded(image(hours=hours))).raise_for_status()
        resources = {"Resources": o.instances()}
        o.http.post("/dicom-web/servers/node/stow", json=resources).raise_for_status()
    found = stages.run()
    assert (found.instances, found.reports) == (12, 1)


@pytest.mark.parametrize("accept", ["*/*", "application/dicom+xml"])
def test_dicomweb_client_reads_the_answer(stages, address, admit, accept):
    token, sent = admit("sender", kind=Kind.TOKEN)[1], [image(hours=30), image(hours=31)]
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {token}", "Accept": accept}
        client = DICOMwebClient(f"{address}/dicomweb", session, headers=headers, chunk_size=999)
        for study in (None, sent[0].StudyInstanceUID):
            answer = client.store_instances([dcmread(BytesIO(encoded(e))) for e in sent], study)
            named = [each.ReferencedSOPInstanceUID for each in answer.ReferencedSOPSequence]
            assert named == [each.SOPInstanceUID for each in sent]
    assert stored(stages) == 2


def test_each_object_has_its_own_outcome(stages, pacs):
    good, other, cut = image(hours=30), image(StudyInstanceUID="2.25.9"), image(hours=31)
    path = f"/{good.StudyInstanceUID}"
    response = post(pacs, good, other, encoded(cut)[:-20], b"junk", path=path)
    answer = Dataset.from_json(response.json())
    assert (response.status_code, stored(stages)) == (202, 1)
    assert {
        each.ReferencedSOPInstanceUID: each.FailureReason for each in answer.FailedSOPSequence
    } == {
        other.SOPInstanceUID: 0xC000,
        cut.SOPInstanceUID: 0xC000,
    }
    assert len(answer.OtherFailuresSequence) == len(answer.ReferencedSOPSequence) == 1
    assert post(pacs, other, path=path).status_code == 409


def test_a_full_disk_asks_for_a_later_try(app, stages, pacs):
    configure(app, stages, "storage", min_free_megabytes=1 << 40)
    response = post(pacs, image())
    [failure] = Dataset.from_json(response.json()).FailedSOPSequence
    assert (response.status_code, failure.FailureReason, stored(stages)) == (503, 0xA700, 0)
    assert response.headers["Retry-After"] == "60"
    assert "nearly full" in post(pacs, bytes(9 << 20)).json()["detail"]


def test_a_large_object_is_taken_through_a_file(stages, pacs):
    assert (
        post(pacs, image(hours=30), image(hours=31, ICCProfile=bytes(9 << 20))).status_code == 200
    )
    assert (stored(stages), list(stages.store.files.incoming.iterdir())) == (2, [])


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"headers": {"Content-Type": "application/dicom"}}, 415),
        ({"headers": {"Content-Type": "multipart/related; type=image/jpeg; boundary=b"}}, 415),
        ({"headers": {"Content-Type": "multipart/related"}}, 400),
        ({"headers": {"Content-Type": "multipart/related; boundary=other"}}, 400),
        ({"headers": {"Accept": "text/html, application/dicom+json;q=0"}}, 406),
        ({"path": "/not-a-uid"}, 400),
    ],
)
def test_a_request_that_cannot_be_right_stores_nothing(stages, pacs, request_, status):
    response = post(pacs, image(), **request_)
    assert (response.status_code, stored(stages)) == (status, 0)
    assert response.json()["detail"].endswith(".")


def test_an_object_over_the_limit_is_refused(app, stages, pacs):
    configure(app, stages, "dicom", max_object_megabytes=1)
    assert post(pacs, bytes(2 << 20)).status_code == 413


def test_only_a_senders_or_an_embryologists_token_may_store(stages, stranger, log_in):
    refused = post(stranger, image())
    assert (refused.status_code, refused.headers["WWW-Authenticate"][:5]) == (401, "Basic")
    assert post(stranger, image(), auth=("pacs", "en_guess")).status_code == 401
    assert post(stranger, image(), headers={"Authorization": "Basic ?a"}).status_code == 401
    assert post(log_in("embryologist"), image()).status_code == 401
    assert post(log_in("viewer", token=True), image()).status_code == 403
    assert stored(stages) == 0
    assert post(log_in("embryologist", token=True), image()).status_code == 200


def test_a_sender_can_do_nothing_else(pacs, log_in):
    for path, methods in log_in().get("/api/openapi.json").json()["paths"].items():
        for method in methods:
            assert pacs.request(method, path).status_code == 403, path
    assert log_in("sender").get("/").status_code == 403
