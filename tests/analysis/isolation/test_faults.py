import os
import signal
import subprocess
import sys
import time
from contextvars import copy_context
from functools import partial

import pytest

from embryonode.analysis.allowance import ALLOWANCE, Allowance
from embryonode.analysis.isolation.pause import Pause
from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.config import Config
from embryonode.pipeline.node import running_node
from embryonode.sdk.offers import PluginError
from embryonode.store.place import Place
from embryonode.store.running.overview import overview
from tests.analysis.isolation.vendors import RELIABLE, at, failures, values, vendor, write
from tests.analysis.scripted import Simple, plugin, says
from tests.peers.waiting import has_ended, wait_for
from tests.pipeline.images import image, send
from tests.requirements import ROOT

_SOCKET = "[n for n in range(3, 999) if Path(f'/proc/self/fd/{n}').is_socket()][0]"
_GIGABYTE = "b'x' * 2**30"
FAULTS = {
    "raise RuntimeError('broke')": "RuntimeError: broke (acme.py, line",
    "sys.exit(3)": "SystemExit: 3",
    "os._exit(3)": "ended with status 3",
    "ctypes.string_at(0)": "signal 11 (Segmentation fault)",
    f"held = {_GIGABYTE}; time.sleep(600)": "more than 150 MB of memory",
    f'subprocess.run([sys.executable, "-c", "import time; x = {_GIGABYTE}; time.sleep(600)"])': (
        "raise plugins.acme.memory_megabytes"
    ),
    "return [Finding(code='t3', value=np.nan)]": "finite number, not nan",
    "return [Finding.model_construct(code='t3', value=1, confidence=np.nan)]": "confidence",
    "return [Finding(code='t4', value=1)]": "'t4', which is not in its `provides`",
    "return [Finding(code='t3', value=1, evidence=(9,))]": "not among the time points",
    "return [Finding(code='t3', withheld='x' * 5000)]": "too long for a report",
    "return ['x' * 2**24]": "too large",
    "return iter(int, 1)": "more than 100000 items",
    "return [np.array([object()])]": "plain numbers",
    "return [object()]": "cannot pass",
    "return Finding(code='t3', value=1)": "must yield its findings",
    "return None": "must yield its findings",
    f"os.write({_SOCKET}, b'noise' * 9); time.sleep(600)": "no message",
    "embryo.time_points[0].planes()[0][0, 0] = 0": "read-only",
    "[embryo.time_points[0].with_crop(np.ones((2, 2), 'u1')) for _ in range(999)]": "with_crop",
}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, models_dir):
    """It commits the fault whose number is the embryo's hour."""
    cases = [f"if hours == {n}:\n    {fault}" for n, fault in enumerate(FAULTS)]
    body = ["hours = embryo.time_points[0].hours", *cases, "return [Finding(code='t3', value=36)]"]
    source = write(tmp_path_factory.mktemp("vendor"), "acme", vendor("\n".join(body)))
    limits = {"acme": {"memory_megabytes": 150}}
    with plugins_from({"reliable": RELIABLE, "acme": source}, limits) as plugins:
        yield Runner(plugins, models_dir)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_the_others_report_and_the_plugin_recovers(faulty, record, fault):
    analysis = faulty.analyse(at(record, list(FAULTS).index(fault)))
    assert values(analysis) == {"t2": 25}
    assert FAULTS[fault] in failures(analysis)["acme"]
    assert values(faulty.analyse(at(record, 99))) == {"t2": 25, "t3": 36}


def test_a_hang_in_native_code_is_ended_and_the_plugin_recovers(load, record, models_dir):
    body = "ctypes.PyDLL(None).sleep(int(embryo.time_points[0].hours)); return []"
    runner = Runner(load({"acme": {"timeout_seconds": 2}}, acme=vendor(body)), models_dir)
    analysis = runner.analyse(at(record, 600))
    assert values(analysis) == {"t2": 25}
    assert "after 2 s. If it needs longer, raise plugins.acme.timeout" in failures(analysis)["acme"]
    assert not failures(runner.analyse(at(record, 0)))


