import shutil

import pytest

from slimpyomo.evaluation import write_report

_OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in _OFFLINE)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a report and open it. It may raise no error, and ask for no other file."""
    page, path, faults = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((path.as_uri(), "data:")) or faults.append(request.url))

    def open_report(*arguments, **options):
        write_report(path, *arguments, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []
