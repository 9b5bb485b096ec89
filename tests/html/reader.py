"""Ways to read a figure's dots, a report's data, and a report with a mouse in Chromium."""

import base64
import csv
import json
import re
from pathlib import Path

import numpy as np
from matplotlib.colors import to_hex

# Where Plotly itself draws a position, whatever the page's own script believes.
_PIXELS = """(panel) => {
  const plot = document.getElementById("map"), suffix = panel ? panel + 1 : "";
  const corner = plot.getBoundingClientRect();
  const drawn = plot.data.find((trace) => trace.xaxis === `x${suffix}`);
  return ["x", "y"].map((name) => {
    const axis = plot._fullLayout[`${name}axis${suffix}`];
    const ends = [Math.min(...drawn[name]), Math.max(...drawn[name])];
    return ends.map((end) => corner[name] + axis._offset + axis.l2p(end));
  });
}"""


def colors_by_row(ax, Z):
    (dots,) = ax.collections
    drawn = zip(dots.get_offsets().tolist(), dots.get_facecolors(), strict=True)
    color_at = {tuple(place): to_hex(color) for place, color in drawn}
    return np.array([color_at[tuple(place)] for place in Z.tolist()])


def unpack(value):
    if "base64" not in value:
        return value
    raw, width = base64.b64decode(value["base64"]), value["width"]
    if value["kind"] == "float":
        return np.frombuffer(raw, f"<f{width}")
    return np.frombuffer(raw, np.uint8).reshape(-1, width) @ 256 ** np.arange(width)


def page_data(report):
    text = re.search(r'<script id="data"[^>]*>(.*?)</script>', report.html, re.DOTALL)[1]
    return json.loads(text, object_hook=unpack)


def page_text(report):
    body = report.html[report.html.index("<body>") : report.html.index('<script id="data"')]
    return " ".join(re.sub(r"<[^>]*>", " ", body).replace("&#39;", "'").split())


class Reader:
    def __init__(self, browser, path, width=1280, height=900):
        self.page = browser.new_page(
            viewport={"width": width, "height": height}, reduced_motion="reduce"
        )
        self.problems = []
        address = Path(path).as_uri()
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        self.page.on("request", lambda r: r.url != address and self.problems.append(r.url))
        self.page.goto(address)

    def close(self):
        self.page.close()
        assert self.problems == []

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def pixels(self, Z, positions, panel=0):
        """Where positions of the map Z are on the screen."""
        self["#map"].scroll_into_view_if_needed()
        first, last = np.array(self.page.evaluate(_PIXELS, panel)).T
        return first + (positions - Z.min(axis=0)) / np.ptp(Z, axis=0) * (last - first)

    def hover(self, Z, row, panel=0):
        x, y = self.pixels(Z, Z[row], panel)
        self.page.mouse.move(x, y)
        self.page.wait_for_timeout(120)  # Plotly looks for a point at most every 50 ms.
        return x, y

    def click(self, Z, row, panel=0):
        self.page.mouse.click(*self.hover(Z, row, panel))

    def lasso(self, Z, corners, panel=0):
        self.page.get_by_label("Lasso").check()
        start, *rest = self.pixels(Z, np.array([*corners, corners[0]]), panel)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for corner in rest:
            self.page.mouse.move(*corner, steps=2)
        self.page.mouse.up()

    def download(self, selector):
        with self.page.expect_download() as saved:
            self[selector].click()
        with Path(saved.value.path()).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def selected_ids(self):
        return [line["id"] for line in self.download("#selection-download")]
