"""The same numbers give the same map, whatever holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.contract.cases import (
    assert_is_a_map,
    blobs,
    build,
    every_case,
    every_method,
    hasty,
    nearest_label,
    quiet,
)

pytestmark = quiet


def counts():
    """Whole numbers that every type holds exactly, with some zeros."""
    X, y = blobs(45)
    return np.clip(np.round(10 * X), 0, 127), y


def holders(X, folder):
    np.save(folder / "X.npy", X)
    frozen = X.copy()
    frozen.flags.writeable = False
    return {
        "Fortran order": np.asfortranarray(X),
        "strided": np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        "read-only": frozen,
        "memory-mapped": np.load(folder / "X.npy", mmap_mode="r"),
        "big-endian": X.astype(">f8"),
        "int64": X.astype(np.int64),
        "uint16": X.astype(np.uint16),
        "lists": X.tolist(),
        "pandas": pd.DataFrame(X),
        "nullable pandas": pd.DataFrame(X).convert_dtypes(),
        "Polars": pl.DataFrame(X, orient="row"),
    }


@every_method
def test_any_dense_holder_gives_the_same_bits(case, tmp_path):
    X, y = counts()
    model = hasty(case, max_iter=3)
    expected = model.fit(X[:35], y[:35]).transform(X)
    for name, held in holders(X, tmp_path).items():
        np.testing.assert_array_equal(model.fit(held[:35], y[:35]).transform(held), expected, name)


@every_method
def test_narrow_types_give_the_map_of_float32(case):
    X, y = counts()
    expected = hasty(case).fit_transform(X.astype(np.float32), y)
    assert_is_a_map(expected, len(X))
    for dtype in np.float16, np.uint8, np.int8:
        np.testing.assert_array_equal(hasty(case).fit_transform(X.astype(dtype), y), expected)


@every_case
def test_sparse_data_is_mapped_and_mixes_with_dense(case):
    X, y = counts()
    model = build(case, perplexity=8, n_neighbors=8)
    Z = model.fit_transform(sparse.csr_array(X), y)
    assert np.mean(nearest_label(Z, y) == y) >= 0.95
    np.testing.assert_array_equal(model.transform(X), Z)
    model = hasty(case).fit(X[:35], y[:35])
    np.testing.assert_allclose(model.transform(sparse.coo_matrix(X)), model.transform(X), atol=1e-6)


@every_case
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_inputs_are_neither_written_to_nor_kept(case, store):
    X, y = counts()
    given, labels = store(X), y.copy()
    model = hasty(case).fit(given, labels)
    placed = model.transform(X + 0.5)
    assert (given != X).sum() == 0 and np.array_equal(labels, y)
    given *= 0
    model._cache.clear()
    np.testing.assert_array_equal(model.transform(X + 0.5), placed)


@every_method
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_gaps_are_refused(case, bad):
    X, y = counts()
    X[3, 1] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        build(case).fit(X, y)


@every_method
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_pipeline_of_100_named_columns_has_two_output_names(case, library):
    values = np.random.default_rng(0).normal(size=(100, 30))
    frame = library.DataFrame({f"gene {i}": column for i, column in enumerate(values)})
    pipeline = make_pipeline(StandardScaler(), hasty(case)).set_output(transform=library.__name__)
    for result in pipeline.fit_transform(frame, np.arange(30) % 3), pipeline.transform(frame):
        assert isinstance(result, library.DataFrame)
        assert list(result.columns) == [f"{case}0", f"{case}1"]
    assert list(pipeline.get_feature_names_out()) == [f"{case}0", f"{case}1"]
    assert isinstance(pipeline[-1].embedding_, np.ndarray)
