import json
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

import steermap as sm
from steermap.indicators import sampling
from steermap.indicators.quality import SCORES
from steermap.indicators.scores import INDICATORS
from steermap.neighbors.votes import knn_gain
from steermap.validation.labels import as_labels


def scores(quality, names=INDICATORS):
    return {name: getattr(quality, name) for name in names}


def test_a_case_worked_by_hand():
    # The map exchanges the two ends of a line. Nearest rows in the data: 1, 0, 1, 2, 3; in the
    # map: 3, 4, 1, 2, 1. Rows 0, 1 and 4 get a false neighbour, of data rank 3, 4 and 3.
    X = np.array([[0.0], [1], [3], [7], [15]])
    quality = sm.assess(X, X[[4, 1, 2, 3, 0]], k=1)
    assert quality.trustworthiness == pytest.approx(1 - (2 + 3 + 2) / 15)
    assert quality.recall == pytest.approx(2 / 5)
    assert quality.false_neighbors == pytest.approx([7, 14, 1, 1, 14 / 8])
    assert quality.missed_neighbors == pytest.approx([14 / 8, 14, 1, 1, 7])


@pytest.mark.parametrize("k", [1, 30, 100, 101, 130, 258])
@pytest.mark.parametrize("unlabelled", [0, 0.4])
def test_scores_follow_their_formulas(blobs, by_formula, k, unlabelled):
    X, Z, y = blobs
    y = np.where(np.random.default_rng(0).random(len(y)) < unlabelled, -1, y)
    assert scores(sm.assess(X, Z, y, k)) == pytest.approx(by_formula(X, Z, y, [k])[0], abs=1e-12)


@pytest.mark.parametrize("k", [8, 120])
def test_equal_distances_are_ordered_by_row(by_formula, k):
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 3, (200, 4)).astype(float), rng.integers(0, 3, 200)
    expected = by_formula(X, X[:, :2], y, [k])[0]
    assert scores(sm.assess(X, X[:, :2], y, k)) == pytest.approx(expected, abs=1e-12)


def test_a_perfect_map_of_repeated_rows_is_perfect():
    rng = np.random.default_rng(2)
    X, y = rng.integers(0, 3, (300, 2)).astype(float), rng.integers(0, 2, 300)
    quality = sm.assess(X, X * 0.1, y)
    assert (quality.trustworthiness, quality.continuity, quality.recall) == (1, 1, 1)
    assert quality.knn_gain == 0
    assert quality.knn_accuracy == quality.data_knn_accuracy
    assert quality.false_neighbors == pytest.approx(np.ones(300))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_trustworthiness_agrees_with_scikit_learn(blobs, metric):
    X, Z, _ = blobs
    expected = trustworthiness(X, Z, n_neighbors=12, metric=metric)
    assert sm.assess(X, Z, k=12, metric=metric).trustworthiness == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("unlabelled", [0, 0.8])
def test_the_gain_of_two_graphs_is_that_of_assess(blobs, unlabelled):
    X, Z, y = blobs
    y = np.where(np.random.default_rng(0).random(len(y)) < unlabelled, -1, y)
    gain = knn_gain(as_labels(y, len(y)), sm.neighbor_graph(X, 8), sm.neighbor_graph(Z, 8))
    assert gain == pytest.approx(sm.assess(X, Z, y, k=8).knn_gain)


def test_agrees_with_zadu(blobs):
    from zadu import zadu  # Slow to import, and only this test needs it.

    X, Z, y = blobs
    measures = [{"id": name, "params": {"k": 30}} for name in ("tnc", "ca_tnc")]
    plain, by_class = zadu.ZADU(measures, X).measure(Z, y)
    ours = list(scores(sm.assess(X, Z, y)).values())[:4]
    assert ours == pytest.approx([*plain.values(), *by_class.values()], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("globe", [0.9974, 0.9544, 1.0000, 0.9996, 0.063]),
        ("digits_true", [0.9729, 0.9306, 0.9934, 0.9988, 0.171]),
        ("digits_random", [0.9672, 0.9341, 0.9706, 0.9930, -0.002]),
    ],
)
def test_scores_of_the_authors_maps(shared_data, name, published):
    data = np.load(shared_data / "arrays" / f"{name}.npz")
    quality = sm.assess(data["X"], data["reference_map"], data["y"], k=32)
    assert list(scores(quality).values())[:4] == pytest.approx(published[:4], abs=6e-5)
    assert quality.knn_gain == pytest.approx(published[4], abs=6e-4)