def defining(unit):
    definition = f"FindingDefinition(code='size', meaning='Size', dicom_code='SIZE', unit={unit!r})"
    return f"\n@hookimpl\ndef register_findings():\n    yield {definition}\n"


def test_plugins_that_cannot_load_are_each_named_and_stop_no_other(load, record, models_dir):
    plugins = load(
        {"hangs": {"timeout_seconds": 1}, "absent": {}, "nowhere": {"environment": "/no/such"}},
        imports="import no_such_library",
        crashes="import ctypes; ctypes.string_at(0)",
        hangs="import signal; signal.pause()",
        newer="SDK = 99",
        newer_import="from embryonode.sdk import Hologram\nSDK = 99",
        first=vendor("yield Finding(code='size', value=1)", "first", (), ("size",))
        + defining("um"),
        second=vendor(name="second") + defining("mm"),
        hen=vendor(name="hen", needs=("t4",), provides=("t5",)),
        egg=vendor(name="egg", needs=("t5",), provides=("t4",)),
        shapeless=vendor().replace("def analyse", "def analyze"),
    )
    analysis = Runner(plugins, models_dir).analyse(record)
    expected = {
        "absent": "not installed",
        "nowhere": "/no/such is not a virtual environment",
        "imports": "ModuleNotFoundError: No module named 'no_such_library'",
        "crashes": "Segmentation fault",
        "hangs": "after 1 s while loading",
        "newer": "needs a newer SDK: version 99",
        "newer_import": "needs a newer SDK: version 99",
        "second": "'size' clashes with that of 'size' by the plugin 'first'",
        "hen": "need each other",
        "egg": "need each other",
        "shapeless": "has no `analyse`",
    }
    assert values(analysis) == {"t2": 25, "size": 1}
    found = failures(analysis)
    assert {n: expected[n] if expected[n] in why else why for n, why in found.items()} == expected


def test_what_a_plugin_prints_goes_to_the_log(load, record, models_dir, capfd):
    body = "print('hello'); os.write(1, b'from C\\n'); yield Finding(code='t3', value=36)"
    analysis = Runner(load(acme=vendor(body)), models_dir).analyse(record)
    assert values(analysis) == {"t2": 25, "t3": 36}
    assert capfd.readouterr() == ("", "hello\nfrom C\n")


def test_reserved_address_space_is_not_counted_and_each_call_is_measured(load, record, models_dir):
    body = """
        import mmap
        self.reserved = mmap.mmap(-1, 2**33, flags=mmap.MAP_PRIVATE, prot=0)
        self.filled = b'x' * (100 << 20) if embryo.time_points[0].hours else None
        yield Finding(code='t3', value=36)
    """
    plugins = load({"acme": {"memory_megabytes": 300}}, acme=vendor(body))
    with plugins.processes["acme"].measured() as costs:
        for hours in (0, 1):
            assert not failures(Runner(plugins, models_dir).analyse(at(record, hours)))
    assert [(cost.method, cost.seconds > 0) for cost in costs] == [("analyse", True)] * 2
    assert costs[1].peak_megabytes - costs[0].peak_megabytes == pytest.approx(100, abs=10)


def test_a_plugin_that_always_crashes_is_left_alone_and_later_tried_again(
    load, record, models_dir, tmp_path
):
    body = f"open({str(tmp_path / 'calls')!r}, 'a', 1).write('.\\n'); os.abort()"
    plugins, now = load(acme=vendor(body)), [0]
    plugins.processes["acme"].pause.clock = lambda: now[0]
    runner = Runner(plugins, models_dir)
    last = [runner.analyse(record) for _ in range(6)][-1]
    assert (tmp_path / "calls").read_text().count(".") == 3
    assert values(last) == {"t2": 25}
    assert "paused" in failures(last)["acme"]
    assert "Aborted" in failures(last)["acme"]
    now[0] = 3600
    runner.analyse(record)
    assert (tmp_path / "calls").read_text().count(".") == 4


