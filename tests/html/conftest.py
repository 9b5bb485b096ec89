import os
import shutil

import pytest

from tests.html import orchard
from tests.html.reader import Reader, lacking

BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def browser():
    found = os.environ.get("STEERMAP_BROWSER") or next(
        filter(None, map(shutil.which, BROWSER_NAMES)), None
    )
    if not found:
        lacking("the report's browser tests need Chromium: put it on PATH or in STEERMAP_BROWSER")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which(found) or found, args=BROWSER_FLAGS
        )
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens a file; the test fails if the page logs an error or makes a request."""
    readers = []

    def open_(path, **options):
        readers.append(Reader(browser, path, **options))
        return readers[-1]

    yield open_
    for reader in readers:
        reader.close()


@pytest.fixture(scope="module")
def orchard_path(tmp_path_factory):
    return orchard.write_report(tmp_path_factory.mktemp("orchard") / "report.html")


@pytest.fixture
def reader(open_page, orchard_path):
    """The orchard's page, with an empty storage."""
    return open_page(orchard_path)
