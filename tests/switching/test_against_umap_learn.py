"""Distances and graphs, against umap-learn's own functions."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

import steermap as sm
from steermap.neighbors.search import make_space

pytestmark = pytest.mark.skipif(find_spec("umap") is None, reason="umap-learn is not installed")

GRAPHS = [(1, 1), (0.3, 1), (0, 1), (1, 0), (1, 0.4), (1, 2), (0.5, 2.5)]
KERNELS = [(0.1, 1.0), (0.5, 2.0)]
# The metrics that are refused, and the alternative that each error names.
REFUSED = {
    "ll_dirichlet": "hellinger",
    "categorical": "hamming",
    "hierarchical_categorical": "hamming",
    "ordinal": "manhattan",
    "count": "manhattan",
    "string": "precomputed",
    "myers": "precomputed",
}
# It runs in a process of its own with Numba off, as compiling it would take a minute.
PEER = """
import json, sys
import numpy as np
from scipy.spatial.distance import cdist
from umap.distances import named_distances
from umap.umap_ import find_ab_params, fuzzy_simplicial_set

given = json.load(sys.stdin)
X, found = np.array(given["X"]), {"distances": {}, "graphs": []}
for name, measure in named_distances.items():
    rows, extra = X[:12], []
    if name in given["refused"]:
        found["distances"][name] = None
        continue
    if name in ("seuclidean", "standardised_euclidean"):
        extra = [rows.var(axis=0, ddof=1)]
    elif name == "mahalanobis":
        extra = [np.linalg.inv(np.cov(rows.T))]
    elif name in ("wminkowski", "weighted_minkowski"):
        extra = [np.ones(X.shape[1])]
    elif name == "haversine":
        rows = rows[:, :2]
    elif name == "matching":
        rows = 1.0 * (rows > 0)
    table = [[float(measure(a, b, *extra)) for b in rows] for a in rows]
    found["distances"][name] = rows.tolist(), table
table = cdist(X, X)
indices = np.argsort(table, axis=1)[:, :15]
for mix, connectivity in given["graphs"]:
    graph = fuzzy_simplicial_set(
        X, 15, None, "euclidean", {}, indices, np.take_along_axis(table, indices, 1),
        set_op_mix_ratio=mix, local_connectivity=connectivity,
    )[0]
    found["graphs"].append(graph.toarray().tolist())
found["kernels"] = [list(find_ab_params(spread, least)) for least, spread in given["kernels"]]
json.dump(found, sys.stdout)
"""
RNG = np.random.default_rng(1)
X = RNG.random((50, 9)) * (RNG.random((50, 9)) < 0.65) / 3


@pytest.fixture(scope="module")
def peer():
    given = {"X": X.tolist(), "refused": list(REFUSED), "graphs": GRAPHS, "kernels": KERNELS}
    printed = subprocess.check_output(
        [sys.executable, "-c", PEER],
        input=json.dumps(given),
        text=True,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    return json.loads(printed)


def test_each_metric_gives_its_distances_or_names_an_alternative(peer):
    assert len(peer["distances"]) > 30
    for name, found in peer["distances"].items():
        if found is None:
            with pytest.raises(ValueError, match=f'Use "{REFUSED[name]}"'):
                sm.UMAP(metric=name).fit(X)
            continue
        rows, expected = map(np.array, found)
        ours = make_space(rows, name).distances(slice(0, len(rows)))
        others = ~np.eye(len(rows), dtype=bool)
        if name == "russellrao":  # umap-learn, unlike SciPy, puts rows of one pattern 0 apart.
            others &= expected > 0
        assert_allclose(ours[others], expected[others], rtol=1e-5, atol=1e-6, err_msg=name)


def test_graphs_are_the_same(peer):
    for (mix, connectivity), expected in zip(GRAPHS, peer["graphs"], strict=True):
        model = sm.UMAP(set_op_mix_ratio=mix, local_connectivity=connectivity, n_epochs=0).fit(X)
        assert_allclose(model.graph_.toarray(), expected, atol=1e-4, err_msg=f"{mix, connectivity}")


def test_its_a_and_b_mean_what_min_dist_and_spread_do(peer):
    Z = 10 * X[:, :2] + X[:, 2:4]
    for (min_dist, spread), (a, b) in zip(KERNELS, peer["kernels"], strict=True):
        expected = sm.UMAP(min_dist=min_dist, spread=spread).stress(X, Z)
        assert sm.UMAP(a=a, b=b).stress(X, Z) == pytest.approx(expected, rel=1e-4)
