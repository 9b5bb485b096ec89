"""A few extreme cells change neither whether a table is scaled nor how its other rows are."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine

from steermap.tables.building import prepare
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table


def prepared(matrix, **options):
    return prepare(Table(pl.DataFrame(), matrix, named=False), ReadOptions(**options)).X


@pytest.mark.parametrize("value", [-99_999, 999_999_999, 1e36, -1e36])
@pytest.mark.parametrize(("load", "column"), [(load_iris, 1), (load_digits, 0), (load_digits, 20)])
def test_an_extreme_cell_does_not_turn_scaling_on(load, column, value):
    matrix = load().data
    matrix[5, column] = value
    np.testing.assert_array_equal(prepared(matrix), matrix)


@pytest.mark.parametrize("value", [-999, 999_999_999, 3e38])
@pytest.mark.parametrize("form", [np.float64, np.float32, sparse.csr_array])
@pytest.mark.parametrize("n_cells", [1, 4])
def test_the_other_rows_are_standardised_as_without_it(value, form, n_cells):
    matrix = load_wine().data
    others = matrix[n_cells:].copy()
    matrix[:n_cells, 7] = value
    result = prepared(form(matrix), scale="standard" if form is sparse.csr_array else "auto")
    result = result.toarray() if sparse.issparse(result) else result
    expected = others / others.std(axis=0)
    np.testing.assert_allclose(np.ptp(result[n_cells:], axis=0), np.ptp(expected, axis=0), 0.08)
    assert 1000 < abs(result[0, 7]) < np.inf


def test_a_rare_but_real_value_still_counts():
    matrix = load_iris().data
    matrix[:, 0] = np.where(np.arange(150) % 15, 0, 5000 + np.arange(150))
    np.testing.assert_allclose(prepared(matrix).std(axis=0), 1)
