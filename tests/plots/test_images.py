from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

import steermap as sm
from steermap.plots.images import map_axes, write_figure, write_placement_image
from steermap.plots.palette import MUTED, as_rgb, ramp
from steermap.validation.labels import as_labels

NAMES = ["$\\broken{$", "$a_b$", "</svg><b>&", "=1+1", "_hidden", "Ελλάς", "Москва", "bell\a"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def clusters():
    codes = np.arange(6000) % 8
    Z = np.column_stack(np.divmod(codes, 3)) + np.random.default_rng(0).normal(0, 0.1, (6000, 2))
    return Z, as_labels(np.array(NAMES)[codes], 6000)


def where(image, color, tolerance=25):
    return np.argwhere(np.abs(255 * image[..., :3] - as_rgb([color])).max(axis=2) < tolerance)


def test_vector_files_keep_their_text_and_are_the_same_each_time(clusters, tmp_path):
    before = matplotlib.rcParams.copy()
    for run in "ab":
        paths = [tmp_path / f"{run}.{suffix}" for suffix in ("svg", "pdf", "png")]
        write_figure(paths, sm.plot(*clusters, title="Title", ax=map_axes()))
    for path in paths:
        assert path.read_bytes() == path.with_stem("a").read_bytes()
    svg = ElementTree.parse(paths[0])
    texts = [text.text for text in svg.iter(f"{SVG}text")]
    assert "Title" in texts
    assert all(texts.count(name.rstrip("\a")) == 2 for name in NAMES)
    assert len(list(svg.iter(f"{SVG}image"))) == 1
    assert b"/FontFile2" in paths[1].read_bytes()
    assert b"/Type3" not in paths[1].read_bytes()
    assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.parametrize("n_new", [2_000, 100_000])
def test_novel_rows_lie_on_top_of_the_others_and_of_the_grey_map(clusters, n_new, tmp_path):
    new = np.random.default_rng(0).normal(0, 0.1, (n_new, 2))
    novelty = np.where(np.hypot(*new.T) < 0.1, np.arange(n_new) % 2, 0.0)
    write_placement_image(tmp_path / "new.png", *clusters, new, novelty, "New rows")
    image = imread(tmp_path / "new.png")
    corner = image[len(image) * 2 // 3 :, : image.shape[1] // 3]
    row, column = np.median(where(corner, ramp()[-1], 8), axis=0).astype(int)
    middle = corner[row - 15 : row + 15, column - 15 : column + 15]
    assert len(where(middle, ramp()[-1], 40)) > 2 / 3 * 30**2  # Shuffled, under half are.
    assert len(where(image, MUTED, 8)) > 10_000


def test_no_new_rows_leave_the_old_map(clusters, tmp_path):
    write_placement_image(tmp_path / "new.png", clusters[0], None, np.empty((0, 2)), np.empty(0))
    assert len(where(imread(tmp_path / "new.png"), MUTED, 8)) > 10_000
