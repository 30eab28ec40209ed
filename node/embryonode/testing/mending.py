"""Which check a plugin's failure belongs to, and how to mend it, by the node's words for it."""

import re

LOADING, DECLARED, VALID = "loading", "declared findings", "valid values"
TIME, MEMORY = "time", "memory"
WITHOUT_CODE = (
    "Correct that. docs/reference/no-code-plugins.md says what a model and its manifest must have."
)

_LOADING = {
    r"No module named": (
        "Install that package where the plugin runs, and list it under `dependencies` in "
        "pyproject.toml. If it is the plugin itself, correct its entry point there. Of the node, "
        "a plugin can import only `embryonode.sdk`."
    ),
    r"undefined finding": (
        "Return its FindingDefinition from `register_findings`, under `@hookimpl`. If another "
        "vendor's plugin defines it, enable that one in a file given with --config."
    ),
    r"clashes|already an analyser": "Put your own name before the code, DICOM code or name.",
    r"plugins\.[\w-]+\.": "Put its settings under [plugins.NAME] in a file given with --config.",
    r"newer SDK": "Lower `SDK` if the plugin uses nothing newer, or check it with a newer node.",
    r"need each other": "Remove one of them from the other's `needs`.",
    r"unknown hook|not declared in the hookspec": (
        "Name hooks and arguments as in docs/reference/sdk.md."
    ),
    r"stopped": "Move slow imports and model loading from the module and its hooks into `analyse`.",
    r"": "Correct that. docs/reference/sdk.md says what a module, hook and analyser must have.",
}
_RUNNING = {
    r"not in its `provides`": (
        DECLARED,
        "Add the code to the analyser's `provides` and define it in `register_findings`, or do "
        "not yield it.",
    ),
    r"^It returned '.*' twice": (
        DECLARED,
        "Yield each code once for the embryo, and name the time points in `evidence`.",
    ),
    r"not a Finding|must yield its findings": (DECLARED, "Write `yield Finding(code=..., ...)`."),
    r"evidence for .* is not among": (VALID, "Fill `evidence` with `point.index`, never with -1."),
    r"is not a value of|has the unit|is a number in": (
        VALID,
        "Give what the finding's definition allows, or change the definition.",
    ),
    r"is out of range: ": (
        VALID,
        "Give times in hours post insemination, a probability from 0 to 1, and places in pixels.",
    ),
    r"contradicts its|letter D": (
        VALID,
        "A grade is the expansion, the ICM and then the TE, from A to C. Give `gardner` alone, and "
        "the node reads the parts from it. Withhold a grade that would hold a D.",
    ),
    r"control character|too long for a report": (VALID, "Write a sentence or two of plain text."),
    r"^ValidationError: (\d+ validation errors? for )?(Finding|EvidenceMap)\b": (
        VALID,
        "Give a finding either a finite `value` or a reason in `withheld`, and a `confidence` from "
        "0 to 1. Where the result is NaN, withhold it.",
    ),
    r"^It was stopped for using more than|^MemoryError": (
        MEMORY,
        "Hold one time point's pixels at a time. If the model needs more, tell clinics to raise "
        "`memory_megabytes`, and check with it in a file given with --config.",
    ),
    r"^It was stopped": (
        TIME,
        "Load models once, look at fewer time points, and keep results with `point.remember`. If "
        "it needs longer, tell clinics to raise `timeout_seconds`, and check with it in a file "
        "given with --config.",
    ),
}
_ON_ANY_EMBRYO = {
    r"dinov2-small.*(?:exist|No such)|NO_SUCHFILE.*dinov2": "Run `embryonode models pull`.",
    r"No module named": _LOADING[r"No module named"],
    r"^KeyError": (
        "If that is a finding's code, list it in `needs` and read it with `embryo.findings.get`, "
        "since it may be absent."
    ),
    r"read-only": "The pixels are shared between plugins. Change a `.copy()`.",
    r"Its process ended": "Find the call that crashes or exits the process, and avoid it.",
}


def mend_loading(failure: str) -> str:
    return next(mend for pattern, mend in _LOADING.items() if re.search(pattern, failure))


def check_of(failure: str) -> tuple[str, str] | None:
    """The check and the advice. None for a failure that belongs to the embryo's own check."""
    return next((each for pattern, each in _RUNNING.items() if re.search(pattern, failure)), None)


def mend_for(check: str) -> str:
    return next(mend for each, mend in _RUNNING.values() if each == check)


def mend_raising(failure: str, otherwise: str) -> str:
    found = (mend for pattern, mend in _ON_ANY_EMBRYO.items() if re.search(pattern, failure, re.S))
    return next(found, otherwise)
