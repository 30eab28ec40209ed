import cv2
import pytest

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Patient, Specimen
from embryonode.simulator import Simulation
from tests.analysis.isolation.vendors import RELIABLE, write


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """A stack of an embryo, and then one that cannot be read."""
    folder, planes = tmp_path_factory.mktemp("SECRET"), []
    for index, plane in enumerate(Simulation(0).stack(30)[2:5]):
        cv2.imwrite(str(path := folder / f"SECRET-{index}.png"), plane)
        planes.append(Image(path=path, name=path.name, fingerprint=str(path)))
    lost = Image(path=folder / "SECRET-lost.png", name="SECRET-lost.png", fingerprint="SECRET")
    return EmbryoRecord(
        specimen=Specimen(uid="SECRET", identifier="SECRET", patient=Patient(id="SECRET")),
        stacks=[
            FocalStack(planes=planes, hours_post_insemination=30),
            FocalStack(planes=[lost], hours_post_insemination=31),
        ],
    )


@pytest.fixture
def load(tmp_path):
    """Each keyword is a vendor's module, as text. They are loaded beside one that never fails."""
    loaded = []

    def load(settings=None, beside=None, **modules):
        sources = {name: write(tmp_path, name, text) for name, text in modules.items()}
        loaded.append(plugins_from({"reliable": RELIABLE, **(beside or {}), **sources}, settings))
        return loaded[-1]

    yield load
    for plugins in loaded:
        plugins.__exit__()
