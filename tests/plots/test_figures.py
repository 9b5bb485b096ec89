import io
import itertools
import warnings

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.image import imread
from sklearn.manifold import trustworthiness
from sklearn.random_projection import GaussianRandomProjection

import steermap as sm
from steermap.plots.geometry import piece_anchors
from steermap.plots.images import map_axes, write_comparison_images, write_figure
from steermap.plots.palette import GREY, PALETTE, as_rgb
from tests.html.reader import colors_by_row

# Machado, Oliveira and Fernandes (2009): what is left of linear RGB without one kind of cone.
PROTANOPIA = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]
DEUTERANOPIA = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture
def comparison(three_classes):
    X, _, y = three_classes
    methods = {"isomap": sm.Isomap(n_neighbors=45), "_random $a": GaussianRandomProjection(2)}
    return sm.compare(X, y, methods=methods, seeds=3, k=10)


def legend_names(holder):
    return [text.get_text() for text in holder.get_texts()]


def test_unlabelled_rows_have_an_entry_and_shift_no_colour(three_classes, ax):
    _, Z, y = three_classes
    partly = y.astype(object)
    partly[::3] = None
    assert sm.plot(Z, partly, ax=ax) is ax
    expected = np.repeat(PALETTE[:3], 40)
    expected[::3] = GREY
    assert np.array_equal(colors_by_row(ax, Z), expected)
    assert legend_names(ax.get_legend()) == ["ash", "beech", "cedar", "unlabelled"]
    assert ax.get_aspect() == 1


def test_a_quantity_shades_from_light_to_dark(three_classes, ax):
    Z = three_classes[1]
    colors = colors_by_row(sm.plot(Z, [np.nan, *np.linspace(0, 1, 119)], ax=ax), Z)
    assert colors[0] == GREY
    assert np.all(np.diff(as_rgb(colors[1::10].tolist()).sum(axis=1, dtype=int)) < 0)


def test_long_names_widen_our_figure_and_never_a_callers(three_classes, ax):
    Z, y = three_classes[1], [f"a rather long name for cell type {row % 26}" for row in range(120)]
    ours = sm.plot(Z, y)
    ours.figure.draw_without_rendering()
    pyplot.close(ours.figure)
    assert np.ptp(ours.transData.transform(Z), axis=0).max() / ours.figure.dpi > 4.5
    assert ours.get_legend().get_window_extent().x1 <= ours.figure.bbox.x1
    assert sm.plot(Z, y, ax=ax).figure.get_figwidth() == Figure().get_figwidth()


def test_a_legend_counts_2_before_10(three_classes, ax):
    sm.plot(three_classes[1], ["k10", "k2", "k1"] * 40, ax=ax)
    assert legend_names(ax.get_legend()) == ["k1", "k2", "k10"]


@pytest.mark.parametrize("n_rows", [6_000, 200_000])
def test_no_class_is_always_on_top(n_rows, tmp_path):
    Z = np.random.default_rng(0).normal(size=(n_rows, 2))
    write_figure([tmp_path / "map.png"], sm.plot(Z, np.arange(n_rows) >= n_rows / 2, ax=map_axes()))
    image = imread(tmp_path / "map.png")
    middle = image[len(image) // 2 :, len(image) // 2 :][:150, :150].reshape(-1, 4)
    blue, orange = (middle[:, 2] > middle[:, 0]).sum(), (middle[:, 2] < middle[:, 0]).sum()
    assert blue / (blue + orange) == pytest.approx(0.5, abs=0.12)


def test_a_painted_map_puts_each_class_in_its_place(ax):
    y = np.arange(60_000) % 2
    Z = np.random.default_rng(0).uniform(size=(60_000, 2)) + y[:, None] * [10, 3]
    (image,) = sm.plot(Z, y, ax=ax).images
    left, right, bottom, top = image.get_extent()
    pixels = np.asarray(image.get_array())[..., :3]
    for code in 0, 1:
        up, across = np.nonzero((pixels == as_rgb(PALETTE)[code]).all(axis=2))
        x = left + (across.mean() + 0.5) / pixels.shape[1] * (right - left)
        height = bottom + (up.mean() + 0.5) / pixels.shape[0] * (top - bottom)
        assert [x, height] == pytest.approx(Z[y == code].mean(axis=0), abs=0.02)


def test_awkward_text_is_drawn_as_it_is(three_classes):
    X, Z, _ = three_classes
    names = ["$\\broken{$", "$a_b$", "</script><b>x", "=1+1", "_hidden", "Ελλάς", "Москва", "Я"]
    y = np.repeat(names, 15)
    left, right = Figure().subplots(1, 2)
    sm.plot(Z, y, ax=left, title=names[0])
    sm.plot_confusion(sm.confusion(X, y), ax=right)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        left.figure.savefig(io.BytesIO())
    assert legend_names(left.get_legend()) == names
    assert sorted(label.get_text() for label in right.get_yticklabels()) == names


def test_a_name_stands_on_its_class_even_when_that_is_torn():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(100, 2)) + np.repeat([[0, 0], [100, 0]], [60, 40], axis=0)
    (_, x, y), (_, far_x, far_y) = piece_anchors(points, np.zeros(100, int), [0])
    assert np.hypot(x, y) < 2 and np.hypot(far_x - 100, far_y) < 2


