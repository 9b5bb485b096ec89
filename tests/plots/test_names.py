import itertools
import warnings

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.spatial import KDTree

import steermap as sm
from steermap.plots.canvas import new_axes
from steermap.plots.figures import MAP_SIZE
from steermap.plots.geometry import view_bounds
from steermap.plots.lettering import wrapped
from steermap.plots.palette import MUTED, PALETTE, as_rgb, class_colors

WORDS = ["balance", "not", "updated", "after", "cheque", "or", "cash", "deposit", "card"]


def blobs(n_classes, n_each=30, spread=0.09):
    """Classes with long names, on a jittered grid."""
    rng = np.random.default_rng(0)
    centers = np.column_stack(np.divmod(np.arange(n_classes), np.ceil(n_classes**0.5)))
    centers += rng.uniform(-0.2, 0.2, centers.shape)
    names = ["_".join([*rng.choice(WORDS, 1 + i % 5), f"x{i}"]) for i in range(n_classes)]
    Z = centers.repeat(n_each, axis=0) + rng.normal(0, spread, (n_classes * n_each, 2))
    return Z, np.repeat(names, n_each)


def drawn(*arguments, ax=None, **options):
    ax = sm.plot(*arguments, ax=ax or new_axes(1, MAP_SIZE)[0], **options)
    ax.figure.draw_without_rendering()
    return ax


def shown(ax):
    return [text for text in ax.texts if text.get_visible() and text.get_text()]


def unwrapped(texts):
    return [text.get_text().replace("\n", "") for text in texts]


def colors_by_row(ax, Z):
    dots = ax.collections[0]
    order = KDTree(dots.get_offsets()).query(Z)[1]
    return np.array([to_hex(color) for color in dots.get_facecolors()[order]])


def assert_tidy(ax):
    boxes = [text.get_window_extent() for text in shown(ax)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.bbox.contains(*box.p0) and ax.bbox.contains(*box.p1) for box in boxes)
    return boxes


@pytest.mark.parametrize("n_classes", [10, 26, 77])
def test_every_class_is_named_in_full_beside_its_points(n_classes):
    Z, y = blobs(n_classes)
    ax = drawn(Z, y)
    assert sorted(unwrapped(shown(ax))) == sorted(set(y))
    pixels = ax.transData.transform(Z)
    assert sum(box.count_contains(pixels) for box in assert_tidy(ax)) <= 0.01 * len(Z)
    for name, text, leader in zip(unwrapped(shown(ax)), shown(ax), ax.lines, strict=True):
        start, end = leader.get_xydata()
        assert y[KDTree(Z).query(end)[1]] == name
        assert text.get_window_extent().padded(6).contains(*ax.transData.transform(start))


def test_300_classes_get_numbers_and_a_key():
    Z, y = blobs(300, 8)
    ax = drawn(Z, y)
    assert_tidy(ax)
    key = dict(entry.split() for entry in unwrapped(ax.get_legend().get_texts()))
    pointed_at = y[KDTree(Z).query([line.get_xydata()[1] for line in ax.lines])[1]]
    assert [key[number] for number in unwrapped(shown(ax))] == pointed_at.tolist()
    assert set(pointed_at) == set(y)
    box = ax.get_legend().get_window_extent()
    assert ax.figure.bbox.contains(*box.p0)
    assert ax.figure.bbox.contains(*box.p1)


def test_of_very_many_classes_the_largest_are_named_and_a_note_says_so():
    Z, y = blobs(2000, 2)
    y[:10] = "largest"
    ax = drawn(Z, y)
    assert "largest" in unwrapped(shown(ax))
    assert f"largest {len(shown(ax))} of the 1,996 classes" in ax.get_xlabel()


def test_small_axes_name_what_fits_and_say_so():
    ax = drawn(*blobs(77), ax=Figure(figsize=(3, 3)).add_subplot())
    assert 3 < len(assert_tidy(ax)) < 77
    assert f"largest {len(shown(ax))} of the 77" in ax.get_xlabel().replace("\n", " ")
    assert ax.figure.get_size_inches().tolist() == [3, 3]


