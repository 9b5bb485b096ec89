"""A few extreme values must not harm the map of the other rows."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

import steermap as sm
from steermap.validation.extremes import ExtremeValueWarning, narrow_gaps

X, Y = (values[:600] for values in load_digits(return_X_y=True))
X = X + np.random.default_rng(0).normal(scale=0.1, size=X.shape)
pytestmark = pytest.mark.filterwarnings("ignore:UMAP ignores y")
ROW, COLUMN = 17, 20
OTHERS = np.arange(len(X)) != ROW


def with_cell(value, dtype=np.float64):
    data = X.astype(dtype)
    data[ROW, COLUMN] = value
    return data


def score(positions, rows=OTHERS):
    return trustworthiness(X[rows], positions[rows], n_neighbors=15)


@cache
def clean_score(method):
    return score(method().fit_transform(X, Y))


@pytest.mark.parametrize("method", [sm.SteerMap, sm.ClassNeRV, sm.TSNE, sm.UMAP])
@pytest.mark.parametrize(("value", "dtype"), [(1e7, np.float64), (-1e36, np.float32)])
def test_one_extreme_cell_is_named_and_harms_no_other_row(method, value, dtype):
    with pytest.warns(ExtremeValueWarning, match=f"row {ROW}, column {COLUMN} "):
        positions = method().fit_transform(with_cell(value, dtype), Y)
    assert score(positions) > clean_score(method) - 0.01


@pytest.mark.parametrize("kind", ["sparse", "manhattan", "precomputed", "graph", "whole row"])
def test_other_kinds_of_input_are_protected_too(kind):
    data, model, graph = with_cell(1e30), sm.TSNE(), None
    if kind == "sparse":
        data = sparse.csr_array(data)
    elif kind == "graph":
        graph = sm.neighbor_graph(data)
    elif kind == "whole row":
        data[ROW] = 1e12
    else:
        model.set_params(metric=kind)
        data = cdist(data, data) if kind == "precomputed" else data
    with pytest.warns(ExtremeValueWarning, match=f"row {ROW},"):
        positions = model.fit_transform(data, graph=graph)
    assert score(positions) > clean_score(sm.TSNE) - 0.01


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_neighbours_and_new_rows_ignore_an_extreme_cell(form):
    clean = np.delete(X, ROW, axis=0)
    expected = np.sort(cdist(clean, clean), axis=1)[:, 1:6]
    graph = sm.neighbor_graph(form(with_cell(1e150)), 5)
    assert_allclose(graph.distances[OTHERS], expected, rtol=1e-4)
    with pytest.warns(ExtremeValueWarning):
        model = sm.TSNE().fit(form(with_cell(1e36)))
    assert score(model.transform(form(X + 0.01))) > clean_score(sm.TSNE) - 0.01


def test_narrowing_keeps_the_other_rows_and_the_differences_beyond_the_gap():
    data = X.copy()
    data[:3, COLUMN] = [1e9, 1e9 + 2, -1e12]
    narrowed, cell = narrow_gaps(data)
    assert (cell.row, cell.column, cell.value, cell.n_rows) == (2, COLUMN, -1e12, 3)
    assert_array_equal(narrowed[3:], X[3:])
    assert narrowed[1, COLUMN] - narrowed[0, COLUMN] == pytest.approx(2)
    assert -500 < narrowed[2, COLUMN] < X.min() and X.max() < narrowed[0, COLUMN] < 500
    assert data[0, COLUMN] == 1e9


def test_a_distant_group_and_rare_values_are_not_extreme():
    groups = X + 1e4 * (np.arange(len(X)) < 200)[:, None]
    for data in X, groups, np.eye(100), np.zeros((50, 3)):
        with warnings.catch_warnings(action="error"):
            assert narrow_gaps(data)[1] is None
