"""`sm.read` gives the same Dataset for data in memory as for the file that would hold it."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import steermap as sm
from steermap.tables.reading import read_sample


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(30, 3)) * [1, 100, 1]
    values[4, 1] = np.nan
    return pd.DataFrame(values, columns=list("abc")).assign(kind=["x", "y", None] * 10)


def test_frames_are_read_as_their_file_is(frame, tmp_path, caplog):
    frame.to_csv(tmp_path / "t.csv", index=False)
    with caplog.at_level(logging.INFO, "steermap"):
        stored = sm.read(tmp_path / "t.csv", label="kind", exclude="c")
    assert caplog.messages == stored.notes
    assert (stored.name, stored.files) == ("t.csv", [tmp_path / "t.csv"])
    for source in frame, pl.from_pandas(frame):
        data = sm.read(source, label=-1, exclude=["c"])
        assert_array_equal(data.X, stored.X)
        assert data.ids.equals(stored.ids) and data.notes == stored.notes[1:]
        assert np.asarray(data.labels).tolist() == ["x", "y", None] * 10
        assert repr(data) == "<Dataset from a data frame: 30 rows, 2 features, 2 classes>"


def test_a_meaningful_index_is_the_id_and_shifts_no_position(frame):
    data = sm.read(frame[["kind", "a", "c"]][::2], label=0, columns=[1])
    assert data.ids.to_list() == list(map(str, range(0, 30, 2)))
    assert data.shown is data.labels and len(data.labels) == 15
    assert_array_equal(data.X[:, 0], frame["a"][::2])
    assert sm.read(pd.concat([frame, frame])).ids.n_unique() == 60


def test_pandas_vectors_stay_single_precision_and_categories_are_no_features(frame):
    vectors = np.random.default_rng(0).random((30, 5), np.float32)
    data = sm.read(frame.assign(vector=list(vectors)))
    assert_array_equal(data.X, vectors, strict=True)
    others = frame.assign(
        leiden=pd.Categorical(["0", "1"] * 15),
        day=pd.date_range("2020", periods=30),
        month=pd.period_range("2020", periods=30, freq="M"),
    )
    assert sm.read(others).originals.names == ["a", "b", "c"]


@pytest.mark.parametrize("keywords", [{}, {"recipe": "counts"}])
def test_anndata_is_read_as_its_file_is_and_is_not_modified(keywords, frame, tmp_path):
    anndata = pytest.importorskip("anndata")
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(1, (30, 20)))
    cells = anndata.AnnData(counts, frame.rename(index=str))
    cells.obsm["X_pca"] = frame[["a", "c"]].to_numpy()
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    data, stored = (sm.read(source, label="kind", **keywords) for source in (cells, path))
    assert_array_equal(data.X, stored.X)
    assert data.notes == stored.notes and cells.X.dtype.kind == "i"
    assert_array_equal(data.originals.values.toarray(), counts.toarray())


def test_matrices_are_read():
    values = np.random.default_rng(0).normal(size=(20, 4))
    assert_array_equal(sm.read(values).X, values)
    assert_array_equal(sm.read(sparse.coo_matrix(values)).X.toarray(), values)


@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_a_sample_keeps_the_row_numbers_of_the_file(suffix, tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 3))
    np.save(tmp_path / "t.npy", values)
    pl.DataFrame(values, schema=list("abc")).write_csv(tmp_path / "t.csv")
    data = read_sample(tmp_path / f"t.{suffix}", 10, 0)
    assert len(data.ids) == 10
    assert_array_equal(data.X, values[data.ids.cast(int)])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"lable": "kind"}, "no keyword 'lable'.*'label"),
        ({"label": [0, 1]}, "one name or position"),
        ({"labels": [0, 1]}, "path of a file"),
        ({"header": 0}, "True or False"),
    ],
)
def test_a_wrong_keyword_is_explained(keywords, message, frame):
    with pytest.raises(ValueError, match=message):
        sm.read(frame, **keywords)
