import PIL.Image
import pytest
from PIL.ExifTags import IFD, Base

from embryonode.config import Config
from embryonode.web.uploading import form
from tests.pipeline.images import encoded, image
from tests.web.laboratory import photograph

CYCLE = {"patient_id": "P-1", "inseminated_at": "2024-03-04 21:00"}


@pytest.fixture
def client(log_in):
    return log_in()


@pytest.fixture
def upload(client):
    """Of photographs by seed, or of (name, content). Gives the answers, or the refusal."""

    def upload(*files, **labels):
        named = [
            each if isinstance(each, tuple) else ("image.jpg", photograph(each)) for each in files
        ]
        data = CYCLE | {"embryo": "E1", "taken_at": "116 h"} | labels
        answer = client.post("/api/uploads", data=data, files=[("files", each) for each in named])
        if answer.status_code == 422:
            return answer.json()["detail"]
        assert answer.status_code == (207 if any(f["problem"] for f in answer.json()) else 200)
        return answer.json()

    return upload


def hours(client, number):
    return [f["hours"] for f in client.get(f"/api/embryos/{number}/recording").json()["frames"]]


def correct(client, number, **asked):
    answer = client.post(f"/api/embryos/{number}/corrections", json={"reason": "A slip"} | asked)
    assert answer.status_code == 201, answer.text


def test_a_photograph_gets_a_result_and_tomorrows_joins_it(upload, client, stages, trail):
    [first] = upload(1, taken_at="6.3.2024 5:00 pm", family_name="Müller", cycle="IVF 2")
    assert (first["embryo_id"], first["hours"], first["joined"]) == (1, 44, False)
    assert "Analysing" in client.get("/embryos/1/outcome").text
    [second] = upload(2, embryo=" e1 ", inseminated_at="", cycle="ivf 2", taken_at="68h")
    assert (second["embryo_id"], second["joined"]) == (1, True)
    stages.run()
    assert hours(client, 1) == [44, 68]
    assert "8 or more cells at 68 h" in client.get("/embryos/1/outcome?hours=68").text
    assert len(stages.sent()) == 1
    assert [each.embryo for each in trail(action="uploaded")] == [1, 1]
    offered = client.post("/upload/known", data={"patient_id": "p-1"}).text
    assert all(each in offered for each in ("Müller", "cycle IVF 2", "Embryo E1"))


@pytest.mark.parametrize(
    "other", [{"patient_id": "P-2"}, {"inseminated_at": "2024-05-04 21:00"}, {"cycle": "B"}]
)
def test_the_same_name_in_another_cycle_or_patient_is_another_embryo(upload, other):
    upload(1, cycle="A", taken_at="44 h")
    assert upload(2, **other)[0]["embryo_id"] == 2


def test_a_label_that_cannot_be_right_is_refused_with_its_cause(upload, stages):
    upload(1, cycle="A", family_name="Müller", taken_at="44 h")
    for labels, told in [
        ({"patient_id": ""}, "Give the patient's ID"),
        ({"patient_id": "p-1"}, "known by the ID 'P-1'"),
        ({"family_name": "Other"}, "is that of Müller"),
        ({"inseminated_at": ""}, "time of insemination or the cycle"),
        ({"inseminated_at": "2024-06-04 21:00", "cycle": "A"}, "a name of its own"),
        ({"inseminated_at": "2024-03-04 15:00"}, "was inseminated at 2024-03-04 21:00"),
        ({"taken_at": "44 h"}, "another image from that time"),
        ({"taken_at": "2024-03-01 10:00"}, "before the insemination"),
        ({"taken_at": "5"}, "write 5 h"),
        ({"taken_at": ""}, "Say when it was taken"),
        ({"embryo": ""}, "Say which embryo"),
        ({"embryo": "a\\b"}, "no backslash"),
        ({"pixel_size_um": "nan"}, "pixel size"),
    ]:
        answer = upload(2, **labels)
        assert told in (answer if isinstance(answer, str) else answer[0]["problem"])
    assert stages.assess().instances == 1


def test_several_photographs_are_one_embryo_only_when_that_is_said(upload, client, stages):
    assert all("2 files are named 'E1'" in each["problem"] for each in upload(1, 2))
    assert [each["embryo_id"] for each in upload(1, 2, embryo=["A", "B"])] == [1, 2]
    planes = [(f"F{offset}.jpg", photograph(9 + n)) for n, offset in enumerate((15, -15, 0))]
    assert {each["embryo_id"] for each in upload(*planes, one_embryo="true")} == {3}
    unplaced = upload(30, 31, embryo="U", one_embryo="true")
    assert all("name them by depth" in each["problem"] for each in unplaced)
    runs = [(f"RUN{n}.jpg", photograph(20 + n)) for n in (1, 2)]
    assert "number a recording" in upload(*runs, embryo="R", one_embryo="true")[0]["problem"]
    stages.run()
    [frame] = client.get("/api/embryos/3/recording").json()["frames"]
    assert frame["offsets_um"] == [-15, 0, 15]


def test_a_stack_is_known_by_the_names_that_convert_reads(upload, client, stages):
    planes = [(f"23765483_{z}_x.jpg", photograph(n)) for n, z in enumerate((15, -15, 0))]
    assert {each["embryo_id"] for each in upload(*planes, one_embryo="true")} == {1}
    stages.run()
    [frame] = client.get("/api/embryos/1/recording").json()["frames"]
    assert frame["offsets_um"] == [-15, 0, 15]