def test_names_follow_a_zoom_and_a_smaller_figure():
    ax = drawn(*blobs(77))
    ax.figure.set_size_inches(2, 2)
    ax.figure.draw_without_rendering()
    assert f"No room for {77 - len(assert_tidy(ax))} of the names." in unwrapped(ax.findobj(Text))
    ax.figure.set_size_inches(6, 6)
    ax.set(xlim=(0.5, 3.5), ylim=(0.5, 3.5))
    ax.figure.draw_without_rendering()
    assert 9 <= len(assert_tidy(ax)) <= 16


@pytest.mark.parametrize("n_removed", [3, 9])
def test_a_caller_can_remove_or_hide_names(n_removed):
    ax = sm.plot(*blobs(10), ax=new_axes(1, MAP_SIZE)[0])
    for text in ax.texts[:n_removed]:
        text.remove()
    ax.texts[0].set_visible(False)
    ax.figure.draw_without_rendering()
    assert len(shown(ax)) == sum(line.get_visible() for line in ax.lines) == 9 - n_removed


def test_a_torn_class_is_named_at_each_piece():
    Z, y = blobs(9)
    y[-30:] = y[0]
    assert unwrapped(shown(drawn(Z, y))).count(y[0]) == 2


@pytest.mark.parametrize(("names", "n_texts"), [("auto", 0), ("map", 2), ("key", 2), ("none", 0)])
def test_two_classes_need_only_a_legend(names, n_texts):
    Z, y = blobs(2)
    ax = drawn(Z, y, names=names)
    assert len(shown(ax)) == n_texts
    assert {entry.split()[-1] for entry in unwrapped(ax.get_legend().get_texts())} == set(y)


@pytest.mark.parametrize(
    "name", ["x" * 90, "細胞" * 20, "a_b-c/d " * 9, "e\u0301" * 40, "$a_b$", ""]
)
def test_wrapping_loses_only_spaces(name):
    lines = wrapped(name, 18).split("\n")
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert all(len(line) <= 27 and not line.startswith("\u0301") for line in lines)


def test_a_list_is_broken_at_its_commas():
    assert wrapped("low bill_depth_mm, high CD4", 18) == "low bill_depth_mm,\nhigh CD4"


def test_highlighted_classes_are_on_top_of_a_muted_rest():
    Z, y = blobs(40)
    ax = drawn(Z, y, highlight=[y[0], y[-1]])
    colors = colors_by_row(ax, Z)
    assert set(colors[30:-30]) == {MUTED}
    assert len({colors[0], colors[-1], MUTED}) == 3
    assert set(unwrapped(shown(ax))) == {y[0], y[-1]}
    assert MUTED not in map(to_hex, ax.collections[0].get_facecolors()[-60:])


def test_a_few_highlighted_dots_among_many_are_large_enough_to_see():
    Z = np.random.default_rng(0).normal(size=(20_000, 2))
    ax = sm.plot(Z, ["rare"] * 50 + ["common"] * 19_950, highlight="rare", names="none")
    areas = ax.collections[0].get_sizes()
    assert areas[-50:].min() > 8 * areas[:-50].max()


def test_an_unknown_highlight_is_answered_with_near_names():
    Z, y = blobs(3)[0], np.repeat(["card_arrival", "top_up", "refund"], 30)
    with pytest.raises(ValueError, match=r"'card_arival'.*nearest names are 'card_arrival'"):
        drawn(Z, y, highlight="card_arival")
    with pytest.raises(ValueError, match="without classes or clusters"):
        drawn(Z, highlight="refund")


