"""Stands in for the plugins in the worker process. An embryo's name says what it does."""

import ctypes
import os
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

from embryonode.domain.results import Analysis, PluginRun
from embryonode.errors import EmbryonodeError
from embryonode.sdk import Explanation, Finding, Region
from embryonode.sdk.standard import STAGE

STAGES = ("1-cell", "2-cell", "4-cell", "8+-cell", "morula", "blastocyst")


@dataclass
class ScriptedRunner:
    folder: Path
    """It writes its process ID to `began`, and misbehaves only until `mended` exists."""

    def analyse(self, record, only=None):
        (self.folder / "began.partial").write_text(str(os.getpid()))
        (self.folder / "began.partial").replace(self.folder / "began")
        script = "" if (self.folder / "mended").exists() else record.specimen.identifier
        hours = record.stacks[-1].hours_post_insemination
        stage = {"value": STAGES[min(int(hours // 22), 5)], "confidence": 0.9}
        plugins = [PluginRun(name="staging", version="1", can_be_explained=True)]
        plugins += [PluginRun(name=name, version="1") for name in only or () if name != "staging"]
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
            case "doubtful" | "unfaithful" | "opaque":
                stage["alternatives"] = ("3-cell",)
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

    def resume(self, record, memo, only):
        return self.analyse(record, only), ""

    def let_go(self):
        pass

    def guidance(self):
        return []

    def shadow(self, record, live, plugin):
        """It is a stage ahead of the embryos whose names begin with "young"."""
        if record.specimen.identifier == "awkward":
            raise EmbryonodeError("It crashed.")
        finding = live.finding("stage")
        ahead = record.specimen.identifier.startswith("young")
        update = {"value": STAGES[STAGES.index(finding.value) + ahead], "plugin": plugin}
        return Analysis(
            findings=(finding.model_copy(update=update),),
            definitions=(STAGE,),
            plugins=(PluginRun(name=plugin, version="2"),),
        )

    def explain(self, record, analysis, code):
        finding = analysis.finding(code)
        shown = {"regions": [Region(outline=[(1, 1), (6, 1), (6, 6)], weight=0.3)]}
        match record.specimen.identifier:
            case "opaque":
                raise EmbryonodeError("It offers no batch prediction.")
            case "unfaithful":
                shown = {"withheld": "Its fidelity is low."}
            case "slow":
                (self.folder / "explaining").write_text(str(os.getpid()))
                threading.Event().wait()
        about = {"code": code, "value": finding.value, "time_point": finding.evidence[0]}
        return Explanation(method="LIME", fidelity=0.9, **about, **shown)
