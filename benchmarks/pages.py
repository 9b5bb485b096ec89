"""The report: its size, and how it answers in headless Chromium."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import polars as pl

from benchmarks.data import FASHION, load
from benchmarks.harness import ROUNDS, Row
from benchmarks.results import record

_DRAWN = "#map[aria-busy=false]"
# The page fits a map into its box with this margin.
_MARGIN = 1.06
_LASSO_CORNERS = 24


def pages(folder: Path) -> None:
    record("pages", [measure_page(*load(folder, name)) for name in (FASHION, "fashion_shifted")])


def measure_page(X: Any, y: Any) -> Row:
    import steermap as sm

    names = [f"score {index}" for index in range(X.shape[1])]  # Named features are all held.
    result = sm.analyze(pl.DataFrame(X, names), y, shuffle_test=False)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.html")
        result.report(path)
        visits = [in_browser(path, result.embedding) for _ in range(ROUNDS)]
        middle = {key: median(visit[key] for visit in visits) for key in visits[0]}
        return {
            "rows": len(X),
            "MB": f"{path.stat().st_size / 1e6:.1f}",
            **middle,
            "wrong rows": max(visit["wrong rows"] for visit in visits),
        }


def in_browser(path: Path, Z: Any) -> Row:
    """Open the page, draw a star with the mouse, check the rows that it selects, and filter."""
    from matplotlib.path import Path as Polygon
    from playwright.sync_api import sync_playwright

    from steermap.plots.geometry import view_bounds

    with sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("STEERMAP_BROWSER", "chromium"))
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(_DRAWN)
        opening = time.perf_counter() - start

        page.get_by_label("Lasso").check()
        box = page.locator("#map").bounding_box()
        size = np.array([box["width"], box["height"]])
        middle = np.array([box["x"], box["y"]]) + size / 2
        frame = np.reshape(view_bounds(Z), (2, 2))
        scale = (size / np.ptp(frame, axis=1)).min() / _MARGIN
        pixels = middle + scale * (Z - frame.mean(axis=1)) * [1, -1]
        angles = np.linspace(0, 2 * np.pi, _LASSO_CORNERS, endpoint=False)
        radii = size.min() * np.resize([0.1, 0.25], _LASSO_CORNERS)
        star = (middle + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]).round()
        page.mouse.move(*star[0])
        page.mouse.down()
        for corner in star[1:]:
            page.mouse.move(*corner)
        start = time.perf_counter()
        page.mouse.up()
        page.wait_for_selector(_DRAWN)
        selecting = time.perf_counter() - start

        with page.expect_download() as saved:
            page.click("#selection-download")
        selected = pl.read_csv(saved.value.path(), columns=["id"])["id"].to_numpy()

        page.click("#filter")
        page.fill("#filter-column", "score 0")
        page.fill("#filter-low", "0")
        start = time.perf_counter()
        page.click("#filter-add")
        page.wait_for_selector(_DRAWN)
        filtering = time.perf_counter() - start
    inside = np.flatnonzero(Polygon(star).contains_points(pixels))
    return {
        "open seconds": opening,
        "lasso seconds": selecting,
        "filter seconds": filtering,
        "rows in the lasso": len(inside),
        "wrong rows": len(np.setxor1d(selected, inside)),
    }
