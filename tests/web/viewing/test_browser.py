import pytest
from playwright.sync_api import expect

from tests.peers import browser

COLOUR = """() => {
  const canvas = document.querySelector("canvas");
  const [x, y] = [canvas.width / 3, canvas.height / 1.7];
  return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
}"""


def poll(page):
    page.evaluate("htmx.trigger('#now', 'refresh')")


def test_an_embryo_is_read_by_keyboard_and_stays_current(graded, browse, photo):
    for hours, grey in [(20, 40), (28, 80), (116, 120)]:
        graded.receive(*(photo("E1", hours, grey + offset, offset) for offset in (-15, 0, 15)))
    graded.receive(photo("E1", 44, spoil=lambda stream: stream[:-60]))
    graded.assess()
    page = browse()
    page.goto("/embryos/1")
    caption, shown = page.locator("figcaption"), page.locator("#shown-frame")

    def press(key, expected):
        page.keyboard.press(key)
        expect(caption).to_have_text(expected)
        return page.evaluate(COLOUR)[:3]

    expect(caption).to_have_text("116.0 h Plane 2 of 3, 0 µm")
    assert press("Home", "20.0 h Plane 2 of 3, 0 µm") == pytest.approx([40] * 3, abs=5)
    assert press("ArrowUp", "20.0 h Plane 3 of 3, +15 µm") == pytest.approx([55] * 3, abs=5)
    press("n", "28.0 h Plane 3 of 3, +15 µm")
    expect(shown).to_have_value("1")
    press("f", "28.0 h Fused from 3 planes")
    red, _, blue = press("e", "116.0 h Fused from 3 planes")
    assert red > blue + 100
    page.audit("embryo")
    press("ArrowLeft", "44.0 h")
    expect(page.locator("[data-problem]")).to_contain_text("cut short")
    assert press("ArrowLeft", "28.0 h Fused from 3 planes") == pytest.approx([80] * 3, abs=8)
    expect(page.locator("#legend")).to_contain_text("belongs to the image at 116.0 h")

    page.keyboard.press("2")
    comment = page.get_by_label("Comment")
    comment.press_sequentially("f 1 n")
    graded.receive(photo("E1", 10), photo("E1", 140))
    graded.assess()
    poll(page)
    expect(page.locator(".last-image")).to_contain_text("140.0 h")
    expect(shown).to_have_value("2")
    expect(caption).to_have_text("28.0 h Fused from 3 planes")
    expect(comment).to_have_value("f 1 n")
    expect(comment).to_be_focused()


def test_a_cohort_shows_one_hour_and_says_where_it_has_no_image(graded, browse, photo):
    graded.receive(photo("<b>E1</b>", 44), photo("<b>E1</b>", 116), photo("p2", 44.2))
    graded.assess()
    page = browse("viewer", viewport=browser.TABLET)
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("testerson\n")
    page.wait_for_url("**/?q=testerson")
    page.audit("worklist")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    hours = page.locator("[data-hour]")
    expect(hours).to_have_text(["116.0 h", "44.2 h"])
    page.keyboard.press("l")
    expect(hours).to_have_text(["116.0 h", ""])
    expect(page.locator("#film-2")).to_contain_text("No image near 116.0 h. Its last is at 44.2 h.")
    page.emulate_media(color_scheme="dark")
    page.audit("cohort")
    page.keyboard.press("l")
    expect(hours).to_have_text(["116.0 h", "44.2 h"])
    page.keyboard.press("Home")
    page.keyboard.press("Space")
    expect(page.locator("#hour")).to_have_text("116.0 h")

    graded.receive(photo("p2", 116.1))
    graded.assess()
    poll(page)
    expect(hours).to_have_text(["116.0 h", "116.1 h"])
    page.keyboard.press("ArrowLeft")
    expect(hours).to_have_text(["44.0 h", "44.2 h"])
    page.get_by_role("link", name="<b>E1</b>").press("Enter")
    expect(page.locator("h1")).to_have_text("<b>E1</b>")
    expect(hours).to_have_text(["44.0 h"])