def test_islands_are_named_unless_the_classes_need_the_map(three_classes):
    X, Z, y = three_classes
    found = sm.islands(X, Z, np.char.add(y.astype(str), "wood"))
    for target in None, X[:, 0], y:
        texts = shown(drawn(Z, target, islands=found))
        assert {text.get_text().replace("\n", " ") for text in texts} == set(found.names)
    assert set(unwrapped(shown(drawn(Z, np.arange(120) // 15, islands=found)))) == set("01234567")
    colors = colors_by_row(drawn(Z, X[:, 0], islands=found, highlight=found.names[1]), Z)
    assert np.array_equal(colors != MUTED, found.labels == 1)
    with pytest.raises(ValueError, match="islands has 120 rows, but the map has 50"):
        drawn(Z[:50], islands=found)


def test_a_comparison_shares_its_colours_and_its_key():
    Z, y = blobs(40, 6)
    comparison = sm.compare(Z, y, methods=["pca", "mds"])
    left, right = sm.plot(comparison, names="key")
    pyplot.close(left.figure)
    left.figure.draw_without_rendering()
    assert len(assert_tidy(left)) == len(assert_tidy(right)) == 40
    assert len(left.figure.legends[0].get_texts()) == 40
    assert np.array_equal(*(ax.collections[0].get_facecolors() for ax in (left, right)))


def test_a_steered_map_says_so(three_classes):
    X, Z, y = three_classes
    Z = Z + np.random.default_rng(0).normal(0, Z.std(), Z.shape)
    scores = sm.assess(X, Z, y)
    note = drawn(Z, y, steered=scores, caption="$ource").get_xlabel()
    assert note.startswith("Steered by the labels.")
    assert f"{scores.knn_accuracy:.1%} in the map, {scores.data_knn_accuracy:.1%} in the" in note
    assert note.endswith("$ource")
    scores = sm.assess(X, Z, X[:, 0])
    assert f"R² {scores.knn_r2:.2f} in the map" in drawn(Z, steered=scores).get_xlabel()
    with pytest.raises(ValueError, match="Pass y to assess"):
        drawn(Z, steered=sm.assess(X, Z))


def test_far_points_are_marked_at_the_edge_and_counted():
    Z, y = blobs(9, 60)
    Z[:3] = [[1e4, 1], [2e4, 1], [1, -1e5]]
    ax = drawn(Z, y)
    assert ax.viewLim.width < 5
    assert "3 points lie far outside" in ax.get_xlabel()
    dots, *marks = (np.asarray(collection.get_offsets()) for collection in ax.collections)
    below, right = sorted(marks, key=len)
    assert (len(dots), len(below), len(right)) == (537, 1, 2)
    assert dots[:, 0].max() < right[0, 0] < ax.viewLim.x1
    assert ax.viewLim.y0 < below[0, 1] < dots[:, 1].min()


@pytest.mark.parametrize("n_rows", [1, 2, 30, 100_000])
def test_an_ordinary_map_is_framed_whole(n_rows):
    x, y = np.random.default_rng(0).normal(size=(2, n_rows))
    assert view_bounds(np.column_stack([x, y])) == (x.min(), x.max(), y.min(), y.max())


def test_a_map_with_all_rows_in_one_place_can_be_drawn():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(assert_tidy(drawn(np.zeros((80, 2)), np.arange(80) % 8))) == 8


@pytest.mark.parametrize("n_classes", [27, 77, 1000])
def test_neighbouring_classes_differ_in_colour(n_classes):
    Z, _ = blobs(n_classes, 5)
    names = [str(code) for code in range(n_classes)]
    colors = class_colors(Z, np.arange(n_classes).repeat(5), names)
    centers = Z.reshape(n_classes, 5, 2).mean(axis=1)
    pairs = KDTree(centers).query_pairs(1.2, output_type="ndarray")
    rgb = as_rgb(colors).astype(float)
    assert np.linalg.norm(rgb[pairs[:, 0]] - rgb[pairs[:, 1]], axis=1).min() > 50
    assert class_colors(Z, np.arange(len(Z)) % 26, names[:26]) == list(PALETTE)
