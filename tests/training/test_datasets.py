import shutil

import pytest

from embryonode.errors import EmbryonodeError
from embryonode.training.datasets import read_datasets


def read(*paths):
    return read_datasets(paths, "stage", paths[0].parent / "work")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize(
    "text",
    [
        "path,patient,embryo,stage,hours\nimages/a.jpg,P1,1,t4,44.5\n",
        "\ufeffLabels, May\r\n\r\nFile;Patient ID;Embryo ID;STAGE;HPI\r\n"
        ";;;;\r\nimages\\a.jpg;p1;1;t4;44,5",
    ],
)
def test_a_manifest_is_read_as_a_laboratory_saves_it(tmp_path, text):
    touch(tmp_path, "images/a.jpg")
    (tmp_path / "labels.csv").write_text(text)
    [example] = read(tmp_path / "labels.csv").examples
    assert example.planes == (tmp_path / "images/a.jpg",)
    assert (example.patient, example.labels, example.hours) == ("p1", {"stage": "t4"}, 44.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,stage\na.jpg,t4", "line 2: it names no embryo or patient"),
        ("path,embryo\nb.jpg,1", "line 2: there is no image"),
    ],
)
def test_a_faulty_manifest_is_refused_by_line(tmp_path, text, message):
    touch(tmp_path, "a.jpg")
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(EmbryonodeError, match=message):
        read(tmp_path / "labels.csv")


def test_class_folders_keep_an_embryo_together_across_classes(tmp_path):
    touch(tmp_path, "2-cell/E1/a.png", "4-cell/e1_44h.png", "2-cell/D1_WELL7_RUN9.JPG")
    touch(tmp_path, "4-cell/D1_WELL7_RUN90.JPG", "4-cell/Thumbs.db", "4-cell/._x.png")
    found = sorted((e.embryo, e.labels["stage"]) for e in read(tmp_path).examples)
    assert found == [(e, stage) for e in ("d1_well7", "e1") for stage in ("2-cell", "4-cell")]


def test_the_nantes_archives_are_read_packed_or_not(data, tmp_path):
    root, recording = tmp_path / "nantes", data / "nantes/sequences/AA83-7"
    for plane in ("embryo_dataset", "embryo_dataset_F-15", "embryo_dataset_F15"):
        (root / plane / "AA83-7").mkdir(parents=True)
        for run in (2, 97, 98):
            shutil.copy(next(recording.glob(f"*_RUN{run}.jpeg")), root / plane / "AA83-7")
    shutil.copytree(data / "nantes/timelines-original", root / "embryo_dataset_annotations")
    packed = [
        tmp_path / shutil.make_archive(str(tmp_path / part.name), "gztar", root, part.name)
        for part in root.iterdir()
    ]
    for dataset in (read(root), read(*packed)):
        assert [e.labels.get("stage") for e in dataset.examples] == [None, "tPNf", "t2"]
        planes = [plane.parents[1].name[14:] for plane in dataset.examples[0].planes]
        assert planes == ["_F-15", "", "_F15"]
        assert (dataset.examples[0].patient, dataset.timelines["AA83-7"]["t4"]) == ("AA83", 178)
        assert (dataset.examples[0].frame, dataset.timelines["AA83-7"]["end"]) == (2, 286)


def test_the_kromp_archive_is_read_with_its_grades_counted_from_one(data, tmp_path):
    root = tmp_path / "kromp"
    touch(root, "Images/0004_03.png", "Images/420_02.png")
    shutil.copy(data / "kromp/train.csv", root / "Gardner_train_silver.csv")
    shutil.copy(data / "kromp/test.csv", root / "Gardner_test_gold_onlyGardnerScores.csv")
    packed = tmp_path / shutil.make_archive(str(tmp_path / "20123153"), "zip", root)
    for dataset in (read(root), read(packed)):
        parts = ("gardner-expansion", "gardner-icm", "gardner-te")
        grades = {e.patient: "".join(e.labels[part] for part in parts) for e in dataset.examples}
        assert grades == {"420": "4AA", "4": "3BB"}


def test_the_public_collection_keeps_its_known_traps_out(data, tmp_path):
    dataset = read_datasets([data], "stage", tmp_path)
    by_embryo = {example.embryo: example for example in dataset.examples}
    assert len({e.group for e in dataset.examples if e.embryo.startswith("DE069")}) == 1
    assert not any(e.labels for e in dataset.examples if e.embryo == "AAL839-6")
    assert [plane.stem.split("_")[-2] for plane in by_embryo["23765483"].planes][:2] == [
        "-45",
        "-30",
    ]
    assert {e.source for e in dataset.examples if e.generated} == {"presacan-synthetic"}
    assert dataset.credits.keys() == {example.source for example in dataset.examples}
