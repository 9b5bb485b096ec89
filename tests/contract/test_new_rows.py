"""`transform` and `novelty`."""

from functools import cache

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris

from tests.contract.cases import (
    assert_is_a_map,
    blobs,
    build,
    every_case,
    hasty,
    nearest_label,
    quiet,
    spread,
)

pytestmark = quiet
X, y = blobs(100)


@cache
def fitted(case):
    return build(case).fit(X, y)


def assert_same_bits_in_any_batch(place, rows):
    together = place(rows)
    order = np.random.default_rng(0).permutation(rows.shape[0])[:37]
    np.testing.assert_array_equal(place(rows[order]), together[order])
    for i in order[:5]:
        np.testing.assert_array_equal(place(rows[i : i + 1])[0], together[i])


@every_case
def test_a_row_gets_the_same_bits_alone_and_in_any_batch(case):
    new = np.vstack([blobs(270, seed=1)[0], X[:10], 50 * X[:10]])
    assert_same_bits_in_any_batch(fitted(case).transform, new)
    assert_same_bits_in_any_batch(fitted(case).novelty, new)


@every_case
def test_so_does_a_wide_row_dense_or_sparse(case):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(110, 71)) * (rng.random((110, 71)) < 0.4)
    for held in rows.astype(np.float32), sparse.csr_array(rows):
        assert_same_bits_in_any_batch(hasty(case).fit(held[:60], y[:60]).transform, held[60:])


@every_case
def test_a_training_row_gets_its_own_position_among_new_rows(case):
    placed = fitted(case).transform(np.vstack([X[:5] + 1, X[::-1]]))
    np.testing.assert_array_equal(placed[5:], fitted(case).embedding_[::-1])


@every_case
def test_a_perturbed_row_lands_beside_the_original(case):
    Z = fitted(case).embedding_
    placed = fitted(case).transform(X + np.random.default_rng(0).normal(0, 1e-3, X.shape))
    assert np.linalg.norm(placed - Z, axis=1).max() < 0.05 * spread(Z)


@every_case
def test_a_model_of_100_rows_places_1000(case):
    new, labels = blobs(1000, seed=1)
    placed = fitted(case).transform(new)
    assert_is_a_map(placed, 1000)
    assert np.mean(nearest_label(fitted(case).embedding_, y, placed) == labels) > 0.95


@every_case
def test_a_far_outlier_gets_a_finite_place_and_full_novelty(case):
    outliers = np.vstack([X[:3] + 30, X[:3] * 1e9])
    assert_is_a_map(fitted(case).transform(outliers), 6)
    assert fitted(case).novelty(outliers).min() > 0.95
    assert 0.2 < fitted(case).novelty(blobs(100, seed=1)[0]).mean() < 0.8


@every_case
def test_new_iris_rows_lie_within_their_clusters_not_in_a_ring(case):
    iris, species = load_iris(return_X_y=True)
    old, new = np.split(np.random.default_rng(0).permutation(150), [50])
    model = build(case, perplexity=10).fit(iris[old], species[old])
    placed = model.transform(iris[new])
    assert np.mean(nearest_label(model.embedding_, species[old], placed) == species[new]) >= 0.8
    for kind in range(3):
        cluster = model.embedding_[species[old] == kind]
        radii = np.linalg.norm(cluster - cluster.mean(axis=0), axis=1)
        reach = np.linalg.norm(placed[species[new] == kind] - cluster.mean(axis=0), axis=1)
        assert np.median(reach) <= radii.max() + 0.01 * spread(model.embedding_)
