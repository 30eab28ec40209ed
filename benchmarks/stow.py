"""Images stored per second by STOW-RS, 100 to a request, by the node and by Orthanc."""

import os
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

from benchmarks.intake import new_images
from embryonode.config import Config
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import own
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.people.credentials import Credentials
from embryonode.web.server import running_console
from tests.peers.archives import multipart_of
from tests.peers.orthanc import running_orthanc

IMAGES = 1000
PER_REQUEST = 100


def _post(http: httpx.Client, url: str, files: list[Path]) -> float:
    batches = (files[start : start + PER_REQUEST] for start in range(0, len(files), PER_REQUEST))
    requests = [multipart_of(*map(Path.read_bytes, each), boundary="0f3c" * 9) for each in batches]
    os.sync()
    began = time.perf_counter()
    for content_type, body in requests:
        answer = http.post(f"{url}/studies", content=body, headers={"Content-Type": content_type})
        assert len(answer.json()["00081199"]["Value"]) == PER_REQUEST
    return len(files) / (time.perf_counter() - began)


@contextmanager
def receivers(folder: Path, export: Path):
    """For the node and for Orthanc, a function that sends new images and gives their rate."""
    config, by = Config(data_dir=folder / "var", web={"port": 0}), Actor("a test", system_clock())
    with (
        own(config.place) as store,
        running_console(config) as console,
        running_orthanc(folder / "orthanc", dicomweb=True) as orthanc,
        httpx.Client(trust_env=False, timeout=120) as http,
    ):
        account = Accounts(store.index).add("pacs", "", [Role.SENDER], by)
        token = Credentials(store.index).issue_token(account, "benchmark", 1, by)
        http.headers["Authorization"] = f"Bearer {token}"

        def post(url):
            return _post(http, url, new_images(export, folder / "dicom", IMAGES))

        yield partial(post, f"{console.address()}/dicomweb"), partial(post, orthanc.dicomweb_url)