def test_the_pause_grows_with_what_the_faults_cost_and_ends_with_an_answer():
    now = [0]
    pause = Pause(lambda: now[0])
    for _ in range(4):
        pause.note_fault("It hung.", lost_seconds=120)
    now[0] = 2399
    with pytest.raises(PluginError, match="It hung"):
        pause.check()
    now[0] = 2400
    pause.note_answer()
    pause.note_fault("It hung.", lost_seconds=120)
    pause.check()


def test_a_plugin_that_was_upgraded_under_a_running_node_is_not_passed_off_as_the_old(
    load, record, models_dir, tmp_path
):
    plugins = load(acme=vendor())
    write(tmp_path, "acme", vendor().replace('"2.0"', '"2.0.1"'))
    plugins.processes["acme"].stop()
    assert "Restart the node" in failures(Runner(plugins, models_dir).analyse(record))["acme"]


def test_a_death_while_idle_fails_no_embryo(load, record, models_dir):
    body = "yield Finding(code='t3', value=36, note=str(os.getppid()))"
    runner = Runner(load(acme=vendor(body)), models_dir)
    os.kill(keeper := int(runner.analyse(record).finding("t3").note), signal.SIGKILL)
    wait_for(lambda: has_ended(keeper), "the keeper to end")
    assert not failures(runner.analyse(record))


def test_a_hang_ends_while_the_worker_has_time_left(load, record, models_dir):
    runner, context = Runner(load(acme=vendor("time.sleep(600)")), models_dir), copy_context()
    context.run(ALLOWANCE.set, Allowance(ends_at=time.monotonic() + 1))
    analysis = context.run(runner.analyse, record)
    assert values(analysis) == {"t2": 25}
    assert "raise analysis.timeout_seconds" in failures(analysis)["acme"]


def runner_with(sources, models_dir):
    stager = plugin(Simple("stager", says("stage", "4-cell"), ("stage",)))
    return Runner(plugins_from({"stager": stager, **sources}), models_dir)


def test_a_node_delivers_the_others_results_and_names_the_fault_in_report_and_status(
    tmp_path, models_dir
):
    crash = vendor("ctypes.string_at(0)", "crash", provides=("t4",))
    sources = {"acme": write(tmp_path, "acme", vendor()), "crash": write(tmp_path, "crash", crash)}
    config = Config(
        data_dir=tmp_path / "var",
        models_dir=models_dir,
        dicom={"port": 0, "quiet_seconds": 0},
        destinations=[{"name": "f", "kind": "folder", "path": tmp_path / "out"}],
    )
    with running_node(config, make_runner=partial(runner_with, sources, models_dir)) as node:
        send(node.port, [image()])
        wait_for(lambda: list(tmp_path.glob("out/**/*.fhir.json")), "the delivery", 240)
        assert values(node.store.reports.latest(1).analysis) == {"stage": "4-cell", "t3": 36}
    said = "Plugin crash failed: Its process ended with signal 11"
    assert said in str(overview(Place(tmp_path / "var")))
    assert said in next(tmp_path.glob("out/**/*.fhir.json")).read_text()
    assert any(said.encode() in file.read_bytes() for file in tmp_path.glob("out/**/*.dcm"))


def test_a_plugin_and_the_daemons_that_it_started_die_with_the_node(tmp_path):
    pids = tmp_path / "pids"
    text = f"""
        import ctypes, os, pathlib, subprocess
        daemon = subprocess.check_output("setsid sleep 600 >/dev/null & echo $!", shell=True)
        pathlib.Path("{pids}~").write_text(f"{{os.getppid()}} {{os.getpid()}} {{int(daemon)}}")
        os.rename("{pids}~", "{pids}")
        ctypes.PyDLL(None).sleep(600)
    """
    write(tmp_path, "acme", text)
    node = (
        "import sys; from embryonode.analysis.loading.plugins import Source, plugins_from; "
        "plugins_from({'acme': Source('acme', (sys.argv[1],))})"
    )
    with subprocess.Popen([sys.executable, "-c", node, tmp_path], cwd=ROOT) as process:
        try:
            wait_for(pids.exists, "the plugin to start a daemon")
            family = pids.read_text().split()
            assert not any(map(has_ended, family))
        finally:
            process.kill()
    wait_for(lambda: all(map(has_ended, family)), "the plugin's processes to end")
