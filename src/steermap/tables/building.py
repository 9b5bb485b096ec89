"""Turn a table into a Dataset, with notes that describe every step."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.counts import empty_rows
from steermap.preprocessing.rows import MAX_FITTED_ROWS, choose_rows
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed, row_name
from steermap.tables.columns.features import find_missing
from steermap.tables.columns.kinds import IMAGE_FILE
from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.numbers import CellError, as_text
from steermap.tables.columns.privacy import (
    holds_addresses,
    holds_categories,
    holds_prose,
    is_private,
)
from steermap.tables.columns.selection import Selection, select
from steermap.tables.columns.study import study_frame, written
from steermap.tables.columns.target import column_values, holds_measurements
from steermap.tables.columns.texts import TEXT_NAMES
from steermap.tables.dataset import Dataset
from steermap.tables.embedders import EmbedderRecord, are_blank, embed_column
from steermap.tables.fitting import fit_steps
from steermap.tables.formats.in_memory import described
from steermap.tables.inputs import input_name
from steermap.tables.options import ROLES, ReadOptions
from steermap.tables.originals import stored_genes, table_originals
from steermap.tables.preparation import Preparation, row_ids
from steermap.tables.sample_names import are_paths
from steermap.tables.table import Table, is_path, require_table_memory, select_columns
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.stored import StoredMatrix
from steermap.validation.targets import Measurements, Target

# Distances are rarely zero off the diagonal, whereas an adjacency matrix mostly is.
_MIN_POSITIVE_DISTANCES = 0.6


def prepare(
    table: Table, options: ReadOptions, later: Iterable[Table] = (), source: Any = None
) -> Dataset:
    """Choose the features, impute their missing values, and fit the recipe and the scaling."""
    try:
        selection, table = _without_dropped(select(table, options, later), table, options)
        selection, embedder = _with_vectors(selection, options)
        whole, roles, rest = selection.matrix, selection.roles, selection.rest
        # The steps of a matrix that stays in its file are fitted on a sample, and then replayed.
        is_stored = isinstance(whole, StoredMatrix)
        fitted: Any = choose_rows(whole.shape[0], MAX_FITTED_ROWS) if is_stored else slice(None)
        raw = whole[fitted] if is_stored else whole
        if table.matrix is not None and not sparse.issparse(raw):
            require_table_memory(8 * raw.size, "the data")
        preparation = replace(_unfitted_preparation(table, selection, options), embedder=embedder)
        missing = find_missing(raw, preparation.feature_names) if raw.dtype.kind == "f" else None
    except CellError as error:
        raise ValueError(f"{error} Or leave the column out with {argument('exclude')}.") from None
    labels = None
    if preparation.label:
        labels = column_labels(rest[preparation.label], "label", options.unlabelled)
    target, color = _target_and_color(selection, labels, options)
    spare = _spare_columns(selection)
    categories = pl.DataFrame([rest[name] for name in roles.categorical])
    sampled = categories[fitted] if categories.width else categories
    matrix, steps = fit_steps(preparation, raw, missing, sampled, table, options)
    if is_stored:
        steps.append(
            f"The matrix is read in blocks, and its steps are fitted on {raw.shape[0]:,} rows."
        )
        raw, missing = whole, None
        matrix = preparation.matrix(Table(categories, whole, preparation.feature_names))
    text, text_notes = _text_column(selection, spare)
    preparation.text = None if text is None else text.name
    summary = [*_summary(selection, preparation, labels, target, color), *text_notes]
    kept, unshown = _kept_columns(
        selection, [c for c in spare if c.name != preparation.text], options
    )
    if unshown.width:
        flags = f"{listed([*map(argument, ['id', 'text', 'images'])])} or {argument('keep')}"
        summary.append(f"In no result, unless {flags} names them: {listed(unshown.columns, 8)}.")
    of_study = {role: [rest[name] for name in names] for role, names in roles.study.items()}
    study = study_frame(of_study, selection.decimal or options.decimal)
    summary += [_describe_role(study[role], names) for role, names in roles.study.items()]
    originals = partial(table_originals, preparation, raw, categories)
    if table.axes is not None and source is not None:
        originals = partial(stored_genes, source, options, table.sampled_rows, originals)
    sources = source if are_paths(source) and isinstance(source, list) else [source]
    return Dataset(
        matrix,
        row_ids(replace(table, frame=rest, matrix=raw), roles.id),
        labels=labels,
        kept=kept,
        _unshown=unshown,
        _withheld=pl.DataFrame([column for column in rest if column.name in roles.withheld]),
        preparation=preparation,
        notes=[*selection.notes, *summary, *steps],
        target=target,
        color=color,
        text=text,
        study=study,
        blank_rows=_blank_rows(preparation, raw, missing, categories, rest),
        load_originals=originals,
        name=input_name(source) if are_paths(source) else described(source),
        files=[
            Path(file)
            for file in (*sources, options.samples, *options.label_files)
            if file is not None and is_path(file)
        ],
    )


def _without_dropped(
    selection: Selection, table: Table, options: ReadOptions
) -> tuple[Selection, Table]:
    """Leave out the rows that corrections drop. The others keep their numbers."""
    if selection.is_dropped is None:
        return selection, table
    kept, whole, roles = (
        (~selection.is_dropped).arg_true().to_numpy(),
        selection.matrix,
        selection.roles,
    )
    if not len(kept):
        raise ValueError(f"the corrections in {argument('labels')} drop every row")
    matrix = whole.span(kept) if isinstance(whole, StoredMatrix) else whole[kept]
    if _are_distances(whole) if options.precomputed is None else options.precomputed:
        matrix, roles = (
            matrix[:, kept],
            replace(roles, features=[roles.features[at] for at in kept]),
        )
    note = f"Dropped {counted(whole.shape[0] - len(kept), 'row')}, as the corrections say."
    rest, notes = selection.rest[kept], [*selection.notes, note]
    selection = replace(selection, matrix=matrix, roles=roles, rest=rest, notes=notes)
    return selection, replace(table, sampled_rows=kept.astype(np.int64))


def _spare_columns(selection: Selection) -> list[pl.Series]:
    """Return the columns that are not features, have no other role, and may be shown."""
    roles = selection.roles
    names = {name for name, why in roles.left_out.items() if why != "empty"} - set(roles.withheld)
    return [c for c in selection.rest if c.name in names and not c.dtype.is_nested()]


def _kept_columns(
    selection: Selection, spare: list[pl.Series], options: ReadOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the columns that the results hold beside those with a role, and the other ones."""
    rest = selection.rest
    names = list(dict.fromkeys([*selection.columns, *rest.columns]))
    asked = select_columns(options.keep, names, "keep", selection.columns)
    kept = {c.name: c for c in spare if c.name in asked or holds_categories(c)}
    kept |= {name: rest[name] for name in selection.roles.categorical}
    for role, names in selection.roles.study.items():
        for name in (name for name in names if name not in selection.roles.assigned.values()):
            kept[name] = rest[name] if role == "condition" else written(rest[name])
    return pl.DataFrame(kept), pl.DataFrame([c for c in spare if c.name not in kept])


