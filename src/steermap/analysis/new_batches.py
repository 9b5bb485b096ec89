"""The samples and batches of rows that come to a saved map, and their correction."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from steermap.model_file.saving import SavedModel
from steermap.runtime.arguments import argument
from steermap.tables.options import STUDY_ROLES
from steermap.tables.parts import Part
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table
from steermap.validation.matrix import Array, Matrix, to_dense

# The shifts of a new batch are learnt from this many of its rows, which are held in memory.
_ROWS_PER_BATCH = 10_000


def new_study(saved: SavedModel, table: Table, prefix: str = "new") -> pl.DataFrame:
    """Return the study's columns for new rows. For a corrected map, every row has a batch."""
    assert saved.preparation is not None
    preparation = saved.preparation
    if saved.correction is not None and not preparation.batch:  # They were given as an array.
        preparation = replace(preparation, batch=["batch"])
    return preparation.study(table, prefix).drop(excluded_roles(preparation), strict=False)


def excluded_roles(preparation: Preparation) -> list[str]:
    """Return the study's columns that come from a column that no result may hold."""
    excluded = set(preparation.excluded)
    if names := excluded.intersection(preparation.batch):
        raise ValueError(
            f"{argument('exclude')}: the map is corrected for {min(names)!r}, and holds its "
            "values. To keep it out of the results, map the first table again without it."
        )
    return [
        role for role in STUDY_ROLES if role != "batch" and getattr(preparation, role) in excluded
    ]


def corrected_rows(saved: SavedModel, matrix: Matrix, study: pl.DataFrame) -> Matrix:
    if saved.correction is None:
        return matrix
    return saved.correction.transform(to_dense(matrix), batch=study["batch"])


def with_new_batches(saved: SavedModel, parts: Iterable[Part]) -> SavedModel:
    """Learn each new batch once, so that a row's place does not depend on the part it is in."""
    assert saved.correction is not None and saved.preparation is not None
    rng, known = np.random.default_rng(0), saved.correction.batches_.tolist()
    drawn: dict[str, tuple[Array, Array]] = {}  # A batch's rows with the lowest random keys.
    with warnings.catch_warnings(action="ignore"):  # Placing the rows will show them.
        for part in parts:
            table = part.read()
            batch, keys = new_study(saved, table)["batch"], rng.random(table.n_rows)
            if not len(new := batch.filter(~batch.is_in(known)).unique(maintain_order=True)):
                continue
            matrix = to_dense(saved.preparation.matrix(table))
            for name in new:
                own = (batch == name).to_numpy()
                old_keys, old_rows = drawn.get(name, (keys[:0], matrix[:0]))
                all_keys, rows = np.r_[old_keys, keys[own]], np.vstack([old_rows, matrix[own]])
                kept = np.sort(np.argsort(all_keys)[:_ROWS_PER_BATCH])
                drawn[name] = all_keys[kept], rows[kept]
    correction = saved.correction
    for name, (_, rows) in drawn.items():
        correction = correction.extended(rows, [name] * len(rows))
    model = copy(saved.model)
    model.batch_correction_ = correction
    return replace(saved, model=model)
