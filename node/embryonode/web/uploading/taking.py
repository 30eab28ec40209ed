"""Takes uploaded files in as the listener would. A file that is refused stops no other."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from itertools import count
from pathlib import Path

from embryonode.domain.embryo import Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.errors import EmbryonodeError
from embryonode.exports.names import are_focal_offsets, read_name
from embryonode.exports.records import fingerprint
from embryonode.exports.sorting import grouped
from embryonode.imaging.pixels import read_samples
from embryonode.intake.identity import embryo_key
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.store.received.arrivals import Arrival
from embryonode.store.received.uploads import Uploads
from embryonode.web import typed
from embryonode.web.uploading import known, photographs
from embryonode.web.uploading.fit import check_fit
from embryonode.web.uploading.form import Dropped, Labels
from embryonode.web.viewing.reading import Shared

CALLING_AE = "CONSOLE"
"""What a route's `calling_ae` knows an upload by."""


class Taking:
    """One upload. Each file ends with its `embryo_id` or its `problem`."""

    def __init__(self, shared: Shared, labels: Labels) -> None:
        self._shared, self._labels, self._console = shared, labels, shared.console
        self._zone, self._now = shared.console.config.time_zone, shared.console.clock()
        config, store = shared.console.config, shared.console.store
        self._uploads = Uploads(store.index)
        self._receiving = Receiving(
            config, store, load_profiles(config.profiles_dir), shared.console.clock
        )

    def take(self, files: Sequence[Dropped]) -> None:
        """Raises, having taken nothing, if the patient or the cycle is at fault."""
        files = [each for each in files if not each.problem]
        if images := [each for each in files if not each.is_dicom]:
            stated = self._labels.specimen(self._zone, self._now)
            candidates = known.known_under(self._labels.typed_id, self._shared)
            stated, siblings = known.in_its_cycle(stated, candidates, self._zone)
            for group in grouped(_named(images), lambda each: each.embryo.casefold()):
                with _refusing(*group):
                    self._take_embryo(group, stated, siblings)
        for file in (each for each in files if each.is_dicom):
            with _refusing(file):
                instance = self._read(file.path)
                named = instance.patient.id if instance.patient else ""
                if self._labels.typed_id not in ("", named):
                    raise EmbryonodeError("It is DICOM, and does not name the patient you typed.")
                file.note = "DICOM names its own patient, embryo and time."
                self._keep(file, file.path, instance)

    def _take_embryo(
        self, files: list[Dropped], stated: Specimen, siblings: Sequence[known.Known]
    ) -> None:
        name = files[0].embryo
        if len(files) > 1 and not self._labels.one_embryo:
            raise EmbryonodeError(
                f"{len(files)} files are named {name!r}. Give each embryo its own name or, if "
                "they all show the same embryo, tick “Files with one name show one embryo” "
                "(`one_embryo` in the API)."
            )
        joined = known.named(name, siblings)
        specimen = known.joining(stated, joined, self._zone) if joined else self._new(stated, name)
        converted = [*self._converted(files, specimen, joined)]
        held = self._shared.desk.objects(joined.case.id) if joined else []
        made = joined.case.corrections if joined else ()
        check_fit(name, held, [each for _, each in converted], made)
        for file, stored in converted:
            file.joined = joined is not None
            self._keep(file, stored.path, stored.instance)

    def _converted(
        self, files: list[Dropped], specimen: Specimen, joined: known.Known | None
    ) -> Iterator[tuple[Dropped, StoredInstance]]:
        timed = []
        for file in files:
            with _refusing(file):
                when = file.taken_at, file.path, specimen.inseminated_at, self._zone, self._now
                timed.append((file, photographs.when_taken(*when)))
        for planes in grouped(timed, lambda each: (each[1].hours, each[1].at)):
            for (file, taken), offset in zip(planes, _offsets([f for f, _ in planes]), strict=True):
                with _refusing(file):
                    size = self._labels.pixel_size
                    path = photographs.as_dicom(file.path, specimen, taken, offset, size)
                    instance = self._read(path)
                    if joined:  # A person's word joins it, whatever joined the images before it.
                        instance = instance.model_copy(
                            update={"embryo_key": joined.key, "is_placed": True}
                        )
                    file.hours, file.acquired_at = taken.hours, taken.at
                    file.note = "The time is the camera's." if taken.by_the_camera else ""
                    yield file, StoredInstance(instance, path, fingerprint(path))

    def _new(self, stated: Specimen, name: str) -> Specimen:
        """With the UID that `convert` gives it, unless a retracted or moved embryo has that."""
        assert stated.patient
        when = stated.inseminated_at and stated.inseminated_at.astimezone(UTC).isoformat()
        evidence = (*stated.patient.key, name, "named", stated.cycle or when or "")
        uids = (derived_uid("specimen", *evidence, *["again"] * n) for n in count())
        taken = self._uploads.has_embryo
        uid = next(each for each in uids if not taken(embryo_key("specimen-uid", each)))
        return stated.model_copy(update={"uid": uid, "identifier": name})

    def _read(self, path: Path) -> Instance:
        return self._receiving.read(path, CALLING_AE, self._console.config.dicom.ae_title)

    def _keep(self, file: Dropped, path: Path, instance: Instance) -> None:
        arrival = Arrival(path.read_bytes(), CALLING_AE, self._console.clock())
        if self._receiving.keep(arrival, instance) is None:
            file.note = "It was here already."
        file.embryo_id, file.problem = self._uploads.received(instance.sop_instance_uid)


def _named(images: Sequence[Dropped]) -> Iterator[Dropped]:
    """Those that are sound, have an embryo's name, and are no copy of another."""
    first: dict[str, Dropped] = {}
    for file in images:
        with _refusing(file):
            photographs.check_photograph(file.path)
            read_samples(file.path)
            if (same := first.setdefault(fingerprint(file.path), file)) is not file:
                raise EmbryonodeError(f"It is a copy of {same.name}.")
            file.embryo = typed.label("The embryo's name", file.embryo)
            if not file.embryo:
                raise EmbryonodeError("Say which embryo it shows.")
            yield file


def _offsets(planes: Sequence[Dropped]) -> list[float | None]:
    """The depths that the names of one time's files state. Without them, none may be fused."""
    names = [read_name(Path("/", each.path.name.removeprefix("_"))) for each in planes]
    if len({each.run for each in names}) > 1:
        raise EmbryonodeError(
            "These files' names number a recording, but they were given one time. Give each its "
            "own, or use `embryonode convert` with --interval-minutes."
        )
    stated = {each.focal_offset_um for each in names if each.focal_offset_um is not None}
    if len(planes) == 1:
        return [None]
    if len(stated) < len(planes) or not are_focal_offsets(stated, in_recording=False):
        raise EmbryonodeError(
            f"{len(planes)} files were given one time. Give each its own, or keep the best. If "
            "they are one focal stack, name them by depth, as in F-15.jpg, F0.jpg and F15.jpg."
        )
    return [each.focal_offset_um for each in names]


@contextmanager
def _refusing(*files: Dropped) -> Iterator[None]:
    try:
        yield
    except EmbryonodeError as error:
        for file in files:
            why = str(error).replace(f"{file.path.name} cannot be read", "It cannot be read")
            file.problem = file.problem or why
