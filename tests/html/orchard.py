"""A small table with known suspects and copies, whose map is three lattices."""

import numpy as np
import polars as pl

import steermap as sm

SUSPECTS = {7: "cedar", 50: "ash", 90: "beech"}  # Their wrong labels.
COPIES = [(20, 21), (60, 61)]
TRUE = np.repeat(["ash", "beech", "cedar"], 40)
LABELS = np.array([SUSPECTS.get(row, label) for row, label in enumerate(TRUE)])
Z = np.column_stack([np.arange(120) // 8 + np.arange(120) // 40, np.arange(120) % 8]) * 1.0
X = np.random.default_rng(0).normal(size=(120, 6)) + 20 * np.eye(6)[np.arange(120) // 40]
X[21], X[61] = X[20], X[60]
FEATURES = ["CD4", "CD8", "CD19", "height", "girth", "depth"]
COLUMNS = {"sex": np.resize(["male", "female", "female"], 120), "age": np.arange(120.0)}
TEXTS = [f"tree {row} beside an ash" if row % 30 == 29 else f"tree {row}" for row in range(120)]


def write_report(path, **options):
    shown = {"columns": COLUMNS, "feature_names": FEATURES, "text": TEXTS} | options
    sm.report(X, Z, LABELS, path=path, **shown)
    return path


def write_table(path):
    pl.DataFrame(X, FEATURES).with_columns(kind=LABELS).write_csv(path)
    return path
