"""Images stored per second by STOW-RS, 100 to a request, by the node and by Orthanc.

Run `python -m benchmarks.stow` from the checkout. Rounds alternate between the two.
"""

import statistics
import tempfile
import time
from pathlib import Path

import cv2
import httpx
import psutil

from benchmarks.intake import ROUNDS, cpu_seconds, new_images, summary
from embryonode.config import Config
from embryonode.pipeline.clock import system_clock
from embryonode.simulator import Simulation
from embryonode.store.accounts import Accounts, Role
from embryonode.store.accounts_credentials import Credentials
from embryonode.store.audit import Actor
from embryonode.store.folder import own
from embryonode.store.overview import overview
from embryonode.web.server import running_console
from tests.peers.archives import multipart_of
from tests.peers.orthanc import running_orthanc

IMAGES = 500
PER_REQUEST = 100


def post(http: httpx.Client, url: str, files: list[Path]) -> tuple[float, float]:
    """Images a second, and the receiver's milliseconds of CPU for each."""
    batches = (files[start : start + PER_REQUEST] for start in range(0, len(files), PER_REQUEST))
    requests = [multipart_of(*map(Path.read_bytes, each), boundary="0f3c" * 9) for each in batches]
    servers = psutil.Process().children(recursive=True)
    began, used = time.perf_counter(), cpu_seconds(servers)
    for content_type, body in requests:
        answer = http.post(f"{url}/studies", content=body, headers={"Content-Type": content_type})
        assert len(answer.json()["00081199"]["Value"]) == PER_REQUEST
    seconds = time.perf_counter() - began
    return len(files) / seconds, 1000 * (cpu_seconds(servers) - used) / len(files)


def main(folder: Path) -> None:
    (export := folder / "export").mkdir()
    picture = cv2.imencode(".jpg", Simulation(1).stack(44)[3], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    for run in range(1, IMAGES + 1):
        (export / f"WELL1_RUN{run}.jpg").write_bytes(picture.tobytes())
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
        node, ours, theirs = f"{console.address()}/dicomweb", [], []
        for _ in range(ROUNDS):
            files = new_images(export, folder / "dicom")
            ours.append(post(http, node, files))
            theirs.append(post(http, orthanc.dicomweb_url, files))
        assert overview(config.place).instances == ROUNDS * IMAGES
    ratio = statistics.median(a[0] / b[0] for a, b in zip(ours, theirs, strict=True))
    print(f"Node {summary(ours)}; Orthanc {summary(theirs)}; {ratio:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
