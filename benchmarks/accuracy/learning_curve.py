"""How fast the `quality` model learns a new clinic, on Hung Vuong's day-5 images.

    python -m benchmarks.accuracy.learning_curve DATA --work FOLDER

The node starts from a model of SFU and STORK alone. The clinic's images are dealt into four parts,
with copies of one embryo together. For each part, a node is fed the others' labels through its
review API, and trains after 25, 50, 100 and 150 reviews. So every image is scored once at each
size, by a model that was never fed it. Finished steps are kept in FOLDER.
"""

import argparse
import json
import logging
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

from embryonode import logs
from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.loading.plugins import load_plugins
from embryonode.analysis.runner import Runner
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.config import Config
from embryonode.errors import EmbryonodeError
from embryonode.exports.reading import Context, read_embryos
from embryonode.exports.writing.conversion import convert
from embryonode.intake.profiles import load_profiles
from embryonode.learning.attempts import attempt
from embryonode.models.bundle import Bundle
from embryonode.pipeline.analysing.assessing import Assessing
from embryonode.pipeline.arriving.receiving import Receiving
from embryonode.pipeline.clock import system_clock
from embryonode.pipeline.desk import Desk
from embryonode.rationale.composer import Composer
from embryonode.store.folder import Store, own
from embryonode.store.learnt.candidates import Candidates, folder_of
from embryonode.store.people.accounts import Accounts, Role
from embryonode.store.people.audit import Actor
from embryonode.store.people.credentials import Credentials, Kind
from embryonode.training import splits
from embryonode.training.datasets import Example, read_datasets
from embryonode.training.images.crops import crop_examples
from embryonode.training.reviews.candidate import train_candidate
from embryonode.training.reviews.judging import judge
from embryonode.training.run import Run
from embryonode.training.scores import auc, with_interval
from embryonode.training.tasks import trainable
from embryonode.web.app import create_app
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.quality.training import duplicates

SIZES, PARTS, TIMED = (25, 50, 100, 150), 4, 100
_ALONE = {"quality": {"shadow": True}}
HOURS = 116
"""The images state no time. This is the usual one for day 5."""


def embryonode(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "embryonode", *map(str, words)], check=True)


class Clinic:
    """An embryo's number in the node is its row here, plus one."""

    def __init__(self, data: Path, work: Path) -> None:
        self.work, self.start, self.run = work, work / "start", Run(work / "work")
        if not self.start.exists():
            elsewhere = (data / "sfu", data / "stork", "--architecture", "dinov2-head")
            embryonode("train", "quality", *elsewhere, "--out", self.start, "--work", work / "work")
        examples = read_datasets([data / "hung-vuong"], "quality", work).examples
        self.examples = [each for each in examples if "quality" in each.labels]
        assert splits.unseen(self.examples, Bundle.open(self.start).manifest.trained_on) == (
            self.examples
        )
        self.labels = [each.labels["quality"] for each in self.examples]
        self.groups: list[str] = self.kept("groups", self._groups)
        self.part = np.array(splits.assign_folds(self.groups, self.labels, PARTS, seed=0))
        self._shared = SharedWork(self.run.models_dir)
        # In shadow it reads the stored stage and expansion, which need not be computed again.
        self._runner = Runner(load_plugins(settings=_ALONE), self.run.models_dir)

    def kept(self, name: str, compute: Callable[[], object]):
        if not (path := self.work / f"{name}.json").exists():
            path.write_text(json.dumps(compute()))
            print(f"Done: {name}", file=sys.stderr)
        return json.loads(path.read_text())

    def config(self, name: str) -> Config:
        settings = {"models": {"quality": self.start}, "dicom": {"quiet_seconds": 0}}
        return Config(data_dir=self.work / name, **settings)

    def receive_all(self) -> None:
        config = self.config("received")
        shutil.rmtree(config.data_dir, ignore_errors=True)
        with own(config.place) as store:
            receiving = Receiving(config, store, load_profiles(), system_clock)
            for example, group in zip(self.examples, self.groups, strict=True):
                for file in convert(_record(example, group), self.work / "dicom"):
                    receiving.receive(file.read_bytes(), "MICROSCOPE", "EMBRYONODE")
            runner = Runner(load_plugins(), config.models_dir, config.models)
            composer = Composer(config.models_dir)
            assessing = Assessing(config, store, runner, composer, system_clock)
            for embryo in store.embryos.due(system_clock()):
                assessing.assess(embryo)

    def teach(self, part: int) -> dict[str, object]:
        config, results = self.config(f"part-{part}"), {}
        shutil.rmtree(config.data_dir, ignore_errors=True)
        shutil.copytree(self.work / "received", config.data_dir)
        order = np.random.default_rng(part).permutation(np.flatnonzero(self.part != part))
        with closing(Store(config.place)) as store:
            client, scored = _client(config, store), np.flatnonzero(self.part == part)
            results["0"] = self.score(self.start, scored, store)
            for before, size in zip((0, *SIZES), SIZES, strict=False):
                restaged = sum(self._review(client, row) for row in order[before:size])
                if size == TIMED:
                    shutil.rmtree(copy := self.work / f"timed-{part}", ignore_errors=True)
                    shutil.copytree(config.data_dir, copy)
                results[str(size)] = self.score(self._train(config, store), scored, store)
                print(f"Part {part}, {size} reviews, {restaged} restaged", file=sys.stderr)
                if size >= TIMED:
                    contest = judge(Candidates(store.index).find()[0], config, store)
                    results[f"promotion-{size}"] = contest.objections or ["Promoted."]
        return results

    def score(self, folder: Path, rows: np.ndarray, store: Store) -> list[dict[str, object]]:
        """What the model says of each image, and what the whole node then reports."""
        model, desk, scores = BundledModel(Bundle.open(folder)), Desk(Config(), store), []
        self._runner.use({"quality": folder})
        for row in rows.tolist():
            point = self._shared.time_point_of(self.examples[row].planes)
            prediction = model.predict(point)
            case = desk.case(row + 1)
            found = self._runner.shadow(case.record, case.analysis, "quality").finding("quality")
            scores.append(
                {
                    "row": row,
                    "chance": float(prediction.probabilities[model.classes.index("good")]),
                    "answers": point.location().fault is None and prediction.strangeness <= 1,
                    "is_asked": found is not None,
                    "reported": found and found.value,
                    "is_sure": bool(found and found.value and not found.alternatives),
                }
            )
        return scores

    def time_the_command(self) -> dict[str, float]:
        """As a person would run it: in a new process, with nothing cached."""
        file = self.work / "timed.toml"
        file.write_text('data_dir = "timed-0"\n[models]\nquality = "start"\n')
        began, before = time.monotonic(), _seconds_of_children()
        embryonode("train", "quality", "--from-reviews", "--config", file)
        return {"wall": time.monotonic() - began, "cpu": _seconds_of_children() - before}

    def _groups(self) -> list[str]:
        crops = crop_examples(self.examples, FUSED_CROP, self.run).inputs
        return duplicates.joined(splits.groups_of(self.examples), crops, [""] * len(crops))

    def _review(self, client: TestClient, row: int) -> bool:
        """The API takes no quality for an embryo that is staged too early. True if it was."""
        url, label = f"/api/embryos/{row + 1}/review", self.labels[row]
        for stage in ({}, {"stage": "blastocyst" if label == "good" else "morula"}):
            entries = {"token": client.get(url).json()["token"]}
            answer = client.post(url, json=entries | {"values": {"quality": label} | stage})
            if answer.status_code == 201:
                return bool(stage)
        raise RuntimeError(answer.text)

    def _train(self, config: Config, store: Store) -> Path:
        """With too few reviews of one class, the node goes on with the model that it has."""
        by, recipe = Actor("the benchmark", system_clock()), trainable("quality")
        try:
            with attempt(config.data_dir, Candidates(store.index), "quality", by) as number:
                train_candidate(number, "quality", recipe, config, store, self.run)
        except EmbryonodeError as error:
            print(error, file=sys.stderr)
            return self.start
        return folder_of(config.data_dir, number)


