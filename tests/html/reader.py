"""Ways to read a figure's dots, a report's data, and a report with a mouse in Chromium."""

import base64
import csv
import io
import json
import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.image import imread

# A map fills its box but for this margin.
MARGIN = 1.06
_UNFOLD = "document.querySelectorAll('main > details:not(#rows)').forEach((d) => (d.open = true))"


def lacking(message):
    required = os.environ.get("STEERMAP_REQUIRE_BROWSER") == "1"
    (pytest.fail if required else pytest.skip)(message)


def colors_by_row(ax, Z):
    (dots,) = ax.collections
    drawn = zip(dots.get_offsets().tolist(), dots.get_facecolors(), strict=True)
    color_at = {tuple(place): to_hex(color) for place, color in drawn}
    return np.array([color_at[tuple(place)] for place in Z.tolist()])


def unpack(value):
    if "planes" not in value:
        return value
    planes = [zlib.decompress(base64.b64decode(plane)) for plane in value["planes"]]
    if value["kind"] == "texts":
        return json.loads(planes[0])
    numbers = np.column_stack([np.frombuffer(plane, np.uint8) for plane in planes])
    if value["kind"] == "float":
        return numbers.view(f"<f{len(planes)}").ravel()
    return numbers @ 256 ** np.arange(len(planes))


def nearest_color(seen, colors):
    """Dots are drawn a little translucent, on white."""
    drawn = 0.85 * np.array([to_rgb(color) for color in colors]) + 0.15
    return np.abs(seen[:, None] - drawn).sum(axis=2).argmin(axis=1).tolist()


def page_data(report):
    text = re.search(r'<script id="data"[^>]*>(.*?)</script>', report.html, re.DOTALL)[1]
    return json.loads(text, object_hook=unpack)


def page_text(report):
    body = report.html[report.html.index("<body>") : report.html.index('<script id="data"')]
    return " ".join(re.sub(r"<[^>]*>", " ", body).replace("&#39;", "'").split())


class Reader:
    def __init__(self, browser, path, width=1280, height=900, unfolded=True, **options):
        self.page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.page.set_default_timeout(30_000)
        self.problems = []
        address = Path(path).as_uri()
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        self.page.on(
            "request",
            lambda r: not r.url.startswith((address, "data:")) and self.problems.append(r.url),
        )
        self.page.goto(address)
        if self["#map"].count():
            self.settle()
        if unfolded:
            self.page.evaluate(_UNFOLD)

    def reload(self):
        self.page.reload()
        self.settle()
        self.page.evaluate(_UNFOLD)

    def figure(self, file_format, **settings):
        """Save the figure from its dialog."""
        self["#figure-open"].click()
        for name, value in settings.items():
            self[f"#figure-{name}"].fill(str(value))
            self[f"#figure-{name}"].blur()
        path = self.saved(f"#save-{file_format}")
        self["#figure-close"].click()
        return path

    def close(self):
        self.page.close()
        assert self.problems == []

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        self["#map[aria-busy=false]"].wait_for()

    def pixels(self, Z, positions, panel=None):
        """Where positions of the map Z should be on the screen, when all of it is in view."""
        self["#map"].scroll_into_view_if_needed()
        self.settle()
        box = self["#map"] if panel is None else self["#marks > g > rect"].nth(panel)
        return fitted(Z, positions, box.bounding_box())

    def colors(self, Z, rows, panel=None):
        across, down = self.pixels(Z, Z[rows], panel).astype(int).T
        self.page.mouse.move(0, 0)
        return imread(io.BytesIO(self.page.screenshot()))[down, across, :3]

    def hover(self, Z, row):
        self.page.mouse.move(*self.pixels(Z, Z[row]))

    def click(self, Z, row):
        self.page.mouse.click(*self.pixels(Z, Z[row]))

    def lasso(self, Z, corners, panel=None):
        self.page.get_by_label("Lasso").check()
        drag(self.page.mouse, self.pixels(Z, np.array(corners), panel))

    def touch(self, *paths):
        """Move one finger along each path, all at once."""
        session = self.page.context.new_cdp_session(self.page)
        for step, places in enumerate(zip(*paths, strict=True)):
            fingers = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(places)]
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        session.detach()

    def search(self, text, *keys):
        self["#search"].fill(text)
        for key in keys:
            self["#search"].press(key)

    def legend(self, name):
        return self["#legend"].get_by_title(name, exact=True)

    def table(self, selector):
        lines = self[f"{selector} tbody tr"].all_inner_texts()
        return [line.split("\t") for line in lines]

    def saved(self, selector):
        with self.page.expect_download() as saved:
            self[selector].click()
        return Path(saved.value.path())

    def download(self, selector):
        with self.saved(selector).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def decided(self):
        """The rows of the downloaded labels that have a decision."""
        lines = self.download("#corrections-download")
        return {line.pop("id"): tuple(line.values()) for line in lines if line["decision"]}

    def add_filter(self, column, **fields):
        if not self["#filters"].is_visible():
            self["#filter"].click()
        self["#filter-column"].fill(column)
        for name, value in fields.items():
            self[f"#filter-{name}"].fill(str(value))
        self["#filter-add"].click()

    def selected_ids(self):
        return [line["id"] for line in self.download("#selection-download")]


def fitted(Z, positions, box):
    corner, size = np.array([[box["x"], box["y"]], [box["width"], box["height"]]])
    scale = (size / np.ptp(Z, axis=0)).min() / MARGIN
    centre = (Z.min(axis=0) + Z.max(axis=0)) / 2
    return corner + size / 2 + scale * (positions - centre) * [1, -1]


def drag(mouse, pixels):
    mouse.move(*pixels[0])
    mouse.down()
    for pixel in pixels[1:]:
        mouse.move(*pixel)
    mouse.up()
