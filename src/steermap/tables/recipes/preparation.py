"""The steps that turned a table into a model's matrix, stored to be replayed on new rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.notices import warn
from steermap.tables.columns.features import (
    feature_matrix,
    feature_names,
    find_missing,
    missing_values_error,
)
from steermap.tables.columns.numbers import as_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, counted, find_column, listed, normalized
from steermap.validation.matrix import Array, Matrix, to_dense
from steermap.validation.parameters import nearest_match


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """Which columns are features, and how they are imputed and scaled. Model files store this."""

    # The source columns in the matrix's order, and the width of those that hold a vector.
    features: list[str]
    vector_widths: dict[str, int] = field(default_factory=dict)
    # Every column of the training table, and whether the file itself named them.
    columns: list[str] = field(default_factory=list)
    named: bool = True
    id: str | None = None
    label: str | None = None
    target: str | None = None
    color: str | None = None
    # One value per matrix column. A prepared value is (x - center) / scale.
    fill: list[float] | None = None
    center: list[float] | None = None
    scale: list[float] | None = None
    dtype: str = "float64"
    # How to read a new file: pass it to `read_batches`, with that file's own options replaced.
    options: ReadOptions = field(default_factory=ReadOptions)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Preparation":
        try:
            return cls(**{**saved, "options": ReadOptions(**saved["options"])})
        except (KeyError, TypeError) as error:
            raise ValueError(f"the model's record of its columns is damaged: {error}") from error

    @property
    def feature_names(self) -> list[str]:
        return feature_names(self.features, self.vector_widths)

    def matrix(self, table: Table | pl.DataFrame) -> Matrix:
        """Return the model's matrix for new rows. The result does not depend on the batching."""
        table = table if isinstance(table, Table) else Table(table)
        raw = self._from_frame(table) if table.matrix is None else self._from_array(table)
        missing = find_missing(raw, self.feature_names, table.first_row)
        if missing is not None:
            if self.fill is None or self.options.missing == "error":
                can_impute = self.fill is not None
                raise missing_values_error(missing, self.feature_names, table.first_row, can_impute)
            warn("missing values are filled with the medians of the training data")
        return self.impute_and_scale(raw, missing)

    def impute_and_scale(self, raw: Matrix, missing: Array | None) -> Matrix:
        """`missing` is the mask from `find_missing`. `raw` is not modified."""
        matrix = raw.astype(self.dtype, copy=False)
        if missing is not None:
            matrix = np.where(missing, np.array(self.fill, self.dtype), matrix)
        if self.scale is None:
            return matrix
        scale = np.array(self.scale, self.dtype)
        if sparse.issparse(matrix) and self.center is None:
            parts = (matrix.data / scale[matrix.indices], matrix.indices, matrix.indptr)
            return sparse.csr_array(parts, shape=matrix.shape)
        matrix = to_dense(matrix) - np.array(self.center or 0, self.dtype)
        with np.errstate(over="ignore"):
            matrix /= scale
        # An extreme cell has no say in its column's scale, so it may overflow.
        largest = np.finfo(matrix.dtype).max
        return np.clip(matrix, -largest, largest, out=matrix)

    def ids(self, table: Table | pl.DataFrame) -> pl.Series:
        """Return the ids of new rows as text, or their row numbers if there is no id column."""
        table = table if isinstance(table, Table) else Table(table)
        name = self._sources(table).get(self.id) if self.id else None
        if self.options.id is not None:
            name = find_column(self.options.id, table.frame.columns, "id")
        return row_ids(table, name)

    def _sources(self, table: Table) -> dict[str, str]:
        """Map each training column that the new table has to its name there."""
        names = table.frame.columns
        wanted = [*self.features, *self.columns, *filter(None, [self.id])]
        if table.matrix is not None or (self.named and table.named):
            return _by_name(wanted, names)
        targets = self.label, self.target, self.color
        unlabelled = [name for name in self.columns if name not in targets]
        for layout in self.columns, unlabelled, self.features:
            if len(layout) == len(names) and set(self.features) <= set(layout):
                return dict(zip(layout, names, strict=True))
        raise ValueError(
            f"the table has {counted(len(names), 'column')}, and without a header on both sides "
            f"they are matched by position. Give the model's {len(self.features):,} feature "
            "columns alone, or the columns of the training file, in their order."
        )

    def _from_frame(self, table: Table) -> Array:
        sources = self._sources(table)
        _require_all(self.features, sources, table.frame.columns)
        columns = [table.frame[sources[name]].alias(name) for name in self.features]
        decimal = table.decimal or self.options.usual_decimal
        return feature_matrix(columns, self.vector_widths, decimal, table.first_row)

    def _from_array(self, table: Table) -> Matrix:
        matrix: Matrix = table.matrix
        wanted, names = self.feature_names, table.matrix_names
        if not (names and self.named):  # An array laid out as the training one was.
            whole = matrix.shape[1] == len(self.columns) and set(wanted) <= set(self.columns)
            names = self.columns if whole else None
        if names is not None and names != wanted:
            sources = _by_name(wanted, names)
            _require_all(wanted, sources, names)
            position = {name: index for index, name in enumerate(names)}
            return matrix[:, [position[sources[name]] for name in wanted]]
        if matrix.shape[1] != len(wanted):
            raise ValueError(
                f"the array has {counted(matrix.shape[1], 'column')}, but the model was fitted on "
                f"{len(wanted):,}. Give the same features, in the same order."
            )
        return matrix


def row_ids(table: Table, name: str | None) -> pl.Series:
    if name is None:
        rows = np.arange(table.first_row, table.first_row + table.n_rows)
        return pl.Series("id", rows).cast(pl.String)
    return as_text(table.frame[name]).str.strip_chars().alias("id")


def _by_name(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Match exactly, or else in any letter case if that is unambiguous."""
    exact, by_normalized = set(names), {normalized(name): name for name in names}
    uses = Counter(map(normalized, names)) + Counter(map(normalized, set(wanted)))
    return {
        name: name if name in exact else by_normalized[normalized(name)]
        for name in wanted
        if name in exact or (normalized(name) in by_normalized and uses[normalized(name)] == 2)
    }


def _require_all(wanted: Sequence[str], sources: dict[str, str], names: Sequence[str]) -> None:
    if absent := [name for name in wanted if name not in sources]:
        unused = set(names) - set(sources.values())
        raise ValueError(
            f"the table lacks {counted(len(absent), 'column')} that the model was fitted on: "
            f"{listed(absent)}.{nearest_match(absent[0], unused)} Add or rename the columns."
        )
