"""Each loss against its formula, written out here, and what a run promises."""

import _thread
import signal
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import entr, rel_entr, softmax
from sklearn.datasets import load_digits, make_blobs

import steermap as sm
from steermap.coupling.affinities import Fuzzy
from steermap.engines.grid import far_field
from steermap.neighbors.search import make_space
from steermap.optimize import starts

N = 45
rng = np.random.default_rng(0)
X, Z, y = rng.normal(size=(N, 6)), rng.normal(size=(N, 2)), rng.integers(-1, 3, N)
OTHERS = ~np.eye(N, dtype=bool)
DELTA, D = (cdist(A, A)[OTHERS].reshape(N, -1) for A in (X, Z))


def square(rows):
    full = np.zeros((N, N))
    full[OTHERS] = rows.ravel()
    return full


def off(full):
    return full[OTHERS].reshape(N, -1)


def bandwidth(row):
    return brentq(lambda s: entr(softmax(-(row**2) / (2 * s**2))).sum() - np.log(10), 1e-2, 1e2)


SIGMA = np.array([[bandwidth(row)] for row in DELTA])
BETA = softmax(-(DELTA**2) / (2 * SIGMA**2), axis=1)
SUMMED = BETA + off(square(BETA).T)
STUDENT = 1 / (1 + D**2)


def fuzzy_union(k):
    p = np.zeros_like(DELTA)
    for i, row in enumerate(DELTA):
        near = np.argsort(row)[: k - 1]
        gaps = row[near] - row.min()
        sigma = brentq(lambda s, gaps=gaps: np.exp(-gaps / s).sum() - np.log2(k), 1e-4, 1e2)
        p[i, near] = np.exp(-gaps / sigma)
    return p + off(square(p).T) - p * off(square(p).T)


def nerv_terms(p, q, tau, epsilon):
    known = off((y[:, None] >= 0) & (y >= 0))
    t = tau + epsilon * known * np.where(off(y[:, None] == y), 1, -1)
    return np.sum(t * (p * np.log(p / q) + q - p) + (1 - t) * (q * np.log(q / p) + p - q))


def bernoulli(present, absent, q):
    return -np.sum(present * np.log(q) + absent * np.log(1 - q)) / 2 / N


def pooled():
    p = softmax(-(DELTA**2) / (2 * SIGMA**2))
    return (p + off(square(p).T)) / 2


B_ROWS = softmax(-(D**2) / (2 * SIGMA**2), axis=1)
U = fuzzy_union(8)
FORMULAS = [
    (sm.SNE(), rel_entr(BETA, softmax(-(D**2), axis=1)).sum() / N),
    (sm.NeRV(tau=1), rel_entr(BETA, B_ROWS).sum() / N),
    (sm.NeRV(tau=0.3), np.sum(0.3 * rel_entr(BETA, B_ROWS) + 0.7 * rel_entr(B_ROWS, BETA)) / N),
    (sm.ClassNeRV(tau=0.4, epsilon=0.3), nerv_terms(BETA, B_ROWS, 0.4, 0.3) / N),
    (sm.ClassNeRV(weights=(1.8, 0.2, 0.2, 1.8)), nerv_terms(BETA, B_ROWS, 0.5, 0.4) / N),
    (
        sm.ClassNeRV(epsilon=0.2, kernel="student"),
        nerv_terms(np.maximum(SUMMED / (2 * N), 0.01 / N**2), STUDENT / STUDENT.sum(), 0.5, 0.2),
    ),
    (sm.SymmetricSNE(), rel_entr(SUMMED / (2 * N), softmax(-(D**2))).sum()),
    (sm.TSNE(), rel_entr(SUMMED / (2 * N), STUDENT / STUDENT.sum()).sum()),
    (sm.LargeVis(), bernoulli(SUMMED, 35 / N * (2 - SUMMED), STUDENT)),
    (
        sm.UMAP(8),
        bernoulli(U, 1.25 * 3 * 5 / N * (1 - U), 1 / (1 + 1.576943 * D ** (2 * 0.895061))),
    ),
    (sm.GraphCoupling(map_prior="D"), rel_entr(BETA, softmax(np.log(STUDENT), axis=1)).sum() / N),
    (sm.GraphCoupling(input_prior="E"), rel_entr(pooled(), STUDENT / STUDENT.sum()).sum()),
    (
        sm.GraphCoupling(map_prior="B", repulsion_weight=1),
        bernoulli(SUMMED, 2 - SUMMED, STUDENT / (1 + STUDENT)),
    ),
    (
        sm.GraphCoupling(input_prior="B", map_prior="B", n_neighbors=8, repulsion_weight=1),
        bernoulli(U, 1 - U, STUDENT / (1 + STUDENT)),
    ),
]


