"""Turn a file into the input of a method, with notes that describe every step."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.counts import empty_rows
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.features import column_medians, find_missing, missing_values_error
from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.numbers import CellError, as_text, is_missing
from steermap.tables.columns.prose import prose_columns
from steermap.tables.columns.selection import Selection, select
from steermap.tables.columns.target import column_values, holds_measurements
from steermap.tables.fitting import choose_recipe, fit_steps
from steermap.tables.formats.detection import file_format, read_table
from steermap.tables.formats.text import text_batches
from steermap.tables.options import ROLES, ReadOptions
from steermap.tables.originals import Originals, stored_genes, table_originals
from steermap.tables.preparation import STORED_COMPONENTS, Preparation, row_ids
from steermap.tables.stacking import stacked_table
from steermap.tables.table import Table, require_table_memory
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.targets import Measurements, Target

# With fewer values than this, a few words could make a numeric column look like text.
_MIN_VALUES_FOR_TYPE = 200
# Distances are rarely zero off the diagonal, whereas an adjacency matrix mostly is.
_MIN_POSITIVE_DISTANCES = 0.6


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    labels: Labels | None
    ids: pl.Series
    # The columns that are not features and have no other role.
    kept: pl.DataFrame
    preparation: Preparation
    # What was read and done, in sentences for the user.
    notes: list[str]
    # Like the labels, the target steers a map. The colour is only shown and scored.
    target: Measurements | None = None
    color: Target | None = None
    # The texts whose words describe groups of rows. The column may also be the id, or be kept.
    text: pl.Series | None = None
    # A mask of the rows that have no values, or no counts. Their places on a map mean nothing.
    blank_rows: Array = field(kw_only=True)
    load_originals: Callable[[], Originals] = field(kw_only=True, repr=False)

    @cached_property
    def originals(self) -> Originals:
        """The features before any step. They may have to be read or joined, so only on demand."""
        return self.load_originals()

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
    path = Path(path)
    if file_format(path) == "text" and not options.transpose:
        return prepare_batches(text_batches(path, options, keep=True), options)
    return with_stored_genes(prepare(read_for_recipe(path, options), options), path, options)


def read_for_recipe(path: Path, options: ReadOptions) -> Table:
    """Read the whole file. A recipe that is asked for by name needs X, not stored components."""
    table = read_table(path, options)
    is_named = options.recipe not in ("auto", "none")
    if is_named and table.representation == STORED_COMPONENTS and not options.use_rep:
        return read_table(path, replace(options, use_rep="X"))
    return table


def with_stored_genes(
    dataset: Dataset, path: Path, options: ReadOptions, rows: Array | None = None
) -> Dataset:
    """Where a file's stored components are mapped, make its genes the original features."""
    if dataset.preparation.options.use_rep != STORED_COMPONENTS:
        return dataset
    components = dataset.load_originals
    return replace(
        dataset, load_originals=lambda: stored_genes(path, options, rows) or components()
    )


def prepare_batches(batches: Iterator[Table], options: ReadOptions) -> Dataset:
    """A large file's first batch decides the roles, if it has enough values in each column."""
    first = next(batches)
    counts = (len(column) - is_missing(column).sum() for column in first.frame)
    if first.rows_remaining and all(count >= _MIN_VALUES_FOR_TYPE for count in counts):
        return prepare(first, options, batches)
    return prepare(stacked_table(chain([first], batches)), options)


def prepare(table: Table, options: ReadOptions, later: Iterable[Table] = ()) -> Dataset:
    """Choose the features, impute their missing values, and fit the recipe and the scaling."""
    try:
        selection = select(table, options, later)
        raw, roles, rest = selection.matrix, selection.roles, selection.rest
        if table.matrix is not None and not sparse.issparse(raw):
            require_table_memory(8 * raw.size, "the data")
        preparation = _unfitted_preparation(table, selection, options)
        missing = find_missing(raw, preparation.feature_names) if raw.dtype.kind == "f" else None
    except CellError as error:
        raise ValueError(f"{error} Or leave the column out with {argument('exclude')}.") from None
    labels = None
    if preparation.label:
        labels = column_labels(rest[preparation.label], "label", options.unlabelled)
    target, color = _target_and_color(selection, labels, options)
    recipe = choose_recipe(table, raw, options, bool(preparation.options.precomputed))
    preparation, imputing = _fit_medians(preparation, raw, missing)
    categories = pl.DataFrame([rest[name] for name in roles.categorical])
    one_unit = bool(roles.vector_widths or table.representation) and not options.columns
    imputed = preparation.imputed(raw, missing)
    preparation, matrix, steps = fit_steps(
        preparation, imputed, categories, table, recipe, options.pca, one_unit
    )
    text, text_notes = _text_column(selection, options)
    preparation = replace(preparation, text=None if text is None else text.name)
    summary = [*_summary(selection, preparation, labels, target, color), *text_notes]
    unused = [c for c in rest if roles.left_out.get(c.name, "empty") != "empty"]
    kept = [*unused, *(c for c in categories if c.name not in roles.left_out)]
    return Dataset(
        matrix,
        labels,
        row_ids(Table(rest, raw), roles.id),
        pl.DataFrame([column for column in kept if not column.dtype.is_nested()]),
        preparation,
        [*selection.notes, *summary, *imputing, *steps],
        target,
        color,
        text,
        blank_rows=_blank_rows(preparation, raw, missing, categories),
        load_originals=partial(table_originals, preparation, raw, categories),
    )