def _text_column(
    selection: Selection, spare: list[pl.Series]
) -> tuple[pl.Series | None, list[str]]:
    """Sentences are guessed to be the text only under that name, or beside their vectors."""
    roles, prose = selection.roles, [column.name for column in spare if holds_prose(column)]
    found = [c.name for c in spare if c.name.lower() in TEXT_NAMES and c.dtype == pl.String]
    if "text" in roles.assigned:
        found = [roles.assigned["text"]]
    elif roles.vector_widths and not found:
        found = [name for name in prose if not is_private(selection.rest[name])]
    if len(found) == 1:
        return as_text(selection.rest[found[0]]), [f"Text: {found[0]}."]
    note = (
        f"Text: none. Choose among {listed(prose)} with {argument('text')}, or map the texts "
        f"themselves with {argument('embed')}."
    )
    return None, [note] if prose else []


def _with_vectors(
    selection: Selection, options: ReadOptions
) -> tuple[Selection, EmbedderRecord | None]:
    """Make the embedded column the features. It is also the text, unless it names files."""
    roles = selection.roles
    if (name := roles.embedded) is None:
        return selection, None
    column = selection.rest[name]
    matrix, embedder = embed_column(column, options.embedder)
    is_text = holds_prose(column) or not (
        holds_addresses(column) or as_text(column).str.contains(IMAGE_FILE).any()
    )
    roles = replace(
        roles,
        features=[name],
        vector_widths={name: matrix.shape[1]},
        assigned=({"text": name} if is_text else {}) | roles.assigned,
        left_out=roles.left_out | ({} if is_text else {name: "embedded files"}),
    )
    return replace(selection, matrix=matrix, roles=roles), embedder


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
    study: dict[str, Any] = {
        role: names if role == "batch" else names[0] for role, names in roles.study.items()
    }
    # A new file may have another dialect, so only what cannot be detected is stored.
    for_new_files = ReadOptions(
        embed=roles.embedded,
        usual_decimal=selection.decimal,
        missing="error" if precomputed else options.missing,
        scale="none" if precomputed else options.scale,
        use_rep=table.representation or options.use_rep,
        recipe=options.recipe,
        compensate=options.compensate,
        unlabelled=options.unlabelled,
        precomputed=precomputed,
        shared_name=table.shared_name,
        **study,
    )
    single = raw.dtype.itemsize == 1 or (raw.dtype.kind == "f" and raw.dtype.itemsize <= 4)
    return Preparation(
        features=roles.features,
        vector_widths=roles.vector_widths,
        categorical=roles.categorical,
        columns=selection.columns,
        excluded=[name for name in roles.withheld if name not in table.hidden],
        named=table.named,
        dtype="float32" if single else "float64",
        options=for_new_files,
        ids_name_files=selection.ids_name_files,
        **study,
        **roles.assigned,  # type: ignore[arg-type]
    )


