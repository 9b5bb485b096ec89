"""Every compiled engine against the NumPy reference, and that against finite differences."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

from steermap.coupling.affinities import Complete, Entropic, Fuzzy, entropic_rows, on_all_pairs
from steermap.coupling.divergences import Bernoulli, KullbackLeibler, NeRVDivergence
from steermap.coupling.kernels import Gaussian, Power, Student
from steermap.coupling.model import FLOOR, Coupling
from steermap.coupling.priors import Prior
from steermap.engines.edges import SortedGraph
from steermap.engines.exact.pairs import ExactPairsEngine
from steermap.engines.exact.rows import ExactRowsEngine
from steermap.engines.grid import far_field, mesh, tree
from steermap.engines.grid.far_field import FarField, TreeSums
from steermap.engines.grid.kl import GridEngine
from steermap.engines.grid.mesh import Mesh
from steermap.engines.grid.nerv import SteeredGridEngine
from steermap.engines.pairs import kernel_numbers
from steermap.engines.reference import ReferenceEngine
from steermap.engines.sampled.cells import draw_from_runs, find_runs, sort_into_cells
from steermap.engines.sampled.pairs import SampledPairsEngine
from steermap.engines.sampled.row_table import calibrate, make_table
from steermap.engines.sampled.rows import SampledRowsEngine
from steermap.engines.sampled.sketch import make_sketch
from steermap.neighbors.search import make_space

N = 53
CODES = np.random.default_rng(0).integers(-1, 3, N).astype(np.int32)
KL, STEERED = KullbackLeibler(), NeRVDivergence.steered(0.4, 0.3, CODES)
D, E, B = Prior.DEGREE, Prior.EDGES, Prior.BINARY
COUPLINGS = {
    "sne": Coupling(Entropic(8), Gaussian(), D, KL),
    "student rows": Coupling(Entropic(8), Student(), D, KL),
    "classnerv": Coupling(Entropic(8), Gaussian(data_bandwidths=True), D, STEERED),
    "ablated": Coupling(
        Entropic(8), Gaussian(True), D, NeRVDivergence.ablated([1, 0, 2, 0.5], CODES)
    ),
    "symmetric sne": Coupling(Entropic(8), Gaussian(), E, KL),
    "tsne": Coupling(Entropic(8), Student(), E, KL),
    "pooled": Coupling(Entropic(8, pooled=True), Student(), E, KL),
    "student classnerv": Coupling(Entropic(8), Student(), E, STEERED),
    "largevis": Coupling(Entropic(8), Power(), B, Bernoulli(0.3, draws=2)),
    "umap": Coupling(Fuzzy(6), Power(1.6, 0.9), B, Bernoulli(0.1)),
    "gaussian edges": Coupling(Fuzzy(6), Gaussian(), B, Bernoulli(1.0)),
}


def error(found, true):
    return np.linalg.norm(found - true) / np.linalg.norm(true)


def small_case(name, n_axes):
    rng = np.random.default_rng(1)
    space, coupling = make_space(rng.normal(size=(N, 5))), COUPLINGS[name]
    return space, coupling, coupling.target(space), rng.normal(size=(N, n_axes))


def clustered_map(n_rows, n_axes, size):
    Z, y = make_blobs(n_rows, n_axes, centers=8, random_state=0)
    return (Z * size).astype(np.float32), y.astype(np.int32)


@pytest.mark.parametrize("name", COUPLINGS)
def test_the_reference_gradient_matches_finite_differences(name):
    _, coupling, target, Z = small_case(name, 2)
    loss, gradient = coupling.loss_and_gradient(target, Z)
    assert coupling.stress(target, Z) == pytest.approx(loss * coupling.stress_per_loss(N))
    for direction in np.random.default_rng(2).normal(size=(4, N, 2)):
        ahead, behind = (
            coupling.loss_and_gradient(target, Z + h * direction)[0] for h in (1e-6, -1e-6)
        )
        assert (ahead - behind) / 2e-6 == pytest.approx(np.sum(gradient * direction), rel=1e-5)


@pytest.mark.parametrize("n_axes", [1, 2, 7])
@pytest.mark.parametrize("name", COUPLINGS)
def test_the_exact_engines_match_the_reference(name, n_axes):
    _, coupling, target, Z = small_case(name, n_axes)
    Z = Z.astype(np.float32)
    loss, gradient = ReferenceEngine(coupling, target, N).loss_and_gradient(Z)
    if coupling.prior is D:
        found = ExactRowsEngine(coupling, target, N).loss_and_gradient(Z)
    else:
        engine = ExactPairsEngine(coupling, target, N)
        found = engine.loss(Z), engine.gradient(Z)
    assert found[0] == pytest.approx(loss, rel=1e-5)
    assert error(found[1], gradient) < 1e-4


def test_exaggeration_scales_the_attraction_alone():
    _, coupling, target, Z = small_case("tsne", 2)
    p, offsets = np.exp(target.log_rows(np.arange(N))), Z[:, None] - Z
    attraction = 4 * np.einsum("ij,ijk->ik", p / (1 + np.sum(offsets**2, axis=2)), offsets)
    for engine in ReferenceEngine(coupling, target, N), ExactPairsEngine(coupling, target, N):
        assert error(engine.gradient(Z, 12.0) - engine.gradient(Z), 11 * attraction) < 1e-5


def exact_sums(Z, kernel):
    offsets = Z[:, None].astype(float) - Z
    squares = np.sum(offsets**2, axis=2)
    k = np.exp(kernel.log(squares))
    return k.sum() - len(Z), np.einsum("ij,ijk->ik", k * kernel.slope(squares), offsets)


@pytest.mark.parametrize("size", [1e-4, 1, 3])
@pytest.mark.parametrize("kernel", [Student(), Student(0.4), Student(2.5), Student(50), Gaussian()])
@pytest.mark.parametrize("field", ["mesh", 1, 2, 3])
def test_grid_and_tree_forces_are_within_two_percent(field, kernel, size):
    Z, _ = clustered_map(1200, 2 if field == "mesh" else field, size)
    if field == "mesh":
        sums = Mesh(Z, kernel, 1)
    else:
        forest = tree.grow(Z, np.zeros(len(Z), np.int32), kernel_numbers(kernel))
        sums = TreeSums(forest, (1, *Z.shape))
    (mass,), push = sums.totals(), sums.force([1])
    true_mass, true_push = exact_sums(Z, kernel)
    assert mass == pytest.approx(true_mass, rel=0.02)
    assert error(push, true_push) < 0.02


def test_a_stale_tree_stays_accurate():
    Z, _ = clustered_map(600, 3, 1)
    field = FarField(Student(), np.zeros(600, np.int32), 1)
    field.at(Z)
    moved = np.random.default_rng(0).permutation(Z)
    sums = field.at(moved)
    sums.totals()
    assert error(sums.force([1]), exact_sums(moved, Student())[1]) < 0.02


@pytest.mark.parametrize(("n_axes", "nodes_per_point"), [(2, np.inf), (2, 0), (3, 0)])
@pytest.mark.parametrize("labels", [None, "all", "some", "none"])
def test_the_grid_engines_match_the_reference(labels, n_axes, nodes_per_point, monkeypatch):
    monkeypatch.setattr(far_field, "_MESH_ROWS", 0)
    monkeypatch.setattr(far_field, "_NODES_PER_POINT", nodes_per_point)
    n, rng = 700, np.random.default_rng(0)
    Z, codes = clustered_map(n, n_axes, 2)
    edges = Entropic(10).edges(make_space(Z + rng.normal(size=Z.shape) * 2))
    codes[rng.random(n) < {"some": 0.3, "none": 1}.get(labels, 0)] = -1
    divergence = NeRVDivergence.steered(0.5, 0.4, codes) if labels else KL
    floor, logs = np.log(FLOOR / n**2) if labels else -1e30, on_all_pairs(edges / n).log_rows
    target = Complete(lambda rows: np.maximum(logs(rows), floor))
    loss, gradient = Coupling(Entropic(10), Student(), E, divergence).loss_and_gradient(target, Z)
    order = rng.permutation(n)
    packed = SortedGraph(edges, n_axes).in_order(order)
    if labels:
        engine = SteeredGridEngine(Student(), divergence.take(order), packed, n_axes)
    else:
        engine = GridEngine(Student(), packed)
    assert engine.loss(Z[order]) == pytest.approx(loss, rel=0.02)
    assert error(engine.gradient(Z[order]), gradient[order]) < 0.02


@pytest.mark.parametrize(("name", "n_axes"), [("umap", 2), ("largevis", 3), ("gaussian edges", 6)])
def test_sampled_pair_forces_are_exact_in_expectation(name, n_axes):
    space, coupling, _, Z = small_case(name, n_axes)
    edges, rng = coupling.affinity.edges(space), np.random.default_rng(0)
    _, gradient = coupling.loss_and_gradient(on_all_pairs(edges), Z)
    packed = SortedGraph(edges, n_axes).in_order(np.arange(N))
    engine = SampledPairsEngine(coupling.kernel, coupling.divergence, packed, rng)
    draws = np.array([engine.gradient(Z) for _ in range(600)])
    z_scores = (draws.mean(axis=0) - gradient) / (draws.std(axis=0) / np.sqrt(len(draws)))
    assert np.abs(z_scores).max() < 4.5
    assert error(draws.mean(axis=0), gradient) < 0.05


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_sampled_row_forces_tend_to_the_exact_ones(n_axes):
    n, rng = 600, np.random.default_rng(0)
    X, codes = rng.normal(size=(n, 4)), rng.integers(-1, 3, n).astype(np.int32)
    space, divergence = make_space(X), NeRVDivergence.steered(0.5, 0.3, codes)
    coupling, Z = Coupling(Entropic(8), Gaussian(True), D, divergence), 1.2 * X[:, :n_axes]
    loss, gradient = coupling.loss_and_gradient(coupling.target(space), Z)
    graph, order = space.neighbors(60), rng.permutation(n)
    sketch = make_sketch(space, rng)
    sigma, log_peaks = calibrate(graph, sketch, 8, rng)
    table = make_table(graph, sigma, log_peaks, sigma, sketch.unit, order)
    arguments = (table, sketch.take(order), divergence.take(order), rng)
    whole = SampledRowsEngine(*arguments, n_samples=n, reach=20)
    assert error(whole.gradient(Z[order]), gradient[order]) < 0.005
    assert whole.loss(Z[order]) == pytest.approx(loss, rel=3e-3)  # β is cut to 60 rows.
    # A sampled normaliser and a cut tail leave a bias, but the direction holds.
    usual = SampledRowsEngine(*arguments)
    mean = np.mean([usual.gradient(Z[order]) for _ in range(100)], axis=0)
    assert np.corrcoef(mean.ravel(), gradient[order].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("n_axes", [2, 3])
def test_every_point_within_reach_is_drawn_equally_often(n_axes):
    @numba.njit
    def count_draws(cells, point, runs, drawn, counts):
        n_runs, _ = find_runs(cells, point, 1.0, runs)
        for phase in np.arange(1408) / 1408 + 1e-9:
            counts[drawn[: draw_from_runs(cells, runs, n_runs, 5.5, phase, drawn)]] += 1

    rng = np.random.default_rng(0)
    Z, counts = rng.normal(size=(2000, n_axes)).astype(np.float32), np.zeros(2000)
    scratch = np.empty((2, 2000), np.int64), np.empty(2000, np.int32)
    count_draws(sort_into_cells(Z, n_axes, rng), Z[0], *scratch, counts)
    assert_allclose(counts[np.abs(Z - Z[0]).max(axis=1) < 1], 1408 / 5.5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_the_sketch_of_narrow_data_keeps_its_distances(metric):
    X = np.random.default_rng(0).normal(size=(80, 9)) * 7
    plain = make_space(X, "cosine" if metric == "cosine" else "euclidean")
    true = plain.distances(np.arange(80))
    space = make_space(true, metric) if metric == "precomputed" else plain
    coordinates, rests, is_angular, unit = make_sketch(space, np.random.default_rng(0))
    squares = np.sum((coordinates[0] - coordinates[1:]) ** 2, axis=1) + rests[0] + rests[1:]
    assert_allclose(squares / 2 if is_angular else np.sqrt(squares) * unit, true[0, 1:], rtol=1e-4)


def test_bandwidths_of_wide_data_count_the_rows_beyond_the_neighbours():
    rng = np.random.default_rng(0)
    space = make_space(rng.normal(size=(1500, 400)), "cosine")
    true = Entropic(30).complete(space, directed=True).sigma
    graph = space.neighbors(90)
    found = error(calibrate(graph, make_sketch(space, rng), 30, rng)[0], true)
    assert found < error(entropic_rows(graph.distances, 30)[1], true) / 2


@pytest.mark.parametrize("n_moments", [1, 3])
def test_a_mesh_cut_into_many_tasks_gives_the_same_sums(n_moments, monkeypatch):
    Z, _ = clustered_map(1200, 2, 3)
    Z, factors, found = Z[np.argsort(Z[:, 0])], [1, 0.3, -0.01][:n_moments], []
    for size in 10**9, 100:
        monkeypatch.setattr(mesh, "_POINTS_PER_TASK", size)
        monkeypatch.setattr(mesh, "_NODES_PER_TASK", size)
        mesh._spectra.cache_clear()
        sums = Mesh(Z, Student(), n_moments)
        found.append((sums.totals(), sums.force(factors)))
    mesh._spectra.cache_clear()
    assert_allclose(found[1][0], found[0][0], rtol=1e-4)
    assert error(found[1][1], found[0][1]) < 1e-4
