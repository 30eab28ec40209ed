import subprocess
import sys
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from pydicom.encaps import get_frame

from tests.pipeline.images import image


def address(client, plane, frame=-1):
    key = client.get("/api/embryos/1/recording").json()["frames"][frame]["key"]
    return f"/api/embryos/1/images/{key}/{plane}"


def pixels(response):
    return np.asarray(PIL.Image.open(BytesIO(response.raise_for_status().content)))


def cut_short(stream):
    return stream[:-60]


def test_a_jpeg_is_passed_through_and_kept_only_by_the_users_browser(stages, log_in, photo):
    stages.receive(sent := photo())
    stages.assess()
    response = log_in("viewer").get(address(log_in(), 0))
    assert response.content == get_frame(sent.PixelData, 0, number_of_frames=1)
    assert response.headers["cache-control"].startswith("private, max-age=")


def test_an_image_needs_a_login_and_is_audited(stages, log_in, photo, stranger, trail):
    stages.receive(photo())
    stages.assess()
    url = address(log_in(), 0)
    assert stranger.get(url).status_code == 401
    log_in("viewer").get(url)
    assert [each.embryo for each in trail(action="viewed", actor="viewer")] == [1]


def test_what_a_browser_would_show_otherwise_is_encoded_again(stages, log_in, photo):
    def turned(stream):
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        block = exif.tobytes()
        return stream[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + stream[2:]

    inverted = photo(hours=20, grey=40, PhotometricInterpretation="MONOCHROME1")
    stages.receive(inverted, photo(hours=44, spoil=turned), image(hours=68))
    stages.assess()
    client = log_in()
    assert pixels(client.get(address(client, 0, 0))).mean() == pytest.approx(215, abs=1)
    assert b"Exif" not in client.get(address(client, 0, 1)).content
    assert np.allclose(pixels(client.get(address(client, 0, 2))).ravel(), range(64), atol=2)


def test_planes_come_in_order_of_depth_and_fuse(stages, log_in, photo):
    stages.receive(photo(grey=150, offset=15), photo(grey=50, offset=-15))
    stages.assess()
    client = log_in()
    assert client.get("/api/embryos/1/recording").json()["frames"][0]["offsets_um"] == [-15, 15]
    means = [pixels(client.get(address(client, plane))).mean() for plane in (0, 1, "fused")]
    assert means == pytest.approx([50, 150, 100], abs=2)
    assert {client.get(address(client, plane)).status_code for plane in (2, -1, "x")} == {404}


def test_a_damaged_plane_is_refused_and_a_fusion_without_it_says_so(stages, log_in, photo):
    stages.receive(photo(offset=0, spoil=cut_short), photo(grey=50, offset=15))
    stages.assess()
    client = log_in()
    damaged = client.get(address(client, 0))
    assert damaged.status_code == 422
    assert "cut short" in damaged.json()["detail"]
    fused = client.get(address(client, "fused"))
    assert fused.headers["image-note"] == "Fused from only 1 of 2 planes"


def test_one_embryos_key_opens_no_others_image(stages, log_in, photo):
    stages.receive(photo("E1"), photo("E2"))
    stages.assess()
    client = log_in()
    for other in (2, 99):
        url = address(client, 0).replace("/1/", f"/{other}/")
        assert client.get(url).status_code == 404


def test_an_overlay_stays_on_its_image_when_an_earlier_one_comes_late(graded, log_in, photo):
    def overlaid_hours():
        recording = log_in().get("/api/embryos/1/recording").json()
        hours = {frame["key"]: frame["hours"] for frame in recording["frames"]}
        return {hours[each["frame"]] for each in (*recording["overlays"], *recording["events"])}

    graded.receive(photo(hours=28), photo(hours=116))
    graded.assess()
    assert overlaid_hours() == {28, 116}
    graded.receive(photo(hours=20))
    assert overlaid_hours() == {28, 116}
    graded.assess()
    assert overlaid_hours() == {28, 116}


def test_the_console_imports_neither_torch_nor_monai():
    check = "import sys, embryonode.web.app; assert not {'torch', 'monai'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
