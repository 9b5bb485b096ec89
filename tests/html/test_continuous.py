"""A number for each row, in the figures and in the page."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor

import steermap as sm
from steermap.plots.images import map_axes, write_figure
from steermap.plots.palette import GREY, PALETTE, Scale, target_ramp
from steermap.validation.labels import as_labels
from steermap.validation.targets import Measurements
from tests.html.reader import colors_by_row, page_data, page_text


@pytest.fixture
def slope():
    """A value that follows features 0 and 2, of which the map shows only the first."""
    X = np.random.default_rng(0).normal(size=(120, 4))
    return X, X[:, :2].copy(), X[:, 0] + X[:, 2]


def drawn(Z, y, **options):
    return sm.plot(Z, y, ax=Figure().add_subplot(), **options)


def is_shaded(ax):
    return len(ax.figure.axes) == 2 and ax.get_legend() is None


def neighbors_r2(points, values):
    return r2_score(values, KNeighborsRegressor(10).fit(points, values).predict(None))


def test_target_decides_between_shades_and_classes(slope):
    _, Z, y = slope
    grades = np.arange(120) % 5
    assert is_shaded(drawn(Z, y))
    assert is_shaded(drawn(Z, grades, target="continuous"))
    assert is_shaded(drawn(Z, Measurements(grades * 1.0)))
    assert not is_shaded(drawn(Z, grades))
    assert not is_shaded(drawn(Z, y, target="classes"))
    assert not is_shaded(drawn(Z, as_labels(y, 120)))
    with pytest.raises(ValueError, match="target must be one of"):
        drawn(Z, y, target="number")
    with pytest.raises(ValueError, match="must hold numbers"):
        drawn(Z, ["a", "b"] * 60, target="continuous")


def test_an_extreme_value_does_not_flatten_the_rest(slope):
    Z, y = slope[1], np.linspace(0, 1, 120)
    y[[5, 60]] = 1e9, np.nan
    ax = drawn(Z, y)
    colors, bar = colors_by_row(ax, Z), ax.figure.axes[1]
    darkest = target_ramp()[-1]
    assert colors[[0, 5, 60, 119]].tolist() == [target_ramp()[0], darkest, GREY, darkest]
    assert len(set(colors)) > 60
    assert bar.get_ylim() == pytest.approx((0, 1), abs=0.03)
    assert [text.get_text() for text in bar.get_legend().get_texts()] == ["missing"]


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        (range(101), (0, 100)),
        ([-1e6, *range(1, 100), 1e6], (2, 98)),
        ([*range(9), 1e6], (0, 8)),
        ([0] * 999 + [1], (0, 1)),
        ([1, 2], (1, 2)),
        ([np.nan, 3], (3, 3)),
    ],
)
def test_a_scale_cuts_only_long_tails(values, ends):
    assert Scale.of_measurements(np.array(values, dtype=float)) == Scale(*ends)


def test_the_colour_bar_is_named_in_plain_text(slope):
    _, Z, y = slope
    assert drawn(Z, pd.Series(y, name="mass")).figure.axes[1].get_ylabel() == "mass"
    figure = drawn(Z, y, target_name="$\\broken{$").figure
    figure.savefig(io.BytesIO())
    assert figure.axes[1].get_ylabel() == "$\\broken{$"


def test_one_value_for_all_rows_is_one_colour_and_none_is_a_plain_map(slope):
    Z = slope[1]
    (color,) = set(colors_by_row(drawn(Z, np.full(120, 7.0), target="continuous"), Z))
    assert color in target_ramp()
    empty = drawn(Z, np.full(120, np.nan), target="continuous")
    assert set(colors_by_row(empty, Z)) == {PALETTE[0]}


def test_the_commands_image_is_shaded_from_left_to_right(tmp_path):
    Z = np.random.default_rng(0).uniform(size=(3000, 2))
    ax = sm.plot(Z, Measurements(Z[:, 0]), title="Title", target_name="across", ax=map_axes())
    write_figure([tmp_path / "map.png"], ax)
    red = imread(tmp_path / "map.png")[300:600, :, 0]
    assert red[:, 80:120].min() > 0.6
    assert red[:, 600:650].min() < 0.35


def test_a_comparison_shares_one_scale_and_lists_r2(slope):
    X, _, y = slope
    comparison = sm.compare(X, y, methods=["pca", "isomap"])
    axes = sm.plot(comparison, target_name="mass", ax=Figure().subplots(1, 2))
    maps = [by_seed[0] for by_seed in comparison.maps.values()]
    first, second = map(colors_by_row, axes, maps)
    assert np.array_equal(first, second)
    assert first[y.argmax()] == target_ramp()[-1]
    assert [ax.get_ylabel() for ax in axes[0].figure.axes] == ["", "", "mass"]
    report = sm.report(X, comparison, target_name="mass")
    assert np.array_equal(page_data(report)["target"]["values"], y)
    assert f"neighbours predict mass with R² {neighbors_r2(X, y):.2f}" in page_text(report)
    assert f"{neighbors_r2(maps[0], y):.3f} {neighbors_r2(X, y):.3f}" in page_text(report)
    other = sm.report(X, comparison, X[:, 3], target_name="age")
    assert "neighbours predict the target with R²" in page_text(other)


def test_the_page_gives_both_r2_and_nothing_of_classes(slope):
    X, Z, y = slope
    report = sm.report(X, Z, pd.Series(y, name="mass"))
    text = page_text(report)
    assert "Neighbours predict mass less well in the map than in the data." in text
    assert f"R² {neighbors_r2(Z, y):.2f} in the map and {neighbors_r2(X, y):.2f} in the" in text
    assert "class" not in text.lower()
    assert "Suspect" not in text
    assert np.array_equal(page_data(report)["target"]["values"], y)
    assert page_data(sm.report(X, Z, y, target="classes"))["target"] is None


def test_a_page_can_hold_classes_and_a_number(three_classes):
    X, Z, y = three_classes
    both = pd.DataFrame({"tree": y, "height": X[:, 0]})
    text = page_text(sm.report(X, Z, both, target_name="height"))
    assert "3 classes · height" in text
    assert "Neighbours predict height about as well" in text
    assert "Suspect labels" in text
    by_class = sm.report(X, Z, y, target_name="tree", quality=sm.assess(X, Z, both))
    assert "Neighbours predict the target about as well" in page_text(by_class)


def test_no_column_is_named_twice(slope):
    X, Z, y = slope
    for column, kept in (y, []), (y + 1, ["mass (table)"]):
        data = page_data(sm.report(X, Z, y, target_name="mass", columns={"mass": column}))
        assert [each["name"] for each in data["kept"]] == kept


def test_the_features_kept_are_those_that_follow_the_target():
    X = np.random.default_rng(0).normal(size=(200, 80))
    X[:, 70] /= 100
    report = sm.report(X, X[:, :2], X[:, 70])
    assert "feature 70" in page_data(report)["features"]["names"]
    assert "50 of 80 features" in page_text(report)


@pytest.mark.filterwarnings("ignore:.*is lowered")
@pytest.mark.parametrize("y", [[1, 1, 1, 1], [np.nan, 2, np.nan, np.nan], [1, 2, None, 4]])
def test_four_rows_with_any_numbers(y):
    X = np.array([[0.0, 1], [1, 0], [3, 3], [7, 5]])
    values = page_data(sm.report(X, X, y, target="continuous"))["target"]["values"]
    assert np.array_equal(values, np.array(y, dtype=float), equal_nan=True)