@pytest.mark.parametrize(("model", "expected"), FORMULAS, ids=[str(m) for m, _ in FORMULAS])
def test_a_loss_equals_its_formula(model, expected):
    if hasattr(model, "perplexity"):
        model.set_params(perplexity=10)
    labels = y if model.needs_labels else None
    assert model.stress(X, Z, labels) == pytest.approx(expected, rel=2e-5)
    fitted = model.set_params(engine="exact").fit(X, labels)
    assert fitted.stress_ == pytest.approx(model.stress(X, fitted.embedding_, labels), rel=1e-3)
    assert fitted.stress_ < expected


def test_nerv_at_tau_one_has_the_loss_of_sne_under_the_same_kernel():
    angles = 2 * np.pi * np.arange(N) / N
    ring = np.column_stack([np.cos(angles), np.sin(angles)])  # Every row has the same σ.
    sigma = bandwidth(cdist(ring[:1], ring[1:])[0])
    nerv = sm.NeRV(tau=1, perplexity=10).stress(ring, Z * np.sqrt(2) * sigma)
    assert nerv == pytest.approx(sm.SNE(perplexity=10).stress(ring, Z), rel=1e-4)


@pytest.mark.parametrize("pair", ["BD", "BE", "EB", "ED"])
def test_undefined_pairs_are_refused_with_the_reason(pair):
    with pytest.raises(ValueError, match="must be possible under the map's prior"):
        sm.GraphCoupling(input_prior=pair[0], map_prior=pair[1]).fit(X)


@pytest.mark.parametrize("method", [sm.NeRV, sm.TSNE, sm.LargeVis])
def test_the_reference_engine_reaches_the_exact_engines_stress(method):
    exact, reference = (
        method(perplexity=10, engine=e).fit(X).stress_ for e in ("exact", "reference")
    )
    assert exact == pytest.approx(reference, rel=0.15)


ENGINES = [
    sm.ClassNeRV(engine="exact", max_iter=3),
    sm.ClassNeRV(engine="sampled", max_iter=10),
    sm.ClassNeRV(engine="sampled", max_iter=10, n_components=3),
    sm.ClassNeRV(engine="exact", kernel="student", max_iter=10),
    sm.ClassNeRV(engine="grid", kernel="student", max_iter=30),
    sm.TSNE(engine="grid", max_iter=30),
    sm.TSNE(engine="grid", max_iter=30, n_components=3, init="ccpca"),
    sm.SupervisedUMAP(max_iter=10, n_components=5),
    sm.LargeVis(engine="exact", max_iter=5),
]


@pytest.mark.parametrize("model", ENGINES, ids=str)
def test_one_thread_equals_two(model):
    data, labels = make_blobs(1000 if model.engine == "exact" else 6000, 8, random_state=0)
    one, two = (model.set_params(n_jobs=n).fit_transform(data, labels) for n in (1, 2))
    assert_array_equal(one, two)


@pytest.fixture(scope="module")
def digits():
    return tuple(part[:700] for part in load_digits(return_X_y=True))


@pytest.mark.parametrize("n_components", [2, 3])
@pytest.mark.parametrize(
    ("model", "fast"),
    [
        (sm.SNE(), "sampled"),
        (sm.ClassNeRV(), "sampled"),
        (sm.ClassNeRV(kernel="student"), "grid"),
        (sm.SymmetricSNE(), "grid"),
        (sm.TSNE(), "grid"),
        (sm.SupervisedUMAP(max_iter=200), "sampled"),
    ],
    ids=str,
)
def test_a_fast_engine_reaches_the_exact_stress(model, fast, n_components, digits):
    data, labels = digits
    model.set_params(n_components=n_components)
    maps = [model.set_params(engine=e).fit_transform(data, labels) for e in (fast, "exact")]
    assert model.stress(data, maps[0], labels) < 1.06 * model.stress_
    assert sm.assess(data, maps[0]).recall > sm.assess(data, maps[1]).recall - 0.02


def test_the_mesh_makes_as_good_a_map_as_the_tree(digits, monkeypatch):
    by_tree = sm.TSNE(engine="grid").fit(digits[0]).kl_divergence_
    monkeypatch.setattr(far_field, "_MESH_ROWS", 0)
    monkeypatch.setattr(far_field, "_NODES_PER_POINT", np.inf)
    assert sm.TSNE(engine="grid").fit(digits[0]).kl_divergence_ == pytest.approx(by_tree, rel=0.05)