def _record(example: Example, group: str):
    known = {"patient_id": Path(group).name, "embryo_id": example.embryo, "start_hours": HOURS}
    [embryo] = read_embryos(example.planes, Context(**known))
    return embryo.record


def _client(config: Config, store: Store) -> TestClient:
    by = Actor("the benchmark", system_clock())
    account = Accounts(store.index).add("labels", "Published Labels", [Role.EMBRYOLOGIST], by)
    token = Credentials(store.index).issue(account, Kind.TOKEN, timedelta(days=1), by)
    headers = {"Authorization": f"Bearer {token}"}
    return TestClient(create_app(config, store), base_url="http://127.0.0.1", headers=headers)


def _seconds_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def line(size: int, scores: list[dict], clinic: Clinic) -> str:
    column = {name: np.array([each[name] for each in scores]) for name in scores[0]}
    labels, groups = (np.array(each)[column["row"]] for each in (clinic.labels, clinic.groups))
    reported, sure = np.isin(column["reported"], ["good", "poor"]), column["is_sure"]

    def area(rows: np.ndarray) -> float:
        return auc(labels[rows] == "good", column["chance"][rows])

    right = column["reported"] == labels
    cells = (
        size,
        with_interval(groups, area, ".2f"),
        with_interval(groups, lambda rows: column["answers"][rows].mean(), ".0%"),
        f"{reported.sum()} of {column['is_asked'].sum()}",
        f"{area(np.flatnonzero(reported)):.2f}" if len(set(labels[reported])) > 1 else "",
        f"{right.sum()} of {reported.sum()}",
        f"{(right & sure).sum()} of {sure.sum()}",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    logs.configure(logging.ERROR)
    arguments.work.mkdir(parents=True, exist_ok=True)
    clinic = Clinic(arguments.data, arguments.work.absolute())
    clinic.kept("received", clinic.receive_all)
    parts = [clinic.kept(f"part-{n}", lambda n=n: clinic.teach(n)) for n in range(PARTS)]
    spent = clinic.kept("timed", clinic.time_the_command)
    print(f"{len(clinic.examples)} images of {len(set(clinic.groups))} embryos.\n")
    print("| Reviews | AUC | Model answers | Node reports | AUC of those | Right | Sure: right |")
    print("|---" * 7 + "|")
    for size in (0, *SIZES):
        print(line(size, [each for part in parts for each in part[str(size)]], clinic))
    for size in SIZES[SIZES.index(TIMED) :]:
        print(f"\nPromotion after {size} reviews:")
        print("\n".join(" ".join(part[f"promotion-{size}"]) for part in parts))
    print(f"\nTraining on {TIMED} reviews: {spent['wall']:.0f} s, and {spent['cpu']:.0f} s of CPU.")


if __name__ == "__main__":
    main()
