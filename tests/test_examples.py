"""The examples, run as a user would, on small generated data."""

import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_blobs

EXAMPLES = Path(__file__).parents[1] / "examples"
X, y = make_blobs(300, 12, centers=3, random_state=0)
TYPES = np.array(["B", "NK", "T"])


def test_annotating_cells(tmp_path):
    shown = pd.Categorical(np.where(np.arange(300) % 3, TYPES[y], None))
    cells = anndata.AnnData(X, obs=pd.DataFrame({"type": shown}, index=np.arange(300).astype(str)))
    cells.write_h5ad(tmp_path / "cells.h5ad")
    command = [sys.executable, EXAMPLES / "annotate_cells.py", "cells.h5ad", "type", "done.h5ad"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert list(anndata.read_h5ad(tmp_path / "done.h5ad").obs["annotation"]) == list(TYPES[y])


def test_finding_wrong_labels(tmp_path):
    labels = TYPES[(y + np.isin(np.arange(300), [5, 77, 210])) % 3]
    table = pl.DataFrame({"id": np.arange(300), "label": labels, "embedding": X})
    table.write_parquet(tmp_path / "rows.parquet")
    command = [sys.executable, EXAMPLES / "find_wrong_labels.py", "rows.parquet", "suspects.csv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    suspects = pl.read_csv(tmp_path / "suspects.csv").sort("id")
    assert suspects["id"].to_list() == [5, 77, 210]
    assert suspects["suggested"].to_list() == list(TYPES[y[[5, 77, 210]]])


def test_comparing_methods(tmp_path, command_on_path):
    pl.DataFrame(X).with_columns(Class=TYPES[y]).write_excel(tmp_path / "sheet.xlsx")
    command = ["sh", EXAMPLES / "compare_methods.sh", "sheet.xlsx", "Class", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert pl.read_csv(tmp_path / "out" / "comparison.csv")["method"].n_unique() == 6
