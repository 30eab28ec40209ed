"""`python -m benchmarks`: the node beside its yardsticks, as the table of docs/performance.md."""

import argparse
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import analysis, intake, live, reference_embryo, round_trip, stow, writers_turn
from benchmarks.reference_embryo import DAILY, LARGE, REFERENCE, STILL, TENFOLD
from benchmarks.rows import interleaved, quicker, rates, show, slower, spread
from embryonode.models.downloads import default_models_dir
from embryonode.rationale.composer import Composer

PARTS = ("analysis", "others", "command", "round-trip", "intake", "million", "live")


class Run:
    def __init__(self, options):
        self.options, self.rounds = options, options.rounds

    def built(self, shape):
        return reference_embryo.build(self.options.inputs, shape, self.options.seed)

    @cached_property
    def costem(self):
        return reference_embryo.costem(self.options.inputs)

    @cached_property
    def _recipe(self):
        from benchmarks.recipe import Recipe

        return Recipe()

    def recipe(self, shape=REFERENCE):
        return partial(self._recipe.seconds, self.built(shape).record(), self.options.recipe_share)

    def analysis(self):
        composer = Composer(default_models_dir())
        with analysis.warm_worker(self.built(DAILY).record(), self.costem) as worker:

            def recording(shape):
                record = self.built(shape).record()
                return lambda: analysis.recording(worker, record).seconds

            def stills(shape):
                record = self.built(shape).record()
                return lambda: analysis.stills(worker, composer, record).seconds

            recording(REFERENCE)()  # CoSTeM and the 8-bit backbone load with their first recording.
            ours, tenfold, theirs = interleaved(
                self.rounds, recording(REFERENCE), recording(TENFOLD), self.recipe()
            )
            quicker("All analyses of the reference embryo; the recipe", ours, theirs)
            slower("The tenfold recording; the reference embryo", tenfold, ours)
            both = interleaved(self.rounds, recording(LARGE), self.recipe(LARGE))
            quicker("800 px in 11 planes; the recipe on it", *both)
            one, seven = interleaved(3 * self.rounds, stills(STILL), stills(DAILY))
            slower("Seven daily stills; one still", seven, one)

    def others(self):
        """The survey examines more frames of some embryos, so one seed does not speak for all."""
        seeds = reference_embryo.blastocysts_after(self.options.seed, 12)
        built = [reference_embryo.build(self.options.inputs, REFERENCE, seed) for seed in seeds]
        with analysis.warm_worker(self.built(DAILY).record(), self.costem) as worker:

            def seconds(record):
                # CoSTeM declines a recording only after it has encoded the frames.
                return analysis.recording(worker, record, with_costem=False).seconds

            runs = [partial(seconds, each.record()) for each in built]
            runs[0]()
            *ours, theirs = interleaved(self.rounds, *runs, self.recipe())
        medians = sorted(map(median, ours))
        quicker(f"All analyses of {len(seeds)} other embryos; the recipe", medians, theirs)
        print("Each embryo:", ", ".join(f"{median(theirs) / each:.1f}x" for each in medians))

    def command(self):
        image = self.built(STILL).planes(0)[0]
        both = (lambda: analysis.command(image).seconds, lambda: analysis.import_of_monai().seconds)
        slower("`analyze` on one still; importing MONAI", *interleaved(3 * self.rounds, *both))

    def round_trip(self):
        from benchmarks.recipe import one_dinov2_small_pass

        passes = [one_dinov2_small_pass()]
        trips = round_trip.stills(self.built(STILL), self.costem, 3 * self.rounds)
        passes.append(one_dinov2_small_pass())
        slower("One still, C-STORE to SR; a DINOv2-S pass", trips.seconds, passes)

        recipes = [self.recipe()()]
        short = round_trip.checkpoints(self.built(REFERENCE), self.costem, self.rounds)
        recipes.append(self.recipe()())
        quicker("Last stack to SR; the recipe", short.seconds, recipes)
        long = round_trip.checkpoints(self.built(TENFOLD), self.costem, 1)
        slower("Last stack of the tenfold recording; of the reference", long.seconds, short.seconds)
        peaks = [spread([each.peak_megabytes], " MB") for each in (long, short)]
        growth = long.peak_megabytes / short.peak_megabytes - 1
        show("Peak PSS for the tenfold recording; for the reference", *peaks, f"{growth:+.0%}")

    def intake(self):
        export = self.built(REFERENCE).folder
        with (
            TemporaryDirectory() as scratch,
            intake.node(Path(scratch, "node")) as ours,
            intake.orthanc(Path(scratch, "shipped"), no_delay=False) as shipped,
            intake.orthanc(Path(scratch, "tuned"), no_delay=True) as tuned,
        ):
            store = partial(intake.store_new, export, Path(scratch, "dicom"))
            for count in (1, 4):
                fast = partial(store, ours, intake.IMAGES, count)
                slow = partial(store, shipped, intake.SLOW_IMAGES * count, count)
                title = f"C-STORE on {count}, sender as shipped; Orthanc as shipped"
                rates(title, *interleaved(self.rounds, fast, slow))
            both = (partial(store, each, intake.IMAGES, 4, no_delay=True) for each in (ours, tuned))
            rates("C-STORE on 4, TCP_NODELAY; Orthanc likewise", *interleaved(self.rounds, *both))
            both = (
                lambda: intake.convert_and_send(ours, export, Path(mkdtemp(dir=scratch))),
                partial(store, shipped, intake.SLOW_IMAGES),
            )
            rates("`convert` then `send`; storescu to Orthanc", *interleaved(self.rounds, *both))
        with TemporaryDirectory() as scratch, stow.receivers(Path(scratch), export) as both:
            rates("STOW-RS, 100 a request; Orthanc's DICOMweb", *interleaved(self.rounds, *both))

    def million(self):
        export = self.built(REFERENCE).folder
        with (
            TemporaryDirectory() as scratch,
            intake.node(Path(scratch, "full"), rows=1_000_000) as full,
            intake.node(Path(scratch, "empty")) as empty,
        ):
            store = partial(intake.store_new, export, Path(scratch, "dicom"))
            both = (partial(store, each, intake.IMAGES, 4, no_delay=True) for each in (full, empty))
            rates("C-STORE with a million indexed; with none", *interleaved(self.rounds, *both))
        writers_turn.measure(export, self.rounds)

    def live(self):
        count, minutes = self.options.embryos, self.options.minutes
        run = live.follow(self.built(live.LIVE), self.costem, count, minutes)
        lags = ", ".join(f"{each:.1f}" for each in run.lags_by_quarter)
        show(
            f"{count:,} live embryos for {minutes:g} minutes",
            f"Median lag by quarter {lags} s, longest {max(run.lags):.1f} s",
            f"A stack: {run.lane_seconds:.2f} s of analysis, {run.core_seconds:.2f} core-seconds",
            f"{run.peak_megabytes:,.0f} MB, {run.stacks} stacks, {run.reports} SRs, "
            f"sender {run.sender_behind_seconds:.1f} s behind, {run.undelivered} undelivered",
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--inputs", type=Path, default=Path("build/benchmarks"), help="a cache")
    parser.add_argument("--seed", type=int, default=11, help="of the simulated embryo")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--recipe-share", type=float, default=1, help="time this share of its frames, and scale up"
    )
    parser.add_argument("--embryos", type=int, default=1000, help="to follow live")
    parser.add_argument("--minutes", type=float, default=20, help="to follow them for")
    options = parser.parse_args()
    options.inputs = options.inputs.absolute()
    run = Run(options)
    print("| Measure; yardstick | Node | Yardstick | Ratio |\n|---|---|---|---|")
    for part in options.only:
        getattr(run, part.replace("-", "_"))()


if __name__ == "__main__":
    main()
