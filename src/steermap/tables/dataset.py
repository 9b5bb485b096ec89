"""Turn a file into the input of a method, with notes that describe every step."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.notices import warn
from steermap.tables.arguments import argument
from steermap.tables.columns.features import column_medians, find_missing, missing_values_error
from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.numbers import CellError, is_missing
from steermap.tables.columns.selection import Selection, select
from steermap.tables.columns.target import column_values, holds_measurements
from steermap.tables.formats.detection import file_format, read_table
from steermap.tables.formats.text import text_batches
from steermap.tables.options import ROLES, ReadOptions
from steermap.tables.recipes.preparation import Preparation, row_ids
from steermap.tables.recipes.scaling import fit_scaling
from steermap.tables.stacking import stacked_table
from steermap.tables.table import Table, counted, listed, require_table_memory
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.targets import Measurements, Target

# With fewer values than this, a few words could make a numeric column look like text.
_MIN_VALUES_FOR_TYPE = 200
# Distances are rarely zero off the diagonal, whereas an adjacency matrix mostly is.
_MIN_POSITIVE_DISTANCES = 0.6


@dataclass(frozen=True)
class Dataset:
    matrix: Matrix
    labels: Labels | None
    ids: pl.Series
    # The columns that are not features and have no other role.
    kept: pl.DataFrame
    preparation: Preparation
    # What was read and done, in sentences for the user.
    account: list[str]
    # Like the labels, the target steers a map. The colour is only shown and scored.
    target: Measurements | None = None
    color: Target | None = None

    @property
    def scored_labels(self) -> Labels | None:
        """The labels, or else the colour if it holds classes."""
        return self.labels or (self.color if isinstance(self.color, Labels) else None)

    @property
    def scored_values(self) -> Measurements | None:
        """The target, or else the colour if it holds numbers."""
        return self.target or (self.color if isinstance(self.color, Measurements) else None)

    @property
    def named_targets(self) -> dict[str, Target]:
        """The colour, the labels and the target, by column name. Figures show the first."""
        names = self.preparation.color, self.preparation.label, self.preparation.target
        columns = zip(names, (self.color, self.labels, self.target), strict=True)
        return {name: column for name, column in columns if name and column}

    @property
    def precomputed(self) -> bool:
        return bool(self.preparation.options.precomputed)


def read_dataset(path: str | os.PathLike[str], options: ReadOptions) -> Dataset:
    if file_format(Path(path)) == "text":
        return prepare_batches(text_batches(Path(path), options, keep=True), options)
    return prepare(read_table(path, options), options)


def prepare_batches(batches: Iterator[Table], options: ReadOptions) -> Dataset:
    """A large file's first batch decides the roles, if it has enough values in each column."""
    first = next(batches)
    counts = (len(column) - is_missing(column).sum() for column in first.frame)
    if first.rows_remaining and all(count >= _MIN_VALUES_FOR_TYPE for count in counts):
        return prepare(first, options, batches)
    return prepare(stacked_table(chain([first], batches)), options)


def prepare(table: Table, options: ReadOptions, later: Iterable[Table] = ()) -> Dataset:
    """Choose the features, impute their missing values and scale them."""
    try:
        selection = select(table, options, later)
        raw, roles, rest = selection.matrix, selection.roles, selection.rest
        if table.matrix is not None and not sparse.issparse(raw):
            require_table_memory(8 * raw.size, "the data")
        preparation = _unfitted_preparation(table, selection, options)
        missing = find_missing(raw, preparation.feature_names) if raw.dtype.kind == "f" else None
    except CellError as error:
        raise ValueError(f"{error} Or leave the column out with {argument('exclude')}.") from None
    labels = column_labels(rest[preparation.label], "label") if preparation.label else None
    target, color = _target_and_color(selection, labels, options)
    preparation, imputing = _fit_medians(preparation, raw, missing)
    matrix = preparation.impute_and_scale(raw, missing)
    one_unit = bool(roles.vector_widths or table.representation) and not options.columns
    preparation, scaling = fit_scaling(preparation, matrix, one_unit)
    summary = _summary(selection, preparation, labels, target, color)
    kept = [c for c in rest if roles.left_out.get(c.name, "empty") != "empty"]
    return Dataset(
        preparation.impute_and_scale(matrix, None),
        labels,
        row_ids(Table(rest, raw), roles.id),
        pl.DataFrame([column for column in kept if not column.dtype.is_nested()]),
        preparation,
        [*selection.notes, *summary, *imputing, scaling],
        target,
        color,
    )