def _are_distances(matrix: Matrix) -> bool:
    """Square, symmetric and non-negative, with zeros on the diagonal and few elsewhere."""
    is_square = isinstance(matrix, np.ndarray) and matrix.shape[0] == matrix.shape[1]
    if not is_square or matrix.diagonal().any():
        return False
    corner = matrix[:500, :500]
    positive = corner.min() >= 0 and np.mean(corner > 0) > _MIN_POSITIVE_DISTANCES
    return bool(positive and np.allclose(corner, corner.T, rtol=1e-4))


def _blank_rows(
    preparation: Preparation,
    raw: Matrix,
    missing: Array | None,
    categories: pl.DataFrame,
    rest: pl.DataFrame,
) -> Array:
    """Return a mask of the rows that have no values, and warn if there are any."""
    blank = np.full(raw.shape[0], not raw.shape[1]) if missing is None else missing.all(axis=1)
    found, where = "every feature is missing", "at the medians"
    if preparation.steps.counts is not None:
        blank = empty_rows(raw)
        found, where = "there are no counts", "all the same"
    if preparation.embedder is not None:
        blank = are_blank(rest[preparation.features[0]])
        found, where = "the text is empty", "all the same"
    if preparation.steps.categories is not None and blank.any():
        blank &= preparation.steps.categories._indicators(categories).sum(axis=1) == 0
    if blank.any():
        warn(
            f"{found} in {counted(int(blank.sum()), 'row')}, the first being "
            f"{row_name(int(blank.argmax()))}. Such a row is mapped {where}, so its position "
            "means nothing."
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
        *([f"Embedded {numeric[0]} with {by.name}."] if (by := preparation.embedder) else []),
        f"Label: {_describe(preparation.label, labels) if labels else 'none'}.",
        *([f"Target: {_describe(preparation.target, target)}."] if target else []),
        *([f"Colour: {_describe(preparation.color, color)}."] if color else []),
        f"Id: {preparation.id or 'the row number, from 0'}.",
        *(f"Left out ({why}): {listed(names, 40)}." for why, names in by_reason.items()),
    ]


def _describe_role(column: pl.Series, names: list[str]) -> str:
    kind = "number" if column.dtype.is_numeric() else "value"
    values = counted(column.n_unique(), f"distinct {kind}")
    return f"{column.name.capitalize()}: {listed(names)}, with {values}."


def _describe(name: str | None, column: Target) -> str:
    n_missing = int(np.sum(~column.known))
    if isinstance(column, Labels):
        classes = counted(len(column.classes), "class", "es")
        return f"{name}, with {classes} and {counted(n_missing, 'unlabelled row')}"
    span = f"from {np.nanmin(column.values):g} to {np.nanmax(column.values):g}"
    return f"{name}, a number {span}, with {counted(n_missing, 'missing value')}"