def _text_column(selection: Selection, options: ReadOptions) -> tuple[pl.Series | None, list[str]]:
    rest, assigned = selection.rest, selection.roles.assigned
    if "text" in assigned:
        found = [assigned["text"]]
    else:
        taken = [name for role, name in assigned.items() if role != "id"]
        taken += [name for name in rest.columns if name in options.exclude]
        found = prose_columns(rest.drop(taken))
    if len(found) > 1:
        return None, [f"Text: none. Choose among {listed(found)} with {argument('text')}."]
    return (as_text(rest[found[0]]), [f"Text: {found[0]}."]) if found else (None, [])


def _target_and_color(
    selection: Selection, labels: Labels | None, options: ReadOptions
) -> tuple[Measurements | None, Target | None]:
    rest, decimal = selection.rest, selection.decimal or options.decimal
    label_name, target_name, color_name, *_ = map(selection.roles.assigned.get, ROLES)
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
    return target, column_labels(rest[color_name], "color", options.unlabelled)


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
        recipe=options.recipe,
        precomputed=precomputed,
    )
    single = raw.dtype.itemsize == 1 or (raw.dtype.kind == "f" and raw.dtype.itemsize <= 4)
    return Preparation(
        features=roles.features,
        vector_widths=roles.vector_widths,
        categorical=roles.categorical,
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
    if preparation.options.missing == "error" or sparse.issparse(raw) or not raw.shape[1]:
        if missing is None:
            return preparation, []
        can_impute = not preparation.options.precomputed
        raise missing_values_error(missing, preparation.feature_names, 0, can_impute)
    preparation = replace(preparation, fill=column_medians(raw, missing).astype(float).tolist())
    if missing is None:
        return preparation, []
    values = counted(int(missing.sum()), "missing value")
    columns = counted(int(missing.any(axis=0).sum()), "column")
    return preparation, [f"Filled {values} in {columns} with the column's median."]


def _blank_rows(
    preparation: Preparation, raw: Matrix, missing: Array | None, categories: pl.DataFrame
) -> Array:
    """Return a mask of the rows that have no values, and warn if there are any."""
    blank = np.full(raw.shape[0], not raw.shape[1]) if missing is None else missing.all(axis=1)
    found, where = "every feature is missing", "at the medians"
    if preparation.steps.counts is not None:
        blank = empty_rows(raw)
        found, where = "there are no counts", "all the same"
    if preparation.steps.categories is not None and blank.any():
        blank &= preparation.steps.categories._indicators(categories).sum(axis=1) == 0
    if blank.any():
        warn(
            f"{found} in {counted(int(blank.sum()), 'row')}, the first being row "
            f"{blank.argmax() + 1:,}. Such a row is mapped {where}, so its position means nothing."
        )
    return np.asarray(blank)


def _summary(
    selection: Selection,
    preparation: Preparation,
    labels: Labels | None,
    target: Measurements | None,
    color: Target | None,
) -> list[str]:
    n_rows, n_features = selection.matrix.shape
    n_features += len(preparation.categorical)
    numeric = preparation.features if preparation.vector_widths else preparation.shown_feature_names
    by_reason = defaultdict(list)
    for name, reason in selection.roles.left_out.items():
        if name != preparation.text:  # It has a line of its own.
            by_reason[reason].append(name)
    return [
        f"Read {counted(n_rows, 'row')} and {counted(n_features, 'feature')}: "
        f"{listed([*numeric, *preparation.categorical], 16 if preparation.named else 4)}.",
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
