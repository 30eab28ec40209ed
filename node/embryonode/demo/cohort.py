"""A simulated patient's embryos, saved as an incubator would export them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import cv2

from embryonode.domain.embryo import EmbryoRecord, Patient
from embryonode.exports.reading import Context, SourceEmbryo, read_embryos
from embryonode.progress import Progress
from embryonode.sdk import Facts
from embryonode.simulator import FOCAL_OFFSETS_UM, Simulation

PATIENT = Patient(id="DEMO-1", name="Simulated^Patient")
INSEMINATED_AT = datetime(2025, 3, 3, 13, tzinfo=UTC)
START_HOURS = 19
INTERVAL_HOURS = 3
LAST_HOURS = {1: 118, 2: 118, 3: 67}
"""When each well was last photographed. Its number is also its seed."""
ENTRIES = {
    1: Facts(pronuclei=2),
    2: Facts(pronuclei=2),
    3: Facts(fragmentation_percent=5, stage_specific_cell_size=True, multinucleation=False),
}
"""As a laboratory might have entered them. Nobody checked the pronuclei of well 3."""


def simulated_cohort(folder: Path, progress: Progress) -> Iterator[SourceEmbryo]:
    """One embryo at a time, so that the node analyses one while the next is drawn."""
    for well, last_hour in LAST_HOURS.items():
        simulation, export = Simulation(well), folder / f"well{well}"
        export.mkdir(parents=True)
        times = range(START_HOURS, last_hour + 1, INTERVAL_HOURS)
        for run, hours in enumerate(times, start=1):
            progress(f"Simulating well {well}", run, len(times))
            for offset, plane in zip(FOCAL_OFFSETS_UM, simulation.stack(hours), strict=True):
                jpeg = cv2.imencode(".jpg", plane, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
                (export / f"WELL{well}_RUN{run}_F{offset:g}.jpg").write_bytes(jpeg.tobytes())
        context = Context(
            **ENTRIES[well].model_dump(),
            patient_id=PATIENT.id,
            cycle="DEMO",
            embryo_id=f"E{well}",
            inseminated_at=INSEMINATED_AT,
            method="icsi",
            pixel_size_um=simulation.pixel_size_um,
            start_hours=START_HOURS,
            interval_minutes=INTERVAL_HOURS * 60,
        )
        [embryo] = read_embryos([export], context)
        specimen = embryo.record.specimen.model_copy(update={"patient": PATIENT, "simulated": True})
        record = EmbryoRecord(specimen=specimen, stacks=embryo.record.stacks)
        yield SourceEmbryo(
            f"Well {well} (simulated truth: {_truth(simulation, last_hour)})", record
        )


def _truth(simulation: Simulation, hours: float) -> str:
    times = (f"{code} {simulation.times[code]:.1f} h" for code in ("t2", "t5"))
    return ", ".join([simulation.stage(hours), *times])
