"""From a file to what a method takes, with an account of every step."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.tables.columns.features import (
    SMALLER,
    column_medians,
    find_gaps,
    refuse_gaps,
    sample_rows,
)
from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.numbers import is_missing
from steermap.tables.columns.selection import Selection, select
from steermap.tables.columns.target import column_values, holds_measurements
from steermap.tables.formats.detection import file_format, read_table
from steermap.tables.formats.text import batches_to_keep
from steermap.tables.options import ReadOptions
from steermap.tables.recipes.preparation import Preparation, row_ids
from steermap.tables.recipes.scaling import spread_ratio, units_differ
from steermap.tables.stacking import stacked_table
from steermap.tables.table import Table, counted, listed
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.targets import Measurements, Target

_ENOUGH_CELLS = 200


@dataclass(frozen=True)
class Dataset:
    matrix: Matrix
    labels: Labels | None
    ids: pl.Series
    # The columns that are not features and were given no other role.
    kept: pl.DataFrame
    preparation: Preparation
    # What was read and done, in sentences for the user.
    account: list[str]
    # Like the labels, the target steers a map. The colour only shows and scores it.
    target: Measurements | None = None
    color: Target | None = None

    @property
    def scored_labels(self) -> Labels | None:
        """The labels, or failing them a colour of classes."""
        return self.labels or (self.color if isinstance(self.color, Labels) else None)

    @property
    def scored_values(self) -> Measurements | None:
        """The target, or failing it a colour of numbers."""
        return self.target or (self.color if isinstance(self.color, Measurements) else None)

    @property
    def named_targets(self) -> dict[str, Target]:
        """The colour, the labels and the target, by column name. Pictures show the first."""
        names = self.preparation.color, self.preparation.label, self.preparation.target
        columns = zip(names, (self.color, self.labels, self.target), strict=True)
        return {name: column for name, column in columns if name and column}

    @property
    def precomputed(self) -> bool:
        return bool(self.preparation.options.precomputed)


def read_dataset(path: str | os.PathLike[str], options: ReadOptions) -> Dataset:
    if file_format(Path(path)) == "text":
        return prepare_batches(batches_to_keep(Path(path), options), options)
    return prepare(read_table(path, options), options)


def prepare_batches(batches: Iterator[Table], options: ReadOptions) -> Dataset:
    """A large file's first batch decides the columns' roles, if it shows enough of each column."""
    first = next(batches)
    if first.rows_to_come and all(map(_is_well_shown, first.frame)):
        return prepare(first, options, batches)
    return prepare(stacked_table(chain([first], batches)), options)


def _is_well_shown(column: pl.Series) -> bool:
    return len(column) - is_missing(column).sum() >= _ENOUGH_CELLS


def prepare(table: Table, options: ReadOptions, later: Iterable[Table] = ()) -> Dataset:
    """Choose the features, fill their gaps and put them on one scale."""
    selection = select(table, options, later)
    raw, roles, rest = selection.matrix, selection.roles, selection.rest
    if not sparse.issparse(raw):
        require_memory(8 * raw.size * (table.matrix is not None), "the data", SMALLER)
    labels = column_labels(rest[selection.label]) if selection.label else None
    target, color = _target_and_color(selection, labels, options)
    preparation = _plain_preparation(table, selection, options)
    preparation, gaps, filling = _with_fill(preparation, raw)
    matrix = preparation.finish(raw, gaps)
    one_unit = bool(roles.vector_widths or table.representation) and not options.columns
    preparation, scaling = _with_scale(preparation, matrix, one_unit)
    ids = row_ids(Table(rest, raw), roles.id)
    account = _account(selection, preparation, labels, target, color)
    described = [c for c in rest if c.name in roles.left_out and not c.dtype.is_nested()]
    return Dataset(
        preparation.finish(matrix, None),
        labels,
        ids,
        pl.DataFrame([column for column in described if roles.left_out[column.name] != "empty"]),
        preparation,
        [*selection.notes, *account, *filling, *scaling],
        target,
        color,
    )


def _target_and_color(
    selection: Selection, labels: Labels | None, options: ReadOptions
) -> tuple[Measurements | None, Target | None]:
    rest, decimal = selection.rest, selection.decimal or options.decimal
    target_name, color_name = selection.shown.get("target"), selection.shown.get("color")
    if target_name and target_name == selection.label:
        raise ValueError(
            f"--label and --target both name {target_name!r}. Keep --label if it holds classes, "
            "or --target if it holds a measurement."
        )
    target = column_values(rest[target_name], decimal) if target_name else None
    if color_name is None:
        return target, None
    if color_name in (target_name, selection.label):
        return target, target if color_name == target_name else labels
    if holds_measurements(rest[color_name]):
        return target, column_values(rest[color_name], decimal, "--color")
    return target, column_labels(rest[color_name], "--color")


def _plain_preparation(table: Table, selection: Selection, options: ReadOptions) -> Preparation:
    raw, roles = selection.matrix, selection.roles
    precomputed = _are_distances(raw) if options.precomputed is None else options.precomputed
    if precomputed and raw.shape[0] != raw.shape[1]:
        raise ValueError(
            f"precomputed distances must be square, but there are {counted(raw.shape[0], 'row')} "
            f"and {counted(raw.shape[1], 'column')} of numbers. Check --id, --label and --header."
        )
    # A new file is sniffed afresh: only what no file can tell of itself is remembered.
    for_new_files = ReadOptions(
        usual_decimal=selection.decimal,
        missing="error" if precomputed else options.missing,
        scale="none" if precomputed else options.scale,
        use_rep=table.representation or options.use_rep,
        precomputed=precomputed,
    )
    narrow = raw.dtype.itemsize == 1 or (raw.dtype.kind == "f" and raw.dtype.itemsize <= 4)
    return Preparation(
        features=roles.features,
        vector_widths=roles.vector_widths,
        columns=selection.columns,
        named=table.named,
        id=roles.id,
        label=selection.label,
        target=selection.shown.get("target"),
        color=selection.shown.get("color"),
        dtype="float32" if narrow else "float64",
        options=for_new_files,
    )


def _are_distances(matrix: Matrix) -> bool:
    """Square, symmetric and not negative, with zeros on the diagonal and nearly nowhere else."""
    if sparse.issparse(matrix) or matrix.shape[0] != matrix.shape[1] or matrix.diagonal().any():
        return False
    corner = matrix[:500, :500]
    return bool(
        corner.min() >= 0 and np.mean(corner > 0) > 0.6 and np.allclose(corner, corner.T, rtol=1e-4)
    )


def _with_fill(
    preparation: Preparation, raw: Matrix
) -> tuple[Preparation, Array | None, list[str]]:
    names = preparation.feature_names
    gaps = find_gaps(raw, names) if raw.dtype.kind == "f" else None
    if preparation.options.missing == "error" or sparse.issparse(raw):
        if gaps is not None:
            refuse_gaps(gaps, names)
        return preparation, None, []
    preparation = replace(preparation, fill=column_medians(raw, gaps).astype(float).tolist())
    if gaps is None:
        return preparation, None, []
    if len(blank := np.flatnonzero(gaps.all(axis=1))):
        warn(
            f"every feature is missing in {counted(len(blank), 'row')}, the first being row "
            f"{blank[0] + 1:,}. Such a row is mapped at the medians, where its place means nothing."
        )
    values = counted(int(gaps.sum()), "missing value")
    columns = counted(int(gaps.any(axis=0).sum()), "column")
    return preparation, gaps, [f"Filled {values} in {columns} with the column's median."]


def _with_scale(
    preparation: Preparation, matrix: Matrix, one_unit: bool
) -> tuple[Preparation, list[str]]:
    choice = preparation.options.scale
    if preparation.options.precomputed:
        return preparation, ["The numbers are taken as distances between the rows."]
    if choice == "standard":
        return _standardising(preparation, matrix), ["Standardised the columns."]
    if choice == "auto" and not one_unit and not sparse.issparse(matrix):
        sample = sample_rows(matrix)
        if units_differ(sample, preparation.feature_names):
            return _standardising(preparation, matrix), [
                "Standardised the columns, whose units seem to differ: one's spread is "
                f"{spread_ratio(sample):,.0f} times another's (--scale none keeps them)."
            ]
    return preparation, ["The columns are left unscaled (--scale)."]


def _standardising(preparation: Preparation, matrix: Matrix) -> Preparation:
    """Sparse data is not centred, which would fill it in and change no Euclidean distance."""
    if sparse.issparse(matrix):
        wide = matrix.astype(np.float64)
        spreads = np.sqrt(np.maximum(wide.power(2).mean(axis=0) - wide.mean(axis=0) ** 2, 0))
        return replace(preparation, scale=np.where(spreads > 0, spreads, 1).tolist())
    spreads = matrix.std(axis=0, dtype=np.float64)
    varies = (matrix.min(axis=0) < matrix.max(axis=0)) & (spreads > 0)
    return replace(
        preparation,
        center=matrix.mean(axis=0, dtype=np.float64).tolist(),
        scale=np.where(varies, spreads, 1).tolist(),
    )


def _account(
    selection: Selection,
    preparation: Preparation,
    labels: Labels | None,
    target: Measurements | None,
    color: Target | None,
) -> list[str]:
    n_rows, n_features = selection.matrix.shape
    roles = [f"Label: {_described(preparation.label, labels) if labels else 'none'}."]
    if target:
        roles.append(f"Target: {_described(preparation.target, target)}.")
    if color:
        roles.append(f"Colour: {_described(preparation.color, color)}.")
    by_reason = defaultdict(list)
    for name, reason in selection.roles.left_out.items():
        by_reason[reason].append(name)
    return [
        f"Read {counted(n_rows, 'row')} and {counted(n_features, 'feature')}: "
        f"{listed(preparation.features, 16 if preparation.named else 4)}.",
        *roles,
        f"Id: {preparation.id or 'the row number, from 0'}.",
        *(f"Left out ({why}): {listed(names, 40)}." for why, names in by_reason.items()),
    ]


def _described(name: str | None, column: Target) -> str:
    n_missing = int(np.sum(~column.known))
    if isinstance(column, Labels):
        classes = counted(len(column.classes), "class", "es")
        return f"{name}, with {classes} and {counted(n_missing, 'unlabelled row')}"
    span = f"from {np.nanmin(column.values):g} to {np.nanmax(column.values):g}"
    return f"{name}, a number {span}, with {counted(n_missing, 'missing value')}"