def test_a_photograph_and_a_stack_cannot_share_a_time(upload):
    planes = [(f"F{z}.jpg", photograph(n)) for n, z in enumerate((15, -15, 0))]
    upload(*planes, embryo="A", one_embryo="true")
    upload(8, embryo="B")
    refused = upload(9, embryo="A") + upload(*planes, embryo="B", one_embryo="true")
    assert all("another image from that time" in each["problem"] for each in refused)


def test_a_bad_file_is_named_and_nothing_else_is_lost(upload):
    bad = {
        "cut short": ("cut.png", photograph(1, "PNG")[:900]),
        "not a JPEG": ("../../notes.txt", b"Day 5"),
        "empty": ("none.jpg", b""),
        "HEIC": ("IMG_1.HEIC", b"\0\0\0\x18ftypheic" + bytes(200)),
        "not a DICOM": ("x.dcm", b"Day 5"),
        "a copy of image.jpg": ("again.jpg", photograph(1)),
    }
    good, *refused = upload(1, *bad.values(), embryo=[*"ABCDEFG"])
    assert (good["problem"], good["embryo_id"]) == (None, 1)
    for (told, (name, _)), answer in zip(bad.items(), refused, strict=True):
        assert (answer["name"], answer["embryo_id"]) == (name, None)
        assert told in answer["problem"]


def test_sending_it_again_changes_nothing(upload, stages):
    upload(1)
    [again] = upload(1)
    assert (again["embryo_id"], again["note"]) == (1, "It was here already.")
    assert "this very image already" in upload(1, taken_at="115 h")[0]["problem"]
    assert stages.assess().instances == 1


def test_a_phones_photograph_is_timed_by_its_camera_if_nothing_is_typed(upload):
    exif = PIL.Image.Exif()
    exif[Base.Orientation] = 6
    taken = {Base.DateTimeOriginal: "2024:03:09 09:00:00", Base.OffsetTimeOriginal: "+01:00"}
    exif.get_ifd(IFD.Exif).update(taken)
    depth = {"save_all": True, "append_images": [PIL.Image.new("L", (8, 8))]}
    files = [("image.jpg", photograph(1, exif=exif, progressive=True))]
    files += [("image.jpg", photograph(2, "MPO", exif=exif, **depth))]
    for answer in upload(*files, embryo=["A", "B"], taken_at=""):
        assert (answer["hours"], answer["note"]) == (116, "The time is the camera's.")


def test_what_shows_no_embryo_says_so_and_is_sent_nowhere(upload, client, stages):
    upload(1, embryo="thumb")
    stages.run()
    assert "This is no embryo. Nothing is sent" in client.get("/embryos/1/outcome").text
    assert stages.sent() == []


def test_dicom_keeps_its_own_labels_and_a_photograph_can_join_it(upload, client, stages):
    dicom = ("IM0001", encoded(image("E7", 44.0)))
    assert "not name the patient you typed" in upload(dicom)[0]["problem"]
    assert upload(dicom, patient_id="")[0]["embryo_id"] == 1
    assert upload(1, patient_id="MRN-4711", embryo="E7")[0]["embryo_id"] == 1
    stages.run()
    assert hours(client, 1) == [44, 116]


@pytest.mark.parametrize(
    "asked", [{"kind": "retraction"}, {"kind": "reassignment", "patient_id": "Q"}]
)
def test_a_name_is_free_again_once_its_embryo_is_retracted_or_reassigned(upload, client, asked):
    upload(1, taken_at="44 h")
    correct(client, 1, **asked)
    assert upload(2)[0]["embryo_id"] == 2


def test_after_a_split_no_photograph_goes_to_a_part_that_it_does_not_name(upload, client, stages):
    upload(1, 2, taken_at=["44 h", "45 h"], one_embryo="true")
    correct(client, 1, kind="split", from_frame=1, embryo="E2")
    left, split_off = upload(3, 4, embryo=["E1", "E2"])
    assert (left["embryo_id"], split_off["embryo_id"]) == (1, 2)
    stages.run()
    assert (hours(client, 1), hours(client, 2)) == ([44, 116], [45, 116])


def test_limits_are_stated(upload, monkeypatch):
    assert "may have 100" in upload(*[("x.jpg", b"x")] * 101)
    assert "once for each file" in upload(1, 2, 3, embryo=["A", "B"])
    monkeypatch.setattr(form, "MAX_FILE_MEGABYTES", 1)
    large, small = upload(("large.tif", bytes(2 << 20)), 1, embryo=["A", "B"])
    assert ("limit of 1 MB" in large["problem"], small["embryo_id"]) == (True, 1)


class TestRoutes:
    @pytest.fixture
    def stages(self, stages):
        route = {"name": "study", "calling_ae": ["CONSOLE"], "match": {"PatientID": ["P-1"]}}
        stages.config = Config(**dict(stages.config) | {"routes": [route]})
        return stages

    def test_an_upload_takes_its_route_or_is_refused(self, upload):
        assert upload(1)[0]["problem"] is None
        assert "No route matches" in upload(2, patient_id="P-2")[0]["problem"]
