"""Writes a small store with this version, which every later version must open.

    python -m tests.store.make_released_store

Run it once for each release, and commit the archive. Never change one that has been committed.
"""

import tarfile
from contextlib import chdir
from dataclasses import replace
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from pydicom import Dataset

from embryonode.domain.review import Changes
from embryonode.pipeline.reporting.supplementing import renderer
from embryonode.simulator import Simulation
from embryonode.store.folder import own
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.place import Place
from tests.pipeline.images import LONG_AGO, entries, image
from tests.pipeline.laboratory import ADA, Laboratory, StillClock

RELEASED = Path(__file__).with_name("released")
_SIDE = 48


def photograph(well, hours):
    [plane] = Simulation(well).expose(hours, [0]).planes
    pixels = cv2.resize(plane, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    looks = {"Rows": _SIDE, "Columns": _SIDE, "PixelData": pixels.tobytes()}
    dataset = image(f"E{well}", hours, PatientName="Simulated^Patient", **looks)
    mark, name = Dataset(), Dataset()
    name.CodingSchemeDesignator, name.CodeValue = "99EMBRYONODE", "SIMULATED"
    mark.ValueType, mark.ConceptNameCodeSequence, mark.TextValue = "TEXT", [name], "YES"
    dataset.AcquisitionContextSequence.append(mark)
    return dataset


def laboratory(store):
    lab = Laboratory(Path(), store, StillClock())
    lab.supplementing = replace(lab.supplementing, draw=renderer())
    return lab


def _fill(lab):
    """Only the signed version is drawn. The other pictures, and a delivery, are left to do."""
    by = Actor("the command line", lab.clock())
    Accounts(lab.store.index).add(ADA.account, ADA.name, [Role("embryologist")], by)
    lab.receive(*(photograph(well, hours) for well in (1, 2) for hours in (20, 44)))
    lab.receive(entries("E1", LONG_AGO, pronuclei=2))
    for step in (lab.assess, lab.summarise, lab.deliver):
        step()
    inseminated_at = LONG_AGO - timedelta(hours=1)
    lab.desk.correct_insemination(2, ADA, "The clock was wrong.", inseminated_at=inseminated_at)
    lab.sign(1, comment="Even cells.")
    lab.draw()
    lab.assess()
    lab.desk.save_draft(2, ADA.account, lab.desk.case(2).token, Changes(comment="Look again."))
    lab.summarise()
    lab.deliver()
    lab.receive(photograph(3, 44))
    lab.assess()
    lab.receive(photograph(4, 44))


def _impersonal(member):
    is_kept = member.isdir() or member.name.endswith((".dcm", ".png", ".pdf", "index.sqlite"))
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member if is_kept else None


def make(folder):
    archive = folder.absolute() / f"{version('embryonode')}.tar.xz"
    # Reports hold their images' paths, which are to say nothing of this machine.
    with TemporaryDirectory() as scratch, chdir(scratch):
        with own(Place(Path("var"))) as store:
            _fill(laboratory(store))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add("var", filter=_impersonal)
    return archive


if __name__ == "__main__":
    RELEASED.mkdir(exist_ok=True)
    print(make(RELEASED))
