"""Large AnnData matrices stay in their files. Here every matrix counts as large."""

import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import steermap as sm
from steermap.cli.app import main
from steermap.tables import preparation
from steermap.tables.formats import detection, stored_anndata
from steermap.tables.options import ReadOptions
from steermap.tables.parts import cut
from steermap.validation import stored
from steermap.validation.matrix import to_dense

RNG = np.random.default_rng(0)
KINDS = RNG.integers(3, size=600)
COUNTS = RNG.poisson(RNG.gamma(0.3, 1, (3, 400))[KINDS]).astype(np.float32)


def written(path, X=None):
    obs = pd.DataFrame({"kind": pd.Categorical(KINDS.astype(str))}, [f"c{i}" for i in range(600)])
    var = pd.DataFrame(index=[f"g{i}" for i in range(400)])
    adata = anndata.AnnData(sparse.csr_matrix(COUNTS) if X is None else X, obs, var)
    (adata.write_zarr if path.suffix == ".zarr" else adata.write_h5ad)(path)
    return path


def leave_in_file(monkeypatch):
    monkeypatch.setattr(stored_anndata, "MAX_LOADED_VALUES", 0)
    monkeypatch.setattr(stored, "_VALUES_PER_READ", 9000)
    monkeypatch.setattr(stored, "_SKIPPED_VALUES", 1000)
    monkeypatch.setattr(preparation, "_VALUES_PER_BLOCK", 20_000)
    monkeypatch.setattr(detection, "BATCH_CELLS", 1)


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr"])
@pytest.mark.parametrize("X", [None, COUNTS], ids=["sparse", "dense"])
def test_any_rows_and_columns_are_those_of_the_matrix(tmp_path, monkeypatch, name, X):
    leave_in_file(monkeypatch)
    matrix = detection.read_table(written(tmp_path / name, X), ReadOptions(), may_stay=True).matrix
    assert isinstance(matrix, stored.StoredMatrix)
    for rows in slice(None), slice(7, 500, 3), np.array([599, 3, 3, 200]), np.arange(0):
        assert_array_equal(to_dense(matrix[rows]), COUNTS[rows])
        assert_array_equal(to_dense(matrix[:, [9, 2]][rows]), COUNTS[rows][:, [9, 2]])
    assert_array_equal(to_dense(matrix.span(slice(100, 300))[5:8]), COUNTS[105:108])


@pytest.mark.parametrize("options", [{}, {"exclude": "g3", "color": "g5"}, {"recipe": "none"}])
def test_blocks_give_the_dataset_that_the_whole_matrix_does(tmp_path, monkeypatch, options):
    path = written(tmp_path / "cells.h5ad")
    whole = sm.read(path, label="kind", **options)
    leave_in_file(monkeypatch)
    blocks = sm.read(path, label="kind", **options)
    assert isinstance(blocks.originals.values, stored.StoredMatrix) == ("recipe" not in options)
    assert_allclose(to_dense(blocks.X), to_dense(whole.X), atol=1e-4)
    assert blocks.ids.equals(whole.ids)


@pytest.mark.parametrize("flags", [[], ["--fit-sample", "300"]])
def test_the_command_writes_the_same_results(tmp_path, monkeypatch, flags):
    command = ["map", str(written(tmp_path / "cells.h5ad")), "--method", "pca", *flags, "-o"]
    assert main([*command, str(tmp_path / "whole")]) == 0
    leave_in_file(monkeypatch)
    assert main([*command, str(tmp_path / "blocks")]) == 0
    for name in "map.csv", "clusters.csv":
        assert pl.read_csv(tmp_path / "blocks" / name).equals(
            pl.read_csv(tmp_path / "whole" / name)
        )
    assert anndata.read_h5ad(tmp_path / "blocks" / "map.h5ad").n_vars == 400


def test_a_worker_is_sent_no_counts_and_reads_its_own(tmp_path, monkeypatch):
    leave_in_file(monkeypatch)
    parts = list(cut(path := written(tmp_path / "cells.h5ad"), ReadOptions()))
    sent = [pickle.dumps(part) for part in parts]
    rows = sparse.vstack([pickle.loads(each).read().matrix for each in sent])
    assert_array_equal(rows.toarray(), COUNTS)
    assert len(parts) > 1 and len(sent[0]) < 8 * parts[0].read().matrix.nnz / 5
    path.unlink()
    with pytest.raises(FileNotFoundError, match="Every worker must see"):
        parts[0].read()