@pytest.mark.parametrize("unlabelled", [0, 0.5])
def test_accuracy_is_a_vote_of_ten_labelled_rows(blobs, unlabelled):
    X, Z, y = blobs
    known = np.random.default_rng(3).random(len(y)) >= unlabelled
    quality = sm.assess(X, Z, np.where(known, y, -1), k=3)
    for points, accuracy in (X, quality.data_knn_accuracy), (Z, quality.knn_accuracy):
        shares = KNeighborsClassifier(10).fit(points[known], y[known]).predict_proba(None)
        leading = shares == shares.max(axis=1, keepdims=True)
        right = leading[np.arange(known.sum()), y[known]]
        assert (right & (leading.sum(axis=1) == 1)).mean() <= accuracy <= right.mean()
    assert quality.chance_accuracy == np.bincount(y[known]).max() / known.sum()


def test_values_for_each_row_are_ratios_of_mean_distances(blobs):
    X, Z, _ = blobs
    in_data, in_map = cdist(X, X), cdist(Z, Z)
    data_near, map_near = in_data.argsort()[:, 1:31], in_map.argsort()[:, 1:31]

    def total(distances, near):
        return np.take_along_axis(distances, near, axis=1).sum(axis=1)

    too_narrow, wide = (sm.neighbor_graph(X, n_neighbors=k) for k in (5, 90))
    sampled = [sm.assess(X, Z, sample_size=20, graph=graph) for graph in (None, too_narrow, wide)]
    for quality in sm.assess(X, Z), *sampled:
        assert quality.false_neighbors == pytest.approx(
            total(in_data, map_near) / total(in_data, data_near)
        )
        assert quality.missed_neighbors == pytest.approx(
            total(in_map, data_near) / total(in_map, map_near)
        )


def test_zero_distances_give_finite_values(blobs):
    X, Z, _ = blobs
    copies = np.vstack([np.tile(X[0], (60, 1)), X[60:]])
    torn = sm.assess(copies, Z)
    assert np.isfinite(torn.false_neighbors).all()
    assert torn.false_neighbors[:60].min() > 1
    flat = sm.assess(np.ones((50, 3)), np.zeros((50, 2)))
    assert flat.false_neighbors.tolist() == flat.missed_neighbors.tolist() == [1] * 50


def test_every_form_of_the_data_scores_alike(blobs):
    X, Z, y = blobs
    expected = sm.assess(X, Z, y)
    distances = cdist(X, X)
    for quality in (
        sm.assess(sparse.csr_array(X), Z, y),
        sm.assess(distances, Z, y, metric="precomputed"),
        sm.assess(X * 1e-9, Z * 1e9, np.array(list("abcd"))[y]),
    ):
        assert scores(quality, SCORES) == pytest.approx(scores(expected, SCORES), abs=1e-12)
        assert quality.false_neighbors == pytest.approx(expected.false_neighbors)
    assert np.array_equal(distances, cdist(X, X))


@pytest.mark.parametrize("y", [None, [None] * 260])
def test_without_labels_the_class_scores_are_none(blobs, y):
    X, Z, _ = blobs
    missing = {name for name, value in scores(sm.assess(X, Z, y), SCORES).items() if value is None}
    assert set(SCORES) - missing == {"trustworthiness", "continuity", "recall", "r_nx"}


