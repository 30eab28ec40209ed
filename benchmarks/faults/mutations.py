"""Damaged objects, and every file that pydicom ships, through intake, assembly and decoding.

    python -m benchmarks.faults.mutations [SEED [COUNT]]

Each must be stored or refused, and then decoded or called unreadable, within a second of CPU and
a cap on memory. Any other exception is a fault. A crash or a hang ends the run with its stack.
"""

import faulthandler
import logging
import resource
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil
import pydicom
import structlog
from pydicom.dataelem import DataElement

from benchmarks.faults.originals import MARK, originals
from benchmarks.faults.oversized import OVERSIZED
from embryonode.config import Config
from embryonode.domain.embryo import EmbryoRecord
from embryonode.imaging.display import as_jpeg
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.intake.assembly.grouping import assemble
from embryonode.intake.profiles import Profiles, load_profiles
from embryonode.intake.refusals import HeldError
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.store.assessed.embryos import Outcome
from embryonode.store.folder import own
from embryonode.store.tables import EmbryoState
from tests.intake.objects import encoded

MEMORY_CAP_MEGABYTES = 512
"""Of address space, beyond what the process has before the first object."""
MOST_GROWTH_MEGABYTES = 20
MOST_SECONDS = 1.0
_HANG_SECONDS = 60
_NUMBERS = (0, 1, 2, 3, 7, 0x7FFF, 0xFFFE, 0xFFFF, 0x10000, 0x7FFFFFFF, 0xFFFFFFFE, 0xFFFFFFFF)
_TEXTS = (
    *("", " ", "0", "-1", "1e308", "-1e308", "1e18", "nan", "inf", "1\\2\\3", "9" * 60, "50000"),
    *("00010101000000", "99991231235959", "99991231235959-1200", "20260301250000", "00000000"),
    *("../../up", "a\0b", "\x1b$B", "\x1b[2J", "%s{0}", "'; --", "x" * 5000, "ISO_IR 999"),
    *("MONOCHROME1", "PALETTE COLOR", "RGB", "YBR_FULL_422"),
)


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    slowest_seconds: float = 0
    growth_megabytes: float = 0
    """In resident memory, from the first quarter's end to the last object."""


def samples() -> list[Path]:
    shipped = Path(pydicom.__file__).with_name("data").rglob("*")
    return sorted(each for each in shipped if each.is_file() and each.suffix not in (".py", ".pyc"))


