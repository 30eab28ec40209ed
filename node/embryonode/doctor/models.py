"""The downloads, the plugins and their bundles, loaded as the analysis worker loads them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from embryonode.analysis.loading.plugins import Plugins, load_plugins
from embryonode.config import Config
from embryonode.doctor.checks import Check, Outcome
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.models.downloads import DOWNLOADS, is_intact
from embryonode.models.install import BACKBONE_LAYERS, draft_path, require_installed, segment_path
from embryonode.models.runtime import Network
from embryonode.simulator import Simulation
from embryonode.store.learnt.candidates import live_models

_HOURS = 116
_BUNDLE_REMEDY = (
    "Put back a whole copy of the bundle, correct `[models]`, or run `embryonode models rollback`."
)


def checks(config: Config) -> Iterator[Check]:
    pull = f"Run `embryonode models pull --dir {config.models_dir}`."
    yield Check("downloads", partial(_downloads, config.models_dir), pull)
    yield Check("plugins", partial(_plugins, config), "See `embryonode plugins list`.")
    remedy = "Run `embryonode models pull`, or add the document again with `embryonode guidelines`."
    yield Check("guidelines", partial(_guidelines, config), remedy)
    if config.rationale.model:
        remedy = "Correct `rationale.model`, or leave it out for composed rationales."
        yield Check("language model", partial(_language_model, config), remedy)


def _downloads(models_dir: Path) -> str:
    require_installed(models_dir)
    for download in DOWNLOADS:
        if not is_intact(download, models_dir):
            raise EmbryonodeError(
                f"{models_dir / download.filename} is damaged: its hash is wrong."
            )
    for layer in BACKBONE_LAYERS:
        for path in (segment_path, draft_path):
            Network(path(models_dir, layer))
    return f"The files in {models_dir} have their pinned hashes, and the backbone loads."


def _plugins(config: Config) -> list[Outcome]:
    with load_plugins(settings=config.plugins) as plugins:
        outcomes = [*_lineup(plugins)]
        bundles = {"localiser": LOCALISER} | {
            name: task.bundle for name, task in plugins.tasks.items()
        }
        try:
            bundles |= live_models(config.place, config.models)
        except (EmbryonodeError, OSError):  # The database's own check tells of that.
            bundles |= config.models
        for name, folder in bundles.items():
            if folder:
                outcomes += Check(f"model {name}", partial(_bundle, folder), _BUNDLE_REMEDY).run()
        if not any(each.state == "fault" for each in outcomes):
            remedy = "Mend `downloads` if it has a fault. Otherwise install embryonode again."
            outcomes += Check("analysis", partial(_analysis, config, plugins), remedy).run()
    return outcomes


def _lineup(plugins: Plugins) -> Iterator[Outcome]:
    groups = (plugins, *plugins.shadows.values())
    loaded = ", ".join(offer.plugin for group in groups for offer in group.offers)
    yield Outcome(subject="plugins", state="ok", detail=f"Loaded {loaded or 'none'}.")
    for name, why in (each for group in groups for each in group.failures.items()):
        remedy = f"Try `embryonode plugins check`, or set `enabled = false` in [plugins.{name}]."
        yield Outcome(subject=f"plugin {name}", state="fault", detail=why, remedy=remedy)


def _bundle(folder: Path) -> str:
    bundle = Bundle.open(folder)
    networks = [bundle.network, *bundle.parts.values()]
    model = bundle.identity
    return f"Version {model.version}, SHA-256 {model.sha256[:12]}. Networks: {len(networks)}."


def _analysis(config: Config, plugins: Plugins) -> str:
    from embryonode.analysis.runner import Runner

    require_installed(config.models_dir)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "simulated.png")
        planes = Simulation(1).stack(_HOURS)
        cv2.imwrite(str(path), planes[len(planes) // 2])
        image = Image(path=path, name=path.name, fingerprint="simulated")
        stack = FocalStack(planes=(image,), hours_post_insemination=_HOURS)
        record = EmbryoRecord(specimen=Specimen(uid="", identifier=""), stacks=(stack,))
        # A vendor's plugin may send what it is given elsewhere, so it is only loaded.
        built_in = [offer.plugin for offer in plugins.offers if offer.is_built_in]
        analysis = Runner(plugins, config.models_dir).analyse(record, only=built_in)
    for run in analysis.plugins:
        if run.failure:
            raise EmbryonodeError(f"{run.name} failed on a simulated embryo: {run.failure}")
    return f"A simulated embryo was analysed. Findings: {len(analysis.findings)}."


def _guidelines(config: Config) -> str:
    from embryonode.rationale.guidelines import Guidelines

    require_installed(config.models_dir)
    problems: list[str] = []
    guidelines = Guidelines(config.models_dir, config.guidelines_dir, problems.append)
    hits = guidelines.search("expanded blastocyst", 3)
    if problems:
        raise EmbryonodeError(" ".join(problems))
    return f"They can be searched. Passages found for a sample question: {len(hits)}."


def _language_model(config: Config) -> str:
    from embryonode.rationale.writing import open_writer

    with open_writer(config.rationale, config.models_dir):
        return f"{config.rationale.model} loads."
