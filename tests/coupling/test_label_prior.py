import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs

from steermap.coupling.affinities import Entropic, on_all_pairs
from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.evidence import ClassMixing, distinct_classes
from steermap.coupling.kernels import Student
from steermap.coupling.label_prior import LabelPrior, supported_columns
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.edges import SortedGraph
from steermap.engines.exact.pairs import ExactPairsEngine
from steermap.engines.grid.nerv import SteeredGridEngine
from steermap.neighbors.search import make_space
from steermap.validation.labels import as_labels
from steermap.validation.targets import Measurements

N = 150
X, y = make_blobs(N, 4, centers=3 * np.eye(3, 4), random_state=0)
SPACE = make_space(X)
PRIOR = LabelPrior(supported_columns(SPACE, [as_labels(y, N), Measurements(X[:, 3])], 30), 0.6)


def steered(edges):
    graph = edges.indptr, edges.indices
    values = PRIOR.on_edges(*graph, edges.data, PRIOR.penalties(*graph, np.arange(N)))
    return sparse.csr_array((values, edges.indices, edges.indptr))


def test_evidence_by_hand():
    """Classes 0 and 1: A = B = 2,000, so mixing would give 1,000 links. κ = 0.2, give or take
    1/√1000. Classes 0 and 2 never touch. Class 3 is one row."""
    links = [[1200, 800, 0, 20], [800, 1200, 0, 0], [0, 0, 900, 0], [20, 0, 0, 0]]
    found = ClassMixing(sparse.csr_array(np.array(links, float))).evidence([0, 0, 0], [1, 2, 3])
    assert_allclose(found, [(0.2 - 2.5 / 1000**0.5) / 0.25, 1, 0])


def test_both_forms_of_the_prior_follow_the_formula():
    edges, (classes, numbers) = Entropic(10).edges(SPACE), PRIOR.columns
    p, (i, j) = edges.toarray().astype(float), np.divmod(np.arange(N * N), N)
    gaps = (X[i, 3] - X[j, 3]) / (X[:, 3].std() / 2)
    assert_allclose(classes.penalty(i, j), y[i] != y[j])
    assert_allclose(numbers.penalty(i, j), 1 - np.exp(-(gaps**2) / 2), atol=1e-5)
    pi = ((1 - 0.6 * (y[i] != y[j])) * (0.4 + 0.6 * np.exp(-(gaps**2) / 2))).reshape(N, N)
    r = p.sum(axis=1) / (pi * p).sum(axis=1)
    expected = pi * p * np.sqrt(np.outer(r, r))
    expected *= N / expected.sum()
    assert_allclose(steered(edges).toarray(), expected, rtol=5e-3)  # A penalty is one byte.
    complete = PRIOR.on_all_pairs(on_all_pairs(edges), N)
    assert_allclose(np.exp(complete.log_rows(np.arange(N))), steered(edges).toarray(), rtol=1e-4)


@pytest.mark.parametrize("exaggeration", [1.0, 2.0])
@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_steermaps_engines_match_the_reference(n_axes, exaggeration):
    coupling = Coupling(Entropic(50), Student(), Prior.EDGES, NeRVDivergence.blind(0.75, N), PRIOR)
    target = coupling.target(SPACE)
    Z = np.random.default_rng(0).normal(0, 2, (N, n_axes)).astype(np.float32)
    loss, gradient = coupling.loss_and_gradient(target, Z.astype(float), exaggeration)
    edges = SortedGraph(steered(coupling.affinity.edges(SPACE)), n_axes).in_order(np.arange(N))
    for engine, tolerance in [
        (ExactPairsEngine(coupling, target, N), 1e-4),
        (SteeredGridEngine(Student(), coupling.divergence, edges, n_axes), 0.02),
    ]:
        assert engine.loss(Z) == pytest.approx(loss, rel=tolerance)
        error = np.linalg.norm(engine.gradient(Z, exaggeration) - gradient)
        assert error < tolerance * np.linalg.norm(gradient)


def test_only_classes_that_the_data_mixes_are_merged():
    data, truth = make_blobs(900, 4, centers=4 * np.eye(3, 4), random_state=0)
    labels = np.where(truth == 0, np.random.default_rng(0).choice([0, 3, 4], 900), truth)
    between = np.argsort(np.linalg.norm(data - [0, 2, 2, 0], axis=1))[0]
    labels[between] = 5  # One row between two real classes must not join them.
    groups = distinct_classes(make_space(data), as_labels(labels, 900), 15)
    pairs = set(zip(np.delete(truth, between), np.delete(groups, between), strict=True))
    assert len(pairs) == len(set(groups)) == 3
