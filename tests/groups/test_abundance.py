"""The test of abundance: against SciPy's permutation tests, on planted changes, and on none."""

import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats

import steermap as sm
from steermap.analysis.conditions import check_design, condition_finding, condition_lines
from steermap.plots.conditions import plot_shares

TWO = np.repeat(["a", "b"], 5)


def study(rare_shares, seed=0, size=150):
    """Three blobs. The last has the given share of each sample, and the others halve the rest."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(size, 2 * size, len(rare_shares))
    sample = np.repeat(np.arange(len(sizes)), sizes)
    is_rare = rng.random(len(sample)) < np.asarray(rare_shares)[sample]
    blob = np.where(is_rare, 2, rng.integers(2, size=len(sample)))
    return rng.normal(size=(len(blob), 3)) + 12 * np.eye(3)[blob], sample, blob


def roots(sample, is_member):
    return np.sqrt(np.bincount(sample, is_member) / np.bincount(sample))


def gap(a, b):
    return abs(b.mean() - a.mean())


def test_a_planted_change_is_found_with_its_sign_and_size():
    X, sample, blob = study([0.05] * 5 + [0.2] * 5, size=300)
    change = sm.abundance(X, sample, TWO[sample])
    assert change.p_value == pytest.approx(2 / 252)
    assert change.called[blob == 2].mean() > 0.9 > 0.05 > change.called[blob != 2].mean()
    assert np.median(change.effect[blob == 2]) == pytest.approx(2, abs=0.4)
    rare = change.table.row(2, named=True)
    assert (rare["n_rows"], rare["most_in"], rare["least_in"]) == (sum(blob == 2), "b", "a")
    assert rare["q_value"] < 0.1
    swapped = sm.abundance(X, sample, TWO[::-1][sample], blob)
    np.testing.assert_allclose(swapped.effect, -change.effect, atol=1e-9)
    np.testing.assert_allclose(swapped.q_value, change.q_value)


@pytest.mark.parametrize("paired", [False, True])
def test_groups_have_scipys_exact_p_values(paired):
    X, sample, blob = study(np.linspace(0.1, 0.2, 10))
    change = sm.abundance(X, sample, TWO[sample], blob, sample % 5 if paired else None)
    for group, p_value, effect in change.table["group", "p_value", "effect"].rows():
        a, b = np.split(roots(sample, blob == group), 2)
        kind = "samples" if paired else "independent"
        exact = stats.permutation_test((a, b), gap, permutation_type=kind, alternative="greater")
        assert p_value == pytest.approx(exact.pvalue)
        assert effect == pytest.approx(2 * np.log2(b.mean() / a.mean()))
        shares = change.shares.filter(group=group)["share"]
        np.testing.assert_allclose(shares, np.r_[a, b] ** 2)


def test_three_conditions_have_the_p_values_of_an_exact_analysis_of_variance():
    X, sample, blob = study([0.1, 0.1, 0.4, 0.4, 0.4, 0.2, 0.2])
    change = sm.abundance(X, sample, np.array(list("aabbbcc"))[sample], blob)
    for group, p_value in change.table["group", "p_value"].rows():
        exact = stats.permutation_test(
            np.split(roots(sample, blob == group), [2, 5]),
            lambda *parts, axis: stats.f_oneway(*parts, axis=axis).statistic,
            alternative="greater",
        )
        assert p_value == pytest.approx(exact.pvalue)
    assert change.table["most_in", "least_in"].row(2) == ("b", "a")


def test_a_number_is_tested_for_a_trend():
    dose = np.array([0, 1, 2, 3, 5, 8, 9, 10.0])
    X, sample, blob = study(0.05 + dose / 40)
    change = sm.abundance(X, sample, dose[sample], blob)
    line = stats.linregress(dose, roots(sample, blob == 2))
    assert change.table["effect"][2] == pytest.approx(
        2 * np.log2(1 + 10 * line.slope / line.intercept)
    )
    assert change.called[blob == 2].mean() > 0.8


def test_pairs_show_a_change_that_the_subjects_differences_hide():
    before = np.linspace(0.02, 0.7, 8)
    X, sample, blob = study(np.r_[before, before + 0.15], size=200)
    assert sm.abundance(X, sample, sample >= 8, blob).p_value > 0.1
    assert sm.abundance(X, sample, sample >= 8, blob, sample % 8).p_value < 0.02


@pytest.mark.parametrize("conditions", [TWO, np.array(list("aaabbbcccc")), np.arange(10.0) ** 2])
def test_samples_that_differ_by_chance_are_rarely_called(conditions):
    """A test of rows would call nearly all of these."""
    rng = np.random.default_rng(0)
    X, sample, blob = study(rng.uniform(0.05, 0.5, 10), size=25)
    found = [sm.abundance(X, sample, rng.permutation(conditions)[sample], blob) for _ in range(60)]
    n_called = sum(each.called.any() or each.table["q_value"].min() < 0.1 for each in found)
    assert n_called <= stats.binom.ppf(0.99, 60, 0.1)
    assert stats.kstest([each.p_value for each in found], "uniform").pvalue > 0.01


def test_a_single_group_shows_nothing():
    X, sample = np.random.default_rng(0).random((400, 2)), np.arange(400) % 10
    change = sm.abundance(X, sample, TWO[sample], np.zeros(400))
    assert change.table["p_value", "q_value"].row(0) == (1, 1)
    assert change.table["effect"][0] == pytest.approx(0, abs=1e-9)


def test_a_sample_without_a_condition_is_not_counted():
    X, sample, blob = study([0.9] + [0.05] * 5 + [0.3] * 5)
    conditions = np.array([None, *TWO])[sample]
    change, kept = sm.abundance(X, sample, conditions, blob), sample > 0
    alone = sm.abundance(X[kept], sample[kept], conditions[kept], blob[kept])
    assert change.shares.equals(alone.shares)
    assert f"not counted: {sum(~kept)} rows" in condition_lines(change)["conditions"]


def frame(**columns):
    return pl.DataFrame({name: list(values) for name, values in columns.items()})


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"sample": "123456", "condition": "aaabbb"}, "too few samples.*below 0.1"),
        ({"sample": "12345678", "condition": "aaaabbbb", "block": "wxyzwxyz"}, "below 0.12"),
        ({"sample": "1234", "condition": "abcd"}, "too few samples"),
        ({"sample": "1234", "condition": "aaaa"}, "at least 2 conditions"),
        ({"sample": "1123", "condition": "abab"}, "'1' has more than one condition: 'a' and 'b'"),
        ({"sample": "12345678", "condition": "aaaabbbb", "batch": "wwxxyyzz"}, "is the batch"),
        ({"sample": "12345678", "condition": "aaaabbbb", "block": "wwxxyyzz"}, "from the blocks"),
        ({"sample": "12", "condition": "ab", "block": ["x", None]}, "'2' has no block"),
        ({"sample": "123", "condition": [0.0, 1.0, np.inf]}, "infinite"),
        ({"condition": "aaaabbbb"}, "not replicates"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused(columns, reason):
    with pytest.raises(ValueError, match=reason):
        check_design(frame(**columns))


@pytest.mark.parametrize(
    ("columns", "n_blocks"),
    [
        ({"sample": "1234567", "condition": "aaaabbb"}, 1),
        ({"sample": "0123456789x", "condition": "aaaaaaaaaab"}, 1),
        ({"sample": "0123456789", "condition": "aaaaabbbbb", "block": "vwxyzvwxyz"}, 5),
        ({"sample": "12345678", "condition": "aaaabbbb", "batch": "12345678"}, 1),
        ({"sample": "12345678", "condition": "aaaabbbb", "batch": "xxyyxxyy"}, 2),
    ],
)
def test_the_smallest_designs_pass_and_shared_batches_are_blocks(columns, n_blocks):
    assert len(set(check_design(frame(**columns)).blocks)) == n_blocks


@pytest.mark.parametrize("later_share", [0.05, 0.3])
def test_an_analysis_writes_the_comparison(tmp_path, later_share):
    X, sample, _ = study([0.05] * 5 + [later_share] * 5, size=60)
    cells = pl.DataFrame(X).with_columns(donor=sample, state=np.char.add("$_", TWO)[sample])
    result = sm.analyze(cells, sample="donor", condition="state", split="state", method="pca")
    change, folder = result.abundance, result.write(tmp_path / "out")
    assert change.called.any() == (later_share == 0.3)
    assert condition_finding(change)[0].startswith("The" if change.called.any() else "No")
    assert {"abundance.png", "shares.png", "split.png"} <= {path.name for path in folder.iterdir()}
    np.testing.assert_allclose(
        pl.read_csv(folder / "map.csv")["abundance_effect"], change.effect, atol=1e-4
    )
    assert pl.read_csv(folder / "abundance.csv")["name"].to_list() == result.clusters.names
    recorded = json.loads((folder / "quality.json").read_text())["conditions"]
    assert recorded == {"p_value": change.p_value, "n_rows_called": change.called.sum()}
    (shown,) = (column for column in result.columns if column.name == "abundance_effect")
    assert shown.is_not_null().to_list() == change.called.tolist()


def test_a_trend_is_worded_and_drawn_as_one():
    X, sample, _ = study(np.linspace(0.05, 0.5, 10), size=60)
    change = sm.analyze(X, sample=sample, condition=sample * 2.5, method="pca").abundance
    assert "times as common at 22.5 as at 0.0" in condition_finding(change)[1]
    assert "horizontal axis is its condition" in plot_shares(change).figure.get_supxlabel()


@pytest.mark.parametrize(
    ("sizes", "drawn", "titles"),
    [
        ([200, 150, 1], [150, 150, 1], ["a", "b", "c (only 1 row)"]),
        ([200, 2, 2], [200, 2, 2], ["a", "b (only 2 rows)", "c (only 2 rows)"]),
        ([20_000, 600, 500], [500, 500, 500], ["a", "b", "c"]),
    ],
)
def test_a_rare_value_does_not_empty_the_other_panels(sizes, drawn, titles):
    Z, figure = np.random.default_rng(0).random((sum(sizes), 2)), Figure()
    axes = sm.plot(Z, split=np.repeat(list("abc"), sizes), ax=figure.subplots(1, 3))
    figure.draw_without_rendering()
    assert [len(ax.collections[0].get_offsets()) for ax in axes] == drawn
    assert [ax.get_title() for ax in axes] == titles


def test_panels_have_equal_numbers_of_their_own_rows_in_one_frame():
    Z = np.random.default_rng(0).random((300, 2)) + np.repeat([[0, 0], [2, 1]], [250, 50], axis=0)
    figure = Figure()
    axes = sm.plot(Z, split=np.repeat(["day 10", "day 2"], [250, 50]), ax=figure.subplots(1, 2))
    figure.draw_without_rendering()
    assert [ax.get_title() for ax in axes] == ["day 2", "day 10"]
    for ax, own in zip(axes, [Z[250:], Z[:250]], strict=True):
        dots = np.asarray(ax.collections[0].get_offsets())
        assert len(dots) == 50
        assert np.isclose(dots[:, None], own).all(axis=2).any(axis=1).all()
    np.testing.assert_allclose(axes[0].axis(), axes[1].axis())
