"""Arrays that have broken other tools, over every estimator and on both sides of each switch."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.coupling.affinities import Entropic, Fuzzy, entropic_rows
from steermap.neighbors.search import make_space
from steermap.runtime import memory
from tests.contract.cases import (
    CASES,
    SUPERVISED,
    assert_is_a_map,
    blobs,
    build,
    every_case,
    every_metric_case,
    hasty,
    nearest_label,
    quiet,
    spread,
)

pytestmark = quiet


def two_classes(n_rows):
    return np.arange(n_rows) % 2


@pytest.mark.parametrize("case", ["classnerv", "classnerv-large"])
def test_random_labels_on_random_bits_stay_mixed_unless_epsilon_is_large(case):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (400, 50)), rng.integers(0, 2, 400)
    assert sm.assess(X, build(case).fit_transform(X, y), y).knn_gain < 0.05
    steered = build(case, epsilon=0.4)
    assert sm.assess(X, steered.fit_transform(X, y), y).knn_gain > 0.3
    assert sm.shuffle_test(steered, X, y).knn_gain > 0.3


@every_case
def test_100_copies_among_blobs_stay_together(case):
    X, y = blobs(60)
    rows = np.r_[np.arange(60), np.zeros(99, int)]
    Z = build(case).fit_transform(X[rows], y[rows])
    assert_is_a_map(Z, 159)
    assert not np.ptp(Z[rows == 0], axis=0).any()
    assert np.mean(nearest_label(Z[:60], y) == y) >= 0.9


@every_case
@pytest.mark.parametrize("row", [[0, 0, 0], [0.1, -7, 1e6]], ids=["zeros", "any"])
def test_one_row_repeated_is_one_point_with_a_warning(case, row):
    X = np.tile(row, (100, 1))
    model = hasty(case)
    with pytest.warns(UserWarning, match="all rows are equal"):
        Z = model.fit_transform(X, two_classes(100))
    assert_is_a_map(Z, 100)
    assert not np.ptp(Z, axis=0).any()
    assert_is_a_map(model.transform(X[:2] + 1), 2)


@every_case
def test_the_smallest_sizes_and_those_around_a_whole_number_of_lanes(case):
    X, y = blobs(40)
    for n_rows in range(1, 4):
        with pytest.raises(ValueError, match="at least 4 rows"):
            build(case).fit(X[:n_rows], y[:n_rows])
    for n_rows in 4, 5, 7, 15, 16, 17, 31, 32, 33:
        model = build(case) if n_rows in (4, 7) else hasty(case, max_iter=3)
        assert_is_a_map(model.fit_transform(X[:n_rows], y[:n_rows]), n_rows)
        assert spread(model.embedding_) > 0


@every_case
def test_sizes_of_neighbourhood_are_lowered_with_a_warning(case):
    model = hasty(case)
    sizes = model.get_params().keys() & {"perplexity", "n_neighbors"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(*blobs(5))
    lowered = {str(w.message).split()[0] for w in caught if "lowered" in str(w.message)}
    assert lowered <= sizes and bool(lowered) == bool(sizes)


@every_case
@pytest.mark.parametrize(("shape", "n_components"), [((3, 6), 5), ((4, 6), 5), ((100, 100), 50)])
def test_many_dimensions_work_or_the_error_names_the_cause(case, shape, n_components):
    X = np.random.default_rng(0).normal(size=shape)
    try:
        Z = hasty(case, n_components=n_components).fit_transform(X, two_classes(len(X)))
    except ValueError as error:
        assert ("n_components" if len(X) > 3 else "at least 4 rows") in str(error)
    else:
        assert_is_a_map(Z, len(X), n_components)


@every_case
def test_ten_points_in_three_far_groups_give_one_map_twice(case):
    X, y = make_blobs(10, centers=[[0, 0], [1000, 0], [0, 1000]], random_state=0)
    first, second = (build(case, n_neighbors=2, perplexity=2).fit_transform(X, y) for _ in range(2))
    assert_is_a_map(first, 10)
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("case", ["isomap", "isomap-large"])
def test_isomap_bridges_two_far_blobs(case):
    X, y = make_blobs(100, centers=[[0, 0], [500, 0]], random_state=0)
    with pytest.warns(UserWarning, match="bridged"):
        Z = build(case, n_neighbors=3).fit_transform(X)
    assert abs(Z[y == 0, 0].mean() - Z[y == 1, 0].mean()) == pytest.approx(500, rel=0.05)


def tight_blobs():
    centres = np.random.default_rng(0).uniform(0, 1e4, (25, 3)) * [1, 0.6, 0.01]
    X, y = make_blobs(200, centers=centres, cluster_std=0.01, random_state=0)
    return np.tile(X, (2, 1)), np.tile(y, 2)


@every_case
def test_many_far_tight_blobs_with_duplicates(case):
    X, y = tight_blobs()
    model = hasty(case, perplexity=4, n_neighbors=10)
    starts_anywhere = case != "nca" and "init" in model.get_params()
    Z = (model.set_params(init="spectral") if starts_anywhere else model).fit_transform(X, y)
    assert_is_a_map(Z, len(X))
    assert spread(Z) > 0


@pytest.mark.parametrize("case", ["umap", "umap-large", "tsne", "tsne-large", "lle"])
def test_a_spectral_start_places_components_by_pca(case):
    X, y = tight_blobs()
    Z = build(case, init="spectral", max_iter=1, perplexity=4, n_neighbors=7).fit_transform(X)
    means = [[rows[y == blob].mean(axis=0) for blob in range(25)] for rows in (X[:, :2], Z)]
    assert procrustes(*means)[2] < 0.1


@every_metric_case
@pytest.mark.parametrize(("least", "width"), [(100, 0.01), (0.210, 0.004)])
def test_float32_distances_that_hardly_differ(case, least, width):
    X, y = blobs(60)
    distances = (least + width * cdist(X, X) / cdist(X, X).max()) * (1 - np.eye(60))
    Z = hasty(case, metric="precomputed").fit_transform(distances.astype(np.float32), y)
    assert_is_a_map(Z, 60)
    assert spread(Z) > 0


@pytest.mark.parametrize(("least", "most"), [(100, 100.01), (0.210, 0.214)])
def test_rows_of_such_distances_sum_to_one_and_reach_the_perplexity(least, most):
    distances = np.sort(np.random.default_rng(0).uniform(least, most, (50, 90)).astype(np.float32))
    beta, _ = entropic_rows(distances, 30)
    np.testing.assert_allclose(beta.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(np.exp(entropy(beta, axis=1)), 30, rtol=1e-3)


@every_case
def test_a_few_far_values(case):
    rng = np.random.default_rng(0)
    X = rng.uniform(-20, 20, (80, 4))
    X[:3, 0] = 120 + rng.normal(size=3)
    Z = build(case).fit_transform(X, two_classes(80))
    assert_is_a_map(Z, 80)
    assert len(np.unique(Z, axis=0)) == 80


@every_metric_case
@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_sparse_bits_with_empty_rows(case, metric):
    bits = np.random.default_rng(0).random((70, 30)) < 0.15
    bits[::10] = False
    X = sparse.csr_array(bits)
    model = hasty(case, metric=metric).fit(X[:60], two_classes(60))
    assert_is_a_map(model.embedding_, 60)
    assert_is_a_map(model.transform(X[60:]), 10)
    np.testing.assert_array_equal(model.transform(X[[60]]), model.embedding_[:1])


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_empty_rows_are_0_from_each_other_and_1_from_the_rest(metric, store):
    graph = sm.neighbor_graph(store([[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 1, 1]]), 3, metric=metric)
    assert graph.indices[0].tolist() in ([2, 1, 3], [2, 3, 1])
    np.testing.assert_allclose(graph.distances[0], [0, 1, 1], atol=1e-6)


def three_forms():
    """The same 40 × 50 data as features, dense distances and a neighbour graph."""
    X = np.random.default_rng(0).normal(size=(40, 50))
    graph = sm.neighbor_graph(X, 39).to_sparse()
    return (X, "euclidean"), (cdist(X, X), "precomputed"), (graph, "precomputed")


@pytest.mark.parametrize("affinity", [Entropic(8), Fuzzy(10)], ids=["entropic", "fuzzy"])
def test_features_distances_and_a_graph_give_the_same_affinities(affinity):
    first, *others = (affinity.edges(make_space(*form)).toarray() for form in three_forms())
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-4)


@every_metric_case
def test_features_and_distances_give_the_same_first_step(case):
    X, y = make_blobs(40, 50, random_state=0)
    start = X[:, :2]  # Computed starts draw different numbers from the seed for each form.
    first, second = (
        build(case, metric=metric, init=start, max_iter=1, perplexity=8).fit_transform(given, y)
        for given, metric in [(X, "euclidean"), (cdist(X, X), "precomputed")]
    )
    assert procrustes(first, second)[2] < 0.01


@every_case
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_one_hot_rows_in_any_unit(case, unit):
    X = unit * np.eye(33)
    model = hasty(case).fit(X[:30], two_classes(30))
    assert_is_a_map(model.embedding_, 30)
    assert_is_a_map(model.transform(X[30:]), 3)


def uneven_graph(X):
    """As scanpy stores it: the rows differ in length, and copies are at a stored zero."""
    graph = sm.neighbor_graph(X, 12)
    kept = np.arange(12) < np.random.default_rng(0).integers(5, 13, (len(X), 1))
    starts = np.r_[0, np.cumsum(kept.sum(axis=1))]
    return sparse.csr_matrix((graph.distances[kept], graph.indices[kept], starts), (len(X),) * 2)


@every_case
def test_a_graph_with_stored_zeros_and_uneven_rows(case):
    X, y = blobs(60)
    X[30:36], y[30:36] = X[:6], y[:6]
    graph = uneven_graph(X)
    assert np.sum(graph.data == 0) == 12
    assert np.isfinite(sm.NeighborGraph.from_sparse(graph).distances).sum() == graph.nnz
    Z = build(case).fit_transform(X, y, graph=graph)
    assert_is_a_map(Z, 60)
    assert np.mean(nearest_label(Z, y) == y) >= 0.9


def test_indicators_of_7_points_at_k_5_are_shares():
    rng = np.random.default_rng(0)
    for _ in range(20):
        q = sm.assess(rng.normal(size=(7, 4)), rng.normal(size=(7, 2)), two_classes(7), k=5)
        by_class = q.between_class_trustworthiness, q.within_class_continuity
        assert all(
            0 <= share <= 1 for share in (q.trustworthiness, q.continuity, q.recall, *by_class)
        )


@pytest.mark.parametrize("case", [case for case in CASES if case.split("-")[0] in SUPERVISED])
def test_50_points_in_4_classes_with_some_unlabelled(case):
    X, y = make_blobs(50, centers=10 * np.eye(4), random_state=0)
    Z = build(case).fit_transform(X, np.where(np.arange(50) % 10 < 3, -1, y))
    assert np.mean(nearest_label(Z, y) == y) >= 0.9


def test_under_lle_no_row_is_its_own_neighbour():
    X = np.random.default_rng(0).normal(size=(50, 3))
    Z = sm.LLE().fit_transform(np.vstack([X, X[:1]]))
    np.testing.assert_array_equal(Z[:50], sm.LLE().fit_transform(X))
    np.testing.assert_array_equal(Z[50], Z[0])


@pytest.mark.parametrize("case", ["kernelpca", "nca", "ddhds", "classimap", "mds", "isomap", "lle"])
def test_a_dense_job_that_cannot_fit_is_refused_with_its_size_and_a_remedy(case, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 4 << 30)
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB.*(sample|n_landmarks)"):
        build(case, n_landmarks=None).fit(X, two_classes(len(X)))
