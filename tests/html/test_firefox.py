"""The main jobs in Firefox, which Mozilla's own driver works with real keys and a real mouse."""

import csv
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from matplotlib.image import imread

import steermap as sm
from tests.html.orchard import LABELS, TRUE, X, Z
from tests.html.reader import fitted, lacking


class Firefox:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def __getitem__(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def settle(self):
        Wait(self.driver, 30).until(lambda _: self["#map"].get_attribute("aria-busy") == "false")

    def saved(self, selector, name):
        (path := self.downloads / name).unlink(missing_ok=True)
        self[selector].click()
        Wait(self.driver, 30).until(lambda _: path.exists() and path.stat().st_size)
        return path

    def download(self, selector, name):
        with self.saved(selector, name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        lacking("these tests need Firefox on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    preferences["browser.download.alwaysOpenPanel"] = False
    options = {"prefs": preferences, "workspace": str(folder), "gecko_log": str(folder / "log")}
    driver = Marionette(bin=program, headless=True, port=0, **options)
    driver.start_session()
    driver.set_window_rect(width=1280, height=1000)
    yield Firefox(driver, folder)
    driver.quit()
    driver.cleanup()


@pytest.fixture
def firefox(started, orchard_path, tmp_path):
    started.driver.navigate(shutil.copy(orchard_path, tmp_path / "page.html").as_uri())
    started.settle()
    return started


def test_a_review_by_keys_survives_a_reload_and_is_downloaded(firefox):
    firefox["#review-suspects"].click()
    firefox["#review"].send_keys("ad")
    firefox.driver.refresh()
    firefox.settle()
    assert firefox["#corrections-count"].text == "1 label changed, 1 row dropped"
    lines = firefox.download("#corrections-download", "corrections.csv")
    first, second, _ = sm.audit_labels(X, LABELS).suspects
    assert (lines[first]["corrected_label"], lines[second]["decision"]) == (TRUE[first], "dropped")


def test_a_filter_a_lasso_and_a_comparison(firefox):
    firefox["#filter"].click()
    firefox["#filter-column"].send_keys("age")
    firefox["#filter-low"].send_keys("10", Keys.ENTER)
    firefox["#lasso-mode"].click()
    firefox.settle()
    corners = np.array([(-0.2, -0.2), (4.5, -0.2), (4.5, 7.2), (-0.2, 7.2)])
    first, *others = fitted(Z, corners, firefox["#map"].rect).round().astype(int).tolist()
    mouse = firefox.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(*first).pointer_down()
    for corner in others:
        mouse.pointer_move(*corner)
    mouse.pointer_up().perform()
    lines = firefox.download("#selection-download", "selection.csv")
    assert [int(line["id"]) for line in lines] == list(range(10, 40))
    firefox["#pin"].click()
    firefox["#legend [title=beech]"].click()
    rows = np.arange(120)
    expected = sm.contrast(X, (rows >= 10) & (rows < 40), LABELS == "beech").verdict
    assert firefox["#verdict b"].text.lower() == f"{expected}."


def test_clusters_are_merged_and_a_figure_is_saved(firefox):
    firefox["#clusters summary"].click()
    for place in 1, 2:
        firefox[f"#cluster-table tr:nth-child({place}) input"].click()
    firefox["#cluster-name"].send_keys("both", Keys.ENTER)
    lines = firefox.download("#clusters-download", "cluster_labels.csv")
    assert [line["corrected_label"] for line in lines].count("both") == 80
    firefox["#figure-open"].click()
    assert "beech" in ElementTree.parse(firefox.saved("#save-svg", "map.svg")).getroot().itertext()
    pixels = imread(firefox.saved("#save-png", "map.png"))
    assert pixels.shape[1] == round(180 / 25.4 * 300) and pixels[..., :3].min() < 0.2
