"""The work that plugins share, done once for each time point and kept in bounded caches."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TypeVar, cast

from embryonode.analysis.sealed import SealedStack
from embryonode.analysis.sharing.cache import Cache
from embryonode.analysis.sharing.memo import Memo, digest_of_code
from embryonode.analysis.sharing.time_points import PICTURE_BYTES, SkimmedTimePoint, StoredTimePoint
from embryonode.domain.embryo import FocalStack, Image
from embryonode.models.backbone import Backbone
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.models.downloads import sha256_of
from embryonode.models.install import BACKBONE_LAYERS
from embryonode.models.runtime import cores, has_cuda
from embryonode.sdk import TimePoint

_TOKEN_BYTES = 192 << 20
"""Those of the frames that are examined in one recording."""
_RESULT_BYTES = 160 << 20
_CODE = f"{metadata.version('embryonode')} {digest_of_code()}"
"""As it was when this process loaded it."""
T = TypeVar("T")


class SharedWork:
    """Pictures and tokens are large and soon stale. Results are small, and spare a live past."""

    def __init__(self, models_dir: Path) -> None:
        self.pictures, self.tokens = Cache(PICTURE_BYTES), Cache(_TOKEN_BYTES)
        self.results = Cache(_RESULT_BYTES)
        self.backbone = Backbone(models_dir)
        # CUDA has no kernel for the draft's products, and needs no draft.
        self.draft = self.backbone if has_cuda() else Backbone(models_dir, is_draft=True)
        self._embryo_uid = ""
        self._threads = ThreadPoolExecutor(cores(), "skim")

    @cached_property
    def localiser(self) -> Bundle:
        return Bundle.open(LOCALISER)

    def load_ahead(self) -> None:
        """One that fails to load fails again, and is reported, when a plugin asks for it."""
        for layer in BACKBONE_LAYERS:
            self._threads.submit(self.backbone.segment, layer)
        self._threads.submit(lambda: self.localiser.network)

    def turn_to(self, embryo_uid: str) -> None:
        """Another embryo's pictures and tokens will be stale before its turn comes again."""
        if embryo_uid != self._embryo_uid:
            self._embryo_uid = embryo_uid
            self.pictures.clear()
            self.tokens.clear()

    def recall(self, memo: str | None, plugins: str) -> Memo:
        """From now on the results are this embryo's alone. `plugins` says how those are set up."""
        shared = [each.identity.sha256 for each in (self.localiser, self.backbone, self.draft)]
        self.results = recalled = Memo(f"{_CODE} {plugins} {shared}", memo)
        return recalled

    def let_go(self) -> None:
        """The allocator would keep the pictures' memory, which an explanation may need next."""
        self.turn_to("")
        ctypes.CDLL(None).malloc_trim(0)

    def time_point_of(self, files: Sequence[Path]) -> StoredTimePoint:
        """Image files that form one focal stack, outside any embryo."""
        planes = (Image(path=path, name=path.name, fingerprint=sha256_of(path)) for path in files)
        return StoredTimePoint(0, SealedStack.of(FocalStack(planes=tuple(planes))), self)

    def skim(
        self, look: Callable[[TimePoint], T], points: Sequence[TimePoint], *, in_turn: bool = False
    ) -> list[T]:
        """The SDK's `Embryo.skim`. A skim within a skim runs in turn, as no thread may be free."""

        def skimmed(point: TimePoint) -> T:
            if type(point) not in (StoredTimePoint, SkimmedTimePoint):
                raise TypeError("`skim` takes the embryo's own time points.")
            return look(SkimmedTimePoint(cast(StoredTimePoint, point)))

        if in_turn or threading.current_thread().name.startswith("skim"):
            return list(map(skimmed, points))
        looks = [self._threads.submit(skimmed, point) for point in points]
        try:
            return [each.result() for each in looks]
        finally:  # After a failure, none may go on writing to a memo that is being saved.
            wait([each for each in looks if not each.cancel()])
