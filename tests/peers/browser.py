"""Chromium, driven by Playwright, and axe-core's judgement of a page."""

from contextlib import contextmanager

from tests.requirements import ROOT, library, program, require

AXE = ROOT / "tests/peers/node_modules/axe-core/axe.min.js"
LAPTOP = {"width": 1366, "height": 850}
TABLET = {"width": 820, "height": 1100}


@contextmanager
def chromium():
    path = program("chromium", "chromium")
    library("playwright", "dev")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # As long as an action may take, on a busy machine.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


def serious_issues(page):
    """What axe calls serious or critical, each with the elements at fault."""
    require(AXE.exists(), "axe-core is not installed (npm ci --prefix tests/peers)")
    page.evaluate(AXE.read_text())  # A script element would be refused by the page's policy.
    return [
        f"{issue['id']}: {issue['help']}: {[node['html'] for node in issue['nodes'][:3]]}"
        for issue in page.evaluate("axe.run()")["violations"]
        if issue["impact"] in ("serious", "critical")
    ]
