"""What a process of its own adds to a plugin, and whether plugins share the frames.

    python benchmarks/isolation.py

The same analyser runs in the worker and in its own process, in turns. It reads every time point's
hour, the 20 findings before it and the last stack's seven planes, and returns one finding.
"""

import importlib
import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import cv2

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.loading.sources import Source
from embryonode.analysis.runner import Runner
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.models.downloads import default_models_dir
from embryonode.sdk import STANDARD_FINDINGS, EvidenceMap, Finding, hookimpl
from embryonode.simulator import Simulation

REPEATS = 300
READER = """
import os
from embryonode.sdk import Finding, hookimpl

class Reader:
    name, version, needs, provides = __name__, "1", ("t2",), ("gardner-expansion",)

    def analyse(self, embryo):
        hours = [point.hours for point in embryo.time_points]
        known = [finding.value for finding in embryo.findings.values()]
        planes = embryo.time_points[-1].planes()
        yield Finding(code=self.provides[0], value=4, at_hours=hours[-1], note=str(os.getpid()))

@hookimpl
def register_analysers():
    yield Reader()
"""
HOARDER = """
import os
from embryonode.sdk import Finding, hookimpl

class Hoarder:
    name, version, needs, provides = __name__, "1", (), (__name__,)

    def analyse(self, embryo):
        self.planes = [plane for point in embryo.time_points for plane in point.planes()]
        mean = sum(float(plane.mean()) for plane in self.planes) / len(self.planes)
        yield Finding(code=__name__, value=mean / 2, note=str(os.getpid()))

@hookimpl
def register_analysers():
    yield Hoarder()
"""


def earlier_plugin():
    """As many findings as the built-ins give for a blastocyst, five with evidence maps."""
    codes = [each for each in STANDARD_FINDINGS if not each.code.startswith("gardner")][:20]
    cells = EvidenceMap(left=0, top=0, side=9, cells=[range(16)] * 16)
    findings = [
        Finding(
            code=each.code,
            value=each.choices[0].value if each.choices else 0.5,
            evidence=(0,),
            evidence_map=cells if number < 5 else None,
        )
        for number, each in enumerate(codes)
    ]
    provides = [each.code for each in codes]
    analyser = SimpleNamespace(
        name="earlier", version="1", needs=(), provides=provides, analyse=lambda embryo: findings
    )
    return SimpleNamespace(register_analysers=hookimpl(lambda: [analyser]))


def recording(files, stacks):
    def stack(number):
        planes = [Image(path=f, name=f.name, fingerprint=f"{number}/{f.name}") for f in files]
        return FocalStack(planes=planes, hours_post_insemination=number / 4)

    specimen = Specimen(uid="1", identifier="E1")
    return EmbryoRecord(specimen=specimen, stacks=[stack(number) for number in range(stacks)])


def processor_seconds(pid):
    """Unlike the clock, it does not count waiting for a busy machine."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def dispatch(folder, record):
    sources = importlib.import_module("reader"), Source("reader", (folder,))
    runners = [
        Runner(plugins_from({"earlier": earlier_plugin(), "reader": each}), default_models_dir())
        for each in sources
    ]
    pid = [each.analyse(record) for each in runners][1].finding("gardner-expansion").note
    clock, processor = ([], []), [0.0, -processor_seconds(pid)]
    for _ in range(REPEATS):
        for side, runner in enumerate(runners):
            began, used = time.perf_counter(), time.thread_time()
            analysis = runner.analyse(record)
            clock[side].append(time.perf_counter() - began)
            processor[side] += time.thread_time() - used
            assert len(analysis.findings) == 21
    processor[1] += processor_seconds(pid)
    added = statistics.median(clock[1]) - statistics.median(clock[0])
    print(
        f"{len(record.stacks):3} stacks: adds {added * 1e3:.2f} ms by the clock (median) and "
        f"{(processor[1] - processor[0]) / REPEATS * 1e3:.2f} ms of processor time (mean)"
    )


def megabytes(pid, file, field):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def sharing(folder, record):
    names = ["t2", "t3", "t4"]
    for name in names:
        (folder / f"{name}.py").write_text(HOARDER)
    with plugins_from({name: Source(name, (folder,)) for name in names}) as plugins:
        runner = Runner(plugins, default_models_dir())
        still = record.model_copy(update={"stacks": record.stacks[:1]})
        pids = [finding.note for finding in runner.analyse(still).findings]
        before = sum(megabytes(pid, "status", "RssAnon") for pid in pids)
        assert len(runner.analyse(record).findings) == 3
        private = sum(megabytes(pid, "status", "RssAnon") for pid in pids) - before
        mapped = sum(megabytes(pid, "status", "RssShmem") for pid in pids)
        held = sum(megabytes(pid, "smaps_rollup", "Pss_Shmem") for pid in pids)
    print(
        f"3 plugins hold every frame of {len(record.stacks)} stacks: they map {mapped:.0f} MB in "
        f"all, which is {held:.0f} MB of shared memory, and add {private:.1f} MB of their own"
    )


def main():
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with TemporaryDirectory() as scratch:
        folder, files = Path(scratch), []
        sys.path.append(scratch)
        (folder / "reader.py").write_text(READER)
        for number, plane in enumerate(Simulation(0).stack(30)):
            files.append(folder / f"{number}.png")
            cv2.imwrite(str(files[-1]), plane)
        for stacks in (1, 480):
            dispatch(folder, recording(files, stacks))
        sharing(folder, recording(files, 40))


if __name__ == "__main__":
    main()
