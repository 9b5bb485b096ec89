"""Figures from the page, the command and Python, as a program that is no browser reads them."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.image import imread
from playwright.sync_api import expect

import steermap as sm
from steermap.cli.app import main
from tests.html import orchard
from tests.html.reader import colors_by_row, lacking

SVG = "{http://www.w3.org/2000/svg}"
DARK2 = [to_hex(color) for color in colormaps["Dark2"].colors]


def mupdf(path, suffix, *flags):
    if not shutil.which("mutool"):
        lacking("these tests need MuPDF's mutool on PATH")
    output = path.with_name(f"drawn.{suffix}")
    subprocess.run(["mutool", "draw", "-q", *flags, "-o", output, path], check=True)
    return output


def assert_is_figure(path, title, size):
    """The text is text, and the sheet has the size that was asked for."""
    (sheet,) = ElementTree.parse(mupdf(path, "stext")).iter("page")
    letters = "".join(letter.get("c") for letter in sheet.iter("char"))
    assert all(word in letters for word in (title, "ash", "beech", "cedar"))
    sides = [float(sheet.get(side)) / 72 * 25.4 for side in ("width", "height")]
    assert sides == pytest.approx(size, abs=0.5)


def test_the_page_saves_a_titled_figure_of_any_size_and_palette(reader, tmp_path):
    settings = {"title": "Trees <b>", "width": 89, "height": 70, "palette": "Dark2"}
    path = shutil.copy(reader.figure("svg", **settings), tmp_path / "map.svg")
    assert_is_figure(path, "Trees <b>", (89, 70))
    dots = ElementTree.parse(path).find(f".//{SVG}g[@class='dots']")
    assert {dot.get("fill") for dot in dots} == set(DARK2[:3])

    reader.page.evaluate("() => { window.print = () => {}; }")
    reader["#figure-open"].click()
    reader["#save-pdf"].click()
    reader.page.pdf(path=tmp_path / "map.pdf", prefer_css_page_size=True)
    assert_is_figure(tmp_path / "map.pdf", "Trees <b>", (89, 70))


def test_a_figure_without_room_for_its_map_is_refused(reader):
    reader["#figure-open"].click()
    for name, value in ("height", "40"), ("type", "30"):
        reader[f"#figure-{name}"].fill(value)
        reader[f"#figure-{name}"].blur()
    expect(reader["#figure-status"]).to_contain_text("no room for the map")
    expect(reader["#save-svg"]).to_be_disabled()


def test_every_name_shows_outside_a_browser_and_is_tied_to_its_group(open_page, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(1200) % 40
    Z = rng.normal(0, 0.012, (1200, 2)) + rng.random((40, 2))[y]
    names = np.array([f"group number {code}" for code in range(40)])
    sm.report(Z, Z, names[y], path=tmp_path / "page.html", islands=False)
    reader = open_page(tmp_path / "page.html")
    path = shutil.copy(reader.figure("svg", title=""), tmp_path / "map.svg")
    picture, pixels = ElementTree.parse(path), imread(mupdf(path, "png", "-r", "192"))
    dots = picture.find(f".//{SVG}g[@class='dots']")
    centres = np.array([[dot.get("cx"), dot.get("cy")] for dot in dots], float)
    scale = np.ptp(centres[:, 0]) / np.ptp(Z[:, 0])
    drawn = centres.min(axis=0) + scale * (Z - [Z[:, 0].min(), Z[:, 1].max()]) * [1, -1]
    shift = np.array(re.findall(r"[\d.]+", picture.find(f"{SVG}g").get("transform")), float)

    marks = picture.findall(f".//{SVG}g[@class='name']")
    assert len(marks) == 40
    for mark in marks:
        box = mark.findall(f"{SVG}rect")[-1]
        corner, size = np.array([box.get(k) for k in ("x", "y", "width", "height")], float).reshape(
            2, 2
        )
        own = drawn[names[y] == " ".join(mark.itertext())]
        if (line := mark.find(f"{SVG}line")) is None:
            assert np.all((own > corner) & (own < corner + size), axis=1).any()
        else:
            assert (
                np.abs(own - np.array([line.get("x2"), line.get("y2")], float)).sum(axis=1).min()
                < 0.1
            )
        (left, top), (right, bottom) = (2 * (shift + np.array([corner, corner + size]))).astype(int)
        assert np.mean(pixels[top:bottom, left:right].min(axis=2) < 0.55) > 0.08


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_python_and_the_command_take_the_same_choices(tmp_path, suffix):
    ax = sm.plot(orchard.Z, orchard.TRUE, title="Trees", size=(89, 70), palette={"ash": "red"})
    ax.figure.savefig(tmp_path / f"python.{suffix}")
    assert_is_figure(tmp_path / f"python.{suffix}", "Trees", (89, 70))
    colors = colors_by_row(ax, orchard.Z)[::40]
    assert colors[0] == "#ff0000" and len(set(colors)) == 3

    flags = ["--title", "Trees", "--size", "89x70", "--palette", "Dark2", "--figure", suffix]
    table = str(orchard.write_table(tmp_path / "trees.csv"))
    assert (
        main(["map", table, "--label", "kind", "--method", "pca", *flags, "-o", str(tmp_path)]) == 0
    )
    assert_is_figure(tmp_path / f"map.{suffix}", "Trees", (89, 70))
    assert DARK2[1] in (tmp_path / "quality.json").read_text()


@pytest.mark.parametrize("flags", [["--size", "3x2"], ["--size", "wide"], ["--palette", "tab11"]])
def test_a_wrong_size_or_palette_is_refused_before_the_fit(tmp_path, capsys, flags):
    table = str(orchard.write_table(tmp_path / "trees.csv"))
    assert main(["map", table, *flags, "-o", str(tmp_path / "out")]) == 2
    said = capsys.readouterr().err
    assert f"{flags[0]} takes" in said and "Fitting" not in said