def _target_and_color(
    selection: Selection, labels: Labels | None, options: ReadOptions
) -> tuple[Measurements | None, Target | None]:
    rest, decimal = selection.rest, selection.decimal or options.decimal
    label_name, target_name, color_name, _ = map(selection.roles.assigned.get, ROLES)
    if target_name and target_name == label_name:
        raise ValueError(
            f"{argument('label')} and {argument('target')} both name {target_name!r}. Keep the "
            "first if it holds classes, or the second if it holds a measurement."
        )
    target = column_values(rest[target_name], decimal, "target") if target_name else None
    if color_name is None:
        return target, None
    if color_name in (target_name, label_name):
        return target, target if color_name == target_name else labels
    if holds_measurements(rest[color_name]):
        return target, column_values(rest[color_name], decimal, "color")
    return target, column_labels(rest[color_name], "color")


def _unfitted_preparation(table: Table, selection: Selection, options: ReadOptions) -> Preparation:
    raw, roles = selection.matrix, selection.roles
    precomputed = _are_distances(raw) if options.precomputed is None else options.precomputed
    if precomputed and raw.shape[0] != raw.shape[1]:
        raise ValueError(
            f"precomputed distances must be square, but there are {counted(raw.shape[0], 'row')} "
            f"and {counted(raw.shape[1], 'column')} of numbers. Check {argument('id')}, "
            f"{argument('label')} and {argument('header')}."
        )
    # A new file may have another dialect, so only what cannot be detected is stored.
    for_new_files = ReadOptions(
        usual_decimal=selection.decimal,
        missing="error" if precomputed else options.missing,
        scale="none" if precomputed else options.scale,
        use_rep=table.representation or options.use_rep,
        precomputed=precomputed,
    )
    single = raw.dtype.itemsize == 1 or (raw.dtype.kind == "f" and raw.dtype.itemsize <= 4)
    return Preparation(
        features=roles.features,
        vector_widths=roles.vector_widths,
        columns=selection.columns,
        named=table.named,
        dtype="float32" if single else "float64",
        options=for_new_files,
        **roles.assigned,  # type: ignore[arg-type]
    )


def _are_distances(matrix: Matrix) -> bool:
    """Square, symmetric and non-negative, with zeros on the diagonal and few elsewhere."""
    if sparse.issparse(matrix) or matrix.shape[0] != matrix.shape[1] or matrix.diagonal().any():
        return False
    corner = matrix[:500, :500]
    positive = corner.min() >= 0 and np.mean(corner > 0) > _MIN_POSITIVE_DISTANCES
    return bool(positive and np.allclose(corner, corner.T, rtol=1e-4))


def _fit_medians(
    preparation: Preparation, raw: Matrix, missing: Array | None
) -> tuple[Preparation, list[str]]:
    if preparation.options.missing == "error" or sparse.issparse(raw):
        if missing is None:
            return preparation, []
        can_impute = not preparation.options.precomputed
        raise missing_values_error(missing, preparation.feature_names, 0, can_impute)
    preparation = replace(preparation, fill=column_medians(raw, missing).astype(float).tolist())
    if missing is None:
        return preparation, []
    if len(blank := np.flatnonzero(missing.all(axis=1))):
        warn(
            f"every feature is missing in {counted(len(blank), 'row')}, the first being row "
            f"{blank[0] + 1:,}. Such a row is mapped at the medians, so its position means nothing."
        )
    values = counted(int(missing.sum()), "missing value")
    columns = counted(int(missing.any(axis=0).sum()), "column")
    return preparation, [f"Filled {values} in {columns} with the column's median."]


def _summary(
    selection: Selection,
    preparation: Preparation,
    labels: Labels | None,
    target: Measurements | None,
    color: Target | None,
) -> list[str]:
    n_rows, n_features = selection.matrix.shape
    by_reason = defaultdict(list)
    for name, reason in selection.roles.left_out.items():
        by_reason[reason].append(name)
    return [
        f"Read {counted(n_rows, 'row')} and {counted(n_features, 'feature')}: "
        f"{listed(preparation.features, 16 if preparation.named else 4)}.",
        f"Label: {_describe(preparation.label, labels) if labels else 'none'}.",
        *([f"Target: {_describe(preparation.target, target)}."] if target else []),
        *([f"Colour: {_describe(preparation.color, color)}."] if color else []),
        f"Id: {preparation.id or 'the row number, from 0'}.",
        *(f"Left out ({why}): {listed(names, 40)}." for why, names in by_reason.items()),
    ]


def _describe(name: str | None, column: Target) -> str:
    n_missing = int(np.sum(~column.known))
    if isinstance(column, Labels):
        classes = counted(len(column.classes), "class", "es")
        return f"{name}, with {classes} and {counted(n_missing, 'unlabelled row')}"
    span = f"from {np.nanmin(column.values):g} to {np.nanmax(column.values):g}"
    return f"{name}, a number {span}, with {counted(n_missing, 'missing value')}"