def mutants(seed: int, count: int) -> Iterator[bytes]:
    sound = [(each, encoded(each)) for each in originals()]
    for number in range(count):
        random = Random(f"{seed} {number}")
        dataset, content = random.choice(sound)
        if random.random() < 0.3:
            content = _with_odd_values(dataset, random) or content
        else:
            content = _damaged(content, random)
        # One in ten keeps its names, and so meets an earlier object.
        fresh = random.random() < 0.9
        yield content.replace(MARK.encode(), b"1%06d" % (number if fresh else number // 50))


def _with_odd_values(original: pydicom.Dataset, random: Random) -> bytes | None:
    """None where pydicom will not write them."""
    dataset = deepcopy(original)
    for element in random.sample(list(dataset.iterall()), random.randint(1, 3)):
        if element.VR == "US":
            element.value = random.choice((*_NUMBERS[:8], 8, 12, 16, 32, 8000))
        elif element.VR == "SQ":
            element.value = list(element.value) * random.choice((0, 2, 9))
        elif element.VR not in ("OB", "OW", "AT"):
            odd = DataElement(element.tag, "UT", random.choice(_TEXTS))
            element.VR, element.value = odd.VR, odd.value
    with suppress(Exception):
        return encoded(dataset)
    return None


def _damaged(original: bytes, random: Random) -> bytes:
    content = bytearray(original)
    pixels = max(original.rfind(b"\xe0\x7f\x10\x00"), original.rfind(b"\x7f\xe0\x00\x10"), 132)
    # The header, the codec's own header, or anywhere.
    start, stop = random.choice(((128, pixels + 12), (pixels, pixels + 300), (0, len(content))))
    for _ in range(random.choice((1, 1, 2, 4, 16))):
        at, size = random.randrange(start, stop), random.choice((1, 2, 8, 64))
        match random.randrange(12):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + size]
            case 2:
                content[at:at] = content[at : at + size] * random.choice((1, 100))
            case 3 | 4 | 5:
                number = random.choice(_NUMBERS).to_bytes(4, random.choice(("little", "big")))
                content[at & ~1 : (at & ~1) + 4] = number
            case _:
                content[at : at + 1] = random.randbytes(1)
    return bytes(content)


class _Node:
    def __init__(self, receiving: Receiving) -> None:
        self._receiving = receiving
        self.tally = Tally()

    def offer(self, name: str, content: bytes, *, spooled: bool) -> None:
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
        began = time.thread_time()
        try:
            self.tally.outcomes.update(self._outcomes(content, spooled))
        except Exception:
            self.tally.faults.append(f"{name}: {traceback.format_exc()}")
        if (seconds := time.thread_time() - began) > MOST_SECONDS:
            self.tally.faults.append(f"{name} took {seconds:.1f} s")
        self.tally.slowest_seconds = max(self.tally.slowest_seconds, seconds)
        faulthandler.cancel_dump_traceback_later()

    def _outcomes(self, content: bytes, spooled: bool) -> Iterator[str]:
        store, now = self._receiving.store, self._receiving.clock()
        file = store.files.incoming / "spooled"
        if spooled:
            file.write_bytes(content)
        [receipt] = self._receiving.receive_many([file if spooled else content], "PACS", "NODE")
        if isinstance(receipt.error, OSError):
            raise receipt.error
        yield "refused" if receipt.error else "ignored" if receipt.ignored else "accepted"
        # Only the embryo that this object changed is due.
        for number in store.embryos.due(now + timedelta(days=1)):
            embryo = store.embryos.load_if_due(number, now + timedelta(days=1))
            assert embryo
            store.embryos.conclude(embryo, Outcome(EmbryoState.NO_EMBRYO), [], now)
            if any(each.instance.frames for each in embryo.holding.after(0)):
                try:
                    yield _shown(assemble(embryo.holding.after(0)))
                except HeldError:
                    yield "held"


def _shown(record: EmbryoRecord) -> str:
    try:
        for stack in (record.stacks[0], record.stacks[-1]):
            as_jpeg(stack.central_plane)
    except UnreadableImageError as error:
        if isinstance(error.__cause__, MemoryError):
            raise
        return "unreadable"
    return "decoded"


def run(seed: int, count: int, folder: Path) -> Tally:
    """It caps the memory of the process that calls it."""
    (folder / "any.toml").write_text('calling_ae = ["PACS"]\n[match]\n[read]\n')
    config = Config(data_dir=folder / "var", storage={"min_free_megabytes": 0})
    process, (bundled, wider) = psutil.Process(), (load_profiles(), load_profiles(folder))
    cap = process.memory_info().vms + (MEMORY_CAP_MEGABYTES << 20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    with own(config.place) as store:
        # The profile that takes anything comes last, so that CT and MR samples are decoded too.
        profiles = Profiles((*bundled.in_order, wider.in_order[0]))
        node = _Node(Receiving(config, store, profiles, lambda: datetime.now(UTC)))
        for path in samples():
            node.offer(path.name, path.read_bytes(), spooled=False)
        settled = 0
        for number, content in enumerate(mutants(seed, count)):
            node.offer(f"mutant {number}", content, spooled=number % 5 == 0)
            settled = process.memory_info().rss if number == count // 4 else settled
        node.tally.growth_megabytes = (process.memory_info().rss - settled) / (1 << 20)
        # Last, because the memory that making them frees would hide any growth.
        for reason, make in OVERSIZED.items():
            node.offer(f"oversized ({reason})", make(), spooled=True)
        if left := list(store.files.incoming.iterdir()):
            node.tally.faults.append(f"{len(left)} files were left in incoming/")
    if node.tally.growth_megabytes > MOST_GROWTH_MEGABYTES:
        node.tally.faults.append("Memory grew.")
    return node.tally


def main(seed: int = 1, count: int = 10_000) -> int:
    faulthandler.enable()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with TemporaryDirectory() as folder:
        tally = run(seed, count, Path(folder))
    print(*tally.faults, sep="\n")
    print(f"{count:,} mutants of seed {seed}, {len(OVERSIZED)} oversized, {len(samples())} samples")
    print(", ".join(f"{number:,} {name}" for name, number in sorted(tally.outcomes.items())))
    print(
        f"{len(tally.faults)} faults; the slowest took {tally.slowest_seconds:.2f} s of CPU; "
        f"memory grew by {tally.growth_megabytes:.1f} MB"
    )
    return 1 if tally.faults else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
