"""Stands in for the plugins in the worker process. An embryo's name says what it does."""

import ctypes
import os
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

from embryonode.domain.results import Analysis, PluginRun
from embryonode.sdk import Finding
from embryonode.sdk.standard import STAGE

STAGES = ("1-cell", "2-cell", "4-cell", "8+-cell", "morula", "blastocyst")


@dataclass
class ScriptedRunner:
    folder: Path
    """It writes its process ID to `began`, and misbehaves only until `mended` exists."""

    def analyse(self, record):
        (self.folder / "began.partial").write_text(str(os.getpid()))
        (self.folder / "began.partial").replace(self.folder / "began")
        script = "" if (self.folder / "mended").exists() else record.specimen.identifier
        hours = record.stacks[-1].hours_post_insemination
        stage = {"value": STAGES[min(int(hours // 22), 5)], "confidence": 0.9}
        plugins = [PluginRun(name="staging", version="1")]
        match script:
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                threading.Event().wait()
            case "hang-in-c":
                ctypes.PyDLL(None).pause()  # With the interpreter lock held.
            case "raise":
                raise ValueError("no such tensor")
            case "chatter":
                print("loading weights", flush=True)
            case "empty":
                stage["value"] = "empty"
            case "thumb":
                stage = {"withheld": "This is no embryo."}
            case "half":
                plugins.append(PluginRun(name="grader", version="1", failure="out of memory"))
            case "none":
                failed = PluginRun(name="staging", version="1", failure="no weights")
                return Analysis(findings=(), definitions=(), plugins=(failed,))
        evidence = (len(record.stacks) - 1,)
        finding = Finding(
            code="stage", at_hours=hours, evidence=evidence, plugin="staging", **stage
        )
        return Analysis(findings=(finding,), definitions=(STAGE,), plugins=tuple(plugins))
