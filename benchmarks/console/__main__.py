"""How fast the console's pages come with 10,000 embryos stored, and how fast Chromium scrubs.

Run `python -m benchmarks.console [FOLDER] [--embryos N]` from the checkout. The store takes about
1 GB. One that is built in FOLDER is kept, and used again.
"""

import argparse
import logging
import random
import tempfile
import time
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.console.store import CYCLE, NAMES, RECORDINGS, TIME_POINTS, fill
from embryonode import logs
from embryonode.config import Config
from embryonode.pipeline.clock import system_clock
from embryonode.store.folder import Store, own
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.web.access.gate import cookie_name
from embryonode.web.server import running_console
from tests.peers import browser

REQUESTS = 40
SCRUBBED = 120
# Moves the slider as a hand would, one stop further as soon as every image has been painted.
SCRUB = """async (count) => {
  const slider = document.getElementById("scrub");
  const captions = [...document.querySelectorAll(".film [data-hour]")];
  let wake;
  const changes = new MutationObserver(() => wake?.());
  for (const each of captions) changes.observe(each, { childList: true });
  const start = performance.now();
  for (let step = 0; step < count; step++) {
    slider.stepDown();
    slider.dispatchEvent(new Event("input"));
    while (captions.some((each) => each.textContent !== slider.ariaValueText)) {
      await new Promise((resolve) => (wake = resolve));
    }
    await new Promise(requestAnimationFrame);
  }
  if (document.querySelector(".film [data-problem]:not(:empty)")) throw new Error("No image");
  return (performance.now() - start) / 1000;
}"""
ALL_SHOWN = "() => !document.querySelector('.film [data-hour]:empty, .film[aria-busy]')"


def cpu_seconds(*, chromium: bool = False) -> float:
    """Of the console's process, or of all of Chromium's."""
    name = "chrom" if chromium else "python"
    children = psutil.Process().children(recursive=True)
    return sum(sum(each.cpu_times()[:2]) for each in children if name in each.name())


def settle() -> None:
    """A store that was made behind the console's back gives it years to catch up on."""
    used = -1.0
    while (now := cpu_seconds()) - used > 0.5:
        used = now
        time.sleep(15)  # Longer than its background threads rest.


def log_in(store: Store) -> str:
    accounts, by = Accounts(store.index), Actor("the benchmark", system_clock())
    account = accounts.with_password_hash("timer")[0]
    account = account or accounts.add("timer", "A Timer", Role, by)
    return Credentials(store.index).issue(account, Kind.SESSION, timedelta(hours=1), by)


def time_pages(client: httpx.Client, embryos: int) -> None:
    cohorts, pick = (embryos - RECORDINGS) // CYCLE, random.Random(1).randint
    pages = {
        "Worklist": lambda: "/",
        "Worklist, any page": lambda: f"/?need=uncertain&page={pick(1, cohorts // 40 + 1)}",
        "Search by name": lambda: f"/?q={NAMES[pick(0, 5)][:4]}",
        "Search by ID": lambda: f"/?q=mrn-{pick(1, cohorts):05}",
        f"Cohort of {CYCLE} stacks": lambda: f"/cohorts/{pick(2, cohorts)}",
        f"Cohort of {RECORDINGS} recordings": lambda: "/cohorts/1",
        "Embryo, one stack": lambda: f"/embryos/{pick(RECORDINGS + 1, embryos)}",
        "Embryo, recording": lambda: f"/embryos/{pick(1, RECORDINGS)}",
        "Its list of frames, again": lambda: f"/api/embryos/{pick(1, RECORDINGS)}/recording",
        "Its review panel": lambda: f"/embryos/{pick(1, RECORDINGS)}/review",
        "Upload": lambda: "/upload",
        "Quality": lambda: "/quality",
        "Administration": lambda: "/admin",
    }
    print(f"{'ms':32}{'median':>8}{'95th':>8}{'most':>8}{'CPU median':>12}{'CPU 95th':>10}")
    # Only where FOLDER is used again: catching up on a new store has opened them already.
    unseen = (f"/api/embryos/{each}/recording" for each in range(1, RECORDINGS + 1))
    time_requests(client, "A recording, first opened", unseen)
    for name, path in pages.items():
        time_requests(client, name, (path() for _ in range(REQUESTS)))


def time_requests(client: httpx.Client, name: str, paths: Iterable[str]) -> None:
    wall, cpu = [], []
    for path in paths:
        used, response = cpu_seconds(), client.get(path)
        if response.status_code != 200:
            print(f"{name:32}failed with HTTP {response.status_code}")
            return
        wall.append(response.elapsed.total_seconds() * 1000)
        cpu.append((cpu_seconds() - used) * 1000)
    (median, high), (cpu_median, cpu_high) = (np.percentile(each, (50, 95)) for each in (wall, cpu))
    print(f"{name:32}{median:8.0f}{high:8.0f}{max(wall):8.0f}{cpu_median:12.0f}{cpu_high:10.0f}")


def time_scrubbing(address: str, cookie: dict[str, str]) -> None:
    print(f"\n{'':44}{'frames/s':>9}{'node CPU ms':>13}{'Chromium CPU ms':>17}")
    views = {"Embryo, one plane": "/embryos/1", "Embryo, fused": "/embryos/2"}
    with browser.chromium() as chromium:
        for name, path in (views | {f"Cohort of {RECORDINGS}": "/cohorts/1"}).items():
            context = chromium.new_context(base_url=address, viewport=browser.LAPTOP)
            context.add_cookies([cookie])
            page = context.new_page()
            page.goto(path)
            if "fused" in name:
                page.keyboard.press("f")
            for which in ("first pass", "second pass"):
                page.keyboard.press("End")
                page.wait_for_function(ALL_SHOWN, timeout=120_000)
                node, own_cpu = cpu_seconds(), cpu_seconds(chromium=True)
                seconds = page.evaluate(SCRUB, SCRUBBED)
                node, own_cpu = cpu_seconds() - node, cpu_seconds(chromium=True) - own_cpu
                each = f"{node * 1000 / SCRUBBED:13.1f}{own_cpu * 1000 / SCRUBBED:17.1f}"
                print(f"{f'{name}, {which}':44}{SCRUBBED / seconds:9.1f}{each}")
            context.close()


def main(folder: Path, embryos: int) -> None:
    logs.configure(logging.WARNING)
    config = Config(data_dir=folder / "var", web={"port": 0})
    is_new = not config.data_dir.exists()
    with own(config.place) as store:
        if is_new:
            began = time.process_time()
            fill(store, config, folder / "scratch", embryos)
            print(f"Built the store in {time.process_time() - began:.0f} s of CPU.")
        name, secret = cookie_name(config.web), log_in(store)
        with running_console(config, logging.WARNING) as console:
            address = console.address()
            with httpx.Client(base_url=address, cookies={name: secret}, timeout=600) as client:
                used = cpu_seconds()
                cycles = client.get("/api/worklist").json()["counts"]["all"]
                settle()
                print(f"Caught up on {cycles:,} cycles in {cpu_seconds() - used:.1f} s of CPU.")
                print(f"{embryos:,} embryos, {RECORDINGS} of them with {TIME_POINTS} x 7 images.")
                print(f"Load average {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores.\n")
                time_pages(client, embryos)
            time_scrubbing(address, {"name": name, "value": secret, "url": address})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--embryos", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.folder or Path(temporary), arguments.embryos)