@pytest.mark.parametrize("n_rows", range(3, 14))
def test_tiny_data_lowers_k_and_stays_in_range(n_rows):
    rng = np.random.default_rng(n_rows)
    X, Z, y = rng.normal(size=(n_rows, 4)), rng.normal(size=(n_rows, 2)), np.arange(n_rows) % 2
    with pytest.warns(UserWarning, match=f"k is lowered from 30 to {n_rows - 2}"):
        sm.assess(X, Z, y)
    for k in range(1, n_rows - 1):
        values = scores(sm.assess(X, Z, y, k), set(SCORES) - {"r_nx", "knn_gain"}).values()
        assert all(0 <= value <= 1 for value in values)


def test_standard_errors_match_the_scatter_over_samples(blobs):
    exact = [sm.assess(*blobs, random_state=seed) for seed in range(20)]  # Ties are drawn.
    samples = [sm.assess(*blobs, sample_size=100, random_state=seed) for seed in range(100)]
    assert not exact[0].sampled and set(exact[0].standard_errors.values()) == {0}
    for name in SCORES:
        values = [getattr(sample, name) for sample in samples]
        stated = np.mean([sample.standard_errors[name] for sample in samples])
        assert np.std(values) == pytest.approx(stated, rel=0.25)
        truth = np.mean([getattr(quality, name) for quality in exact])
        assert np.mean(values) == pytest.approx(truth, abs=stated / 2)


def test_only_large_data_is_sampled_by_default():
    rng = np.random.default_rng(0)
    assert len(sampling.sample_rows(20_000, "auto", 500, rng)) == 20_000
    assert len(set(sampling.sample_rows(20_001, "auto", 500, rng))) == 500
    assert len(sampling.sample_rows(20_001, None, 500, rng)) == 20_001


def test_threads_do_not_change_the_bits(blobs):
    one, two = (sm.assess(*blobs, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert np.array_equal(one.false_neighbors, two.false_neighbors)


def test_a_pickle_holds_the_values_and_not_the_data():
    X = np.random.default_rng(4).normal(size=(300, 200))
    stored = pickle.dumps(sm.assess(X, X[:, :2], sample_size=50))
    assert len(stored) < X.nbytes / 10
    expected = sm.assess(X, X[:, :2]).false_neighbors
    assert pickle.loads(stored).false_neighbors == pytest.approx(expected)


@pytest.mark.parametrize("n_labelled", [0, 1, 2, 3, 260])
def test_to_dict_is_strict_json(blobs, n_labelled):
    X, Z, y = blobs
    quality = sm.assess(X, Z, np.where(np.arange(260) < n_labelled, y + 2, -1), sample_size=50)
    loaded = json.loads(json.dumps(quality.to_dict(), allow_nan=False))
    assert {name: loaded[name] for name in SCORES} == scores(quality, SCORES)
    assert (loaded["sampled"], loaded["n_labelled"]) == (True, n_labelled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 0}, "k must be a whole number"),
        ({"sample_size": "all"}, "sample_size must be"),
        ({"sample_size": 0.5}, "sample_size must be"),
        ({"Z": np.zeros((5, 2))}, "the map has 5 rows"),
        ({"Z": np.full((260, 2), np.nan)}, "Z contains NaN"),
        ({"y": [1, 2]}, "y has 2 labels"),
        ({"X": kneighbors_graph(np.eye(260), 5), "metric": "precomputed"}, "all pairs"),
        ({"X": np.eye(2)}, "at least 3 rows"),
    ],
)
def test_bad_input_is_named(blobs, change, message):
    with pytest.raises(ValueError, match=message):
        sm.assess(**dict(zip("XZy", blobs, strict=True)) | change)


def test_sampled_scores_are_of_the_data_at_the_time_of_the_call(blobs):
    X, Z = blobs[0].copy(), blobs[1]
    quality = sm.assess(X, Z, sample_size=50)
    np.random.default_rng(0).shuffle(X)
    np.testing.assert_allclose(quality.false_neighbors, sm.assess(blobs[0], Z).false_neighbors)