@pytest.mark.parametrize("vision", [np.eye(3), PROTANOPIA, DEUTERANOPIA])
def test_colours_differ_for_the_colour_blind(vision):
    linear = (as_rgb([GREY, *PALETTE[:10]]) / 255) ** 2.2
    seen = np.clip(linear @ np.transpose(vision), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 0.12


def test_a_misplaced_point_is_the_darkest(three_classes, ax):
    X, Z, _ = three_classes
    Z[5] = Z[100] + 0.01
    sm.plot_distortions(Z, sm.assess(X, Z), "missed_neighbors", ax=ax)
    lightness = as_rgb(colors_by_row(ax, Z).tolist()).sum(axis=1)
    assert lightness[5] == lightness.min() < np.median(lightness)


def test_curves_show_the_indicator(three_classes, ax):
    X, Z, _ = three_classes
    sm.plot_curves(sm.curves(X, Z), ax=ax)
    assert legend_names(ax.get_legend()) == ["Trustworthiness", "Continuity", "R_NX"]
    k, values = ax.lines[0].get_data()
    assert (k[0], k[-1]) == (1, 60)
    assert values[9] == pytest.approx(trustworthiness(X, Z, n_neighbors=10))
    with pytest.raises(ValueError, match="each indicator must be one of"):
        sm.plot_curves(sm.curves(X, Z), "knn_gain", ax=ax)


def test_confusion_writes_counts_in_their_cells(three_classes, ax):
    X, _, y = three_classes
    y[0] = "cedar"
    sm.plot_confusion(sm.confusion(X, y), ax=ax)
    names = [label.get_text() for label in ax.get_xticklabels()]
    cells = {tuple(names[i] for i in t.get_position()[::-1]): t.get_text() for t in ax.texts}
    assert (cells["cedar", "ash"], cells["ash", "ash"], len(cells)) == ("1", "39", 4)


def test_comparison_bands_span_the_seeds_and_mark_the_neighbourhood(three_classes, comparison, ax):
    maps = comparison.maps["_random $a"].values()
    low, median, high = sorted(trustworthiness(three_classes[0], Z, n_neighbors=10) for Z in maps)
    sm.plot_curves(comparison, "trustworthiness", ax=ax)
    _, mark, random = ax.lines
    outline = ax.collections[1].get_paths()[0].vertices
    assert mark.get_xdata() == [45]
    assert random.get_ydata()[9] == pytest.approx(median)
    assert sorted(outline[outline[:, 0] == 10, 1]) == pytest.approx([low, high])

    paired = sm.plot_tradeoffs(comparison, ax=Figure().subplots(1, 2))[0]
    assert paired.lines[3].get_xdata() == pytest.approx([low, high])
    assert paired.lines[5].get_xdata() == pytest.approx([median])


def test_comparison_maps_stand_side_by_side(comparison, ax):
    axes = sm.plot(comparison)
    pyplot.close(axes[0].figure)
    for panel, (method, maps) in zip(axes, comparison.maps.items(), strict=True):
        assert panel.get_title().removesuffix(" (steered)") == method
        assert np.array_equal(colors_by_row(panel, maps[0]), np.repeat(PALETTE[:3], 40))
    with pytest.raises(ValueError, match="ax must hold 2"):
        sm.plot(comparison, ax=ax)


def test_the_commands_images_leave_pyplot_alone(comparison, tmp_path):
    before = pyplot.get_fignums()
    paths = write_comparison_images(tmp_path, comparison)
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert all(imread(path)[..., :3].std() > 0.01 for path in paths)
    assert pyplot.get_fignums() == before
