"""Runs a classifier that comes without code: an ONNX file or a MONAI Bundle, and its manifest."""

from embryonode.sdk import Analyser, FindingDefinition, hookimpl
from embryonode_plugins.classifier.analyser import Classifier, CropClassifier
from embryonode_plugins.classifier.package import Package
from embryonode_plugins.classifier.settings import Settings

__all__ = ["Settings", "register_analysers", "register_findings"]


@hookimpl
def register_findings(settings: Settings) -> list[FindingDefinition]:
    package = Package.open(settings)
    return [package.definition] if package.manifest.meaning else []


@hookimpl
def register_analysers(settings: Settings) -> list[Analyser]:
    package = Package.open(settings)
    kind = CropClassifier if package.manifest.region == "crop" else Classifier
    # Loaded now, so that a manifest which misdescribes its network is refused before any embryo.
    return [kind(settings, package, package.load())]
