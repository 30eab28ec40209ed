"""Outside judges of DICOM and FHIR. Each returns its complaints: assert that they are `[]`."""

import subprocess
from functools import cache
from itertools import takewhile
from pathlib import Path
from subprocess import PIPE, STDOUT

from fhir.resources.R4B.bundle import Bundle
from pydantic import ValidationError

from tests.requirements import program, require

PIXELMED = Path("/usr/share/java/pixelmed.jar")


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300)
    return done.returncode, (done.stdout + done.stderr).splitlines()


def dciodvfy(path):
    """Errors against the IOD, for any DICOM object."""
    status, lines = _run(program("dciodvfy", "dicom3tools"), path)
    errors = [line for line in lines if "Error" in line or line.startswith("Abort")]
    return errors or (lines if status else [])


def dsrdump(path):
    """Errors and warnings from DCMTK's reading of an SR."""
    status, lines = _run(program("dsrdump", "dcmtk"), path)
    # DCMTK warns of every UTF-8 document that it cannot check the characters. dciodvfy does.
    lines = [line for line in lines if "VR checker does not support" not in line]
    complaints = [line for line in lines if line.startswith(("W:", "E:", "F:"))]
    return complaints or (lines if status else [])


@cache
def _pixelmed():
    """It takes seconds to start, so it stays until this process ends and closes its input."""
    require(PIXELMED.is_file(), "PixelMed is not installed (Debian package libpixelmed-java)")
    limits = ("xpathExprGrpLimit", "xpathExprOpLimit", "xpathTotalOpLimit")
    command = [
        program("java", "default-jre-headless"),
        *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),  # Quicker for a short run.
        *(f"-Djdk.xml.{limit}=0" for limit in limits),
        *("-cp", PIXELMED, Path(__file__).with_name("PixelMed.java")),
    ]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, errors="replace")


def pixelmed(path, template="TID_1500"):
    """Errors against the root template."""
    validator = _pixelmed()
    print(Path(path).absolute(), file=validator.stdin, flush=True)
    lines = list(takewhile(lambda line: line != ".", map(str.rstrip, validator.stdout)))
    errors = [line for line in lines if line.startswith("Error")]
    # It finds no errors in a document whose template it does not know.
    if not any(f"Found Root Template {template}" in line for line in lines):
        errors.append(f"not checked against {template}: {lines}")
    return errors


def sr_faults(*paths):
    """The complaints of PixelMed, dciodvfy and dsrdump."""
    return [
        f"{Path(path).name}: {fault}"
        for path in paths
        for fault in pixelmed(path) + dciodvfy(path) + dsrdump(path)
    ]


def fhir_faults(bundle, medplum):
    """The complaints of `@medplum/core`, npm's `fhir` and `fhir.resources`."""
    resources = [bundle, *(entry["resource"] for entry in bundle["entry"])]
    faults = [fault for resource in resources for fault in medplum.faults(resource)]
    try:
        Bundle.model_validate(bundle)
    except ValidationError as error:
        faults.append(f"fhir.resources: {error}")
    return faults
