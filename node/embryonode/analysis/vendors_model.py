"""A bundle that a plugin in a process of its own has opened."""

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.isolation.networks import NetworkProcess
from embryonode.models.bundle import Bundle
from embryonode.sdk import Floats


class VendorsModel(BundledModel):
    """The backbone's work stays shared. Only the bundle's own networks run elsewhere."""

    def __init__(self, bundle: Bundle, networks: NetworkProcess) -> None:
        super().__init__(bundle)
        self._networks = networks

    def run(self, example: Floats, part: str | None = None) -> Floats:
        return self._networks.run(self.bundle.folder, self.fingerprint, example, part)

    def run_draft(self, example: Floats) -> Floats:
        return self.run(example)