@pytest.mark.parametrize(
    "model",
    [sm.NeRV(), sm.NeRV(engine="sampled"), sm.TSNE(), sm.TSNE(engine="grid"), sm.UMAP()],
    ids=str,
)
def test_a_callback_watches_without_changing_the_run_and_can_stop_it(model, digits):
    data, seen = digits[0][:300], []
    unwatched = model.set_params(callback=None).fit_transform(data)
    model.set_params(callback=lambda *arguments: seen.append(arguments))
    assert_array_equal(model.fit_transform(data), unwatched)
    step, loss, current = seen[1]
    assert np.isfinite(loss)
    model.set_params(callback=lambda now, loss, current: now == step).fit(data)
    assert model.n_iter_ == step
    assert_allclose(model.embedding_, current, rtol=1e-6)


@pytest.fixture
def ctrl_c():
    # A background job starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield Mock(side_effect=lambda *_: _thread.interrupt_main())
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_a_run_and_leaves_the_model_unfitted(digits, ctrl_c):
    model = sm.TSNE(engine="grid", callback=ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.fit(digits[0])
    assert ctrl_c.call_count == 1 and not hasattr(model, "embedding_")


def test_a_failed_fit_leaves_the_earlier_one():
    model = sm.TSNE(perplexity=10, max_iter=20).fit(X)
    placed = model.transform(X + 0.1)
    with pytest.raises(ValueError, match="init"):
        model.set_params(init="best").fit(X[:, :3])
    assert_array_equal(model.transform(X + 0.1), placed)


def test_the_spectral_start_finds_the_graphs_eigenvectors():
    space = make_space(rng.random((900, 2)) * [3, 2])
    edges = Fuzzy(15).edges(space)
    roots = np.sqrt(edges.sum(axis=1))
    vectors = np.linalg.eigh(edges.toarray() / np.outer(roots, roots))[1][:, [-2, -3]]
    start = starts.make_start("spectral", space, lambda: edges, 2, np.random.default_rng(0))
    assert np.abs(np.sum(start * roots[:, None] * vectors, axis=0)).min() > 0.98


@pytest.mark.parametrize("method", [sm.TSNE, sm.UMAP])
def test_global_weight_restores_the_layout_of_clusters(method):
    centres = rng.normal(size=(12, 2)) * 60
    data = make_blobs(900, centers=np.pad(centres, [(0, 0), (0, 6)]), random_state=0)[0]
    free, held = (
        sm.assess(data, method(init="random", global_weight=weight).fit_transform(data), k=400).r_nx
        for weight in (0, 0.005)
    )
    assert held > free + 0.25


def test_scripts_for_other_libraries_run(digits):
    data, labels = digits[0][:200], digits[1][:200]
    tsne = sm.TSNE(2, learning_rate=200.0, early_exaggeration=4, init="random", method="exact")
    assert tsne.fit(data).kl_divergence_ < 0.6
    umap = sm.UMAP(10, n_epochs=50, spread=2, min_dist=0.5, negative_sample_rate=7)
    with pytest.warns(UserWarning, match="SupervisedUMAP") as caught:
        assert_array_equal(umap.fit_transform(data, labels), umap.fit_transform(data))
    assert len(caught) == 1
    assert (umap.n_iter_, umap.graph_.shape, abs(umap.graph_ - umap.graph_.T).max()) == (
        50,
        (200, 200),
        0,
    )


def test_supervised_umap_follows_its_rule():
    known, same = off((y[:, None] >= 0) & (y >= 0)), off(y[:, None] == y)
    p = U * np.where(known, np.where(same, 1, np.exp(-2.5 / 0.7)), np.exp(-1))
    p = square(p / p.max(axis=1, keepdims=True))
    graph = sm.SupervisedUMAP(8, target_weight=0.3, max_iter=1).fit(X, y).graph_
    assert_allclose(graph.toarray(), p + p.T - p * p.T, atol=1e-4)


def test_catsne_widens_a_neighbourhood_to_its_class():
    data, labels = make_blobs([17, 150], centers=[[0, 0], [100, 0]], random_state=0)
    model = sm.CatSNE()
    chosen = model._perplexities(make_space(data), model._labels(labels, len(labels)))
    assert (set(chosen[labels == 0]), set(chosen[labels == 1])) == ({16}, {64})


def test_a_coarsened_spectral_start_unrolls_a_strip(monkeypatch):
    monkeypatch.setattr(starts, "_COARSE_NODES", 300)
    strip = np.random.default_rng(0).random((3000, 2)) * [5, 1]
    space = make_space(strip)
    start = starts.make_start("spectral", space, lambda: Fuzzy(15).edges(space), 2, rng)
    assert abs(np.corrcoef(start[:, 0], np.cos(np.pi * strip[:, 0] / 5))[0, 1]) > 0.98
