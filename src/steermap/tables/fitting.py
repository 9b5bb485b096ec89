"""Choose a table's recipe, fit its steps, and say what each of them did."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.categories import CategoricalRecipe
from steermap.preprocessing.components import Components
from steermap.preprocessing.count_signs import are_counts, are_logged, judge_counts
from steermap.preprocessing.counts import CountsRecipe
from steermap.preprocessing.rows import MAX_FITTED_ROWS, sample_rows
from steermap.preprocessing.scaling import COMPONENT_NAME, fit_scaling
from steermap.preprocessing.steps import Steps
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.spectral.principal import reduction_axes
from steermap.tables.columns.features import column_medians, missing_values_error
from steermap.tables.cytometry_files import fitted_cytometry
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table
from steermap.validation.matrix import Array, Matrix, to_dense


def _choose_recipe(
    preparation: Preparation, table: Table, raw: Matrix, options: ReadOptions
) -> str:
    """Return "counts", "cytometry" or "none"."""
    precomputed = preparation.options.precomputed
    is_named = options.recipe not in ("auto", "none")
    if precomputed and (is_named or options.pca or options.categorical):
        raise ValueError(
            f"the numbers are distances between the rows, but {argument('recipe')}, "
            f"{argument('pca')} and {argument('categorical')} need features. Leave them out."
        )
    if is_named and not raw.shape[1]:
        raise ValueError(f"{argument('recipe', options.recipe)} needs columns of numbers.")
    if options.recipe != "auto":
        return options.recipe
    if precomputed or not raw.shape[1]:
        return "none"
    if table.usual_recipe == "cytometry" or (table.usual_recipe == "counts" and are_counts(raw)):
        return table.usual_recipe
    if all(map(COMPONENT_NAME.fullmatch, preparation.feature_names)):
        return "none"
    verdict = judge_counts(raw)
    if verdict == "unclear" and options.scale == "auto":
        raise ValueError(
            "the numbers may be counts or measurements, which need different steps. "
            f"{argument('recipe', 'counts')} divides each row by its total and takes logarithms, "
            f"as for genes or words. {argument('recipe', 'none')} maps them as measurements."
        )
    return "counts" if verdict == "counts" else "none"


def fit_steps(
    preparation: Preparation,
    raw: Matrix,
    missing: Array | None,
    categories: pl.DataFrame,
    table: Table,
    options: ReadOptions,
) -> tuple[Matrix, list[str]]:
    """Fit the steps into `preparation`, in the order of their replay. Say what each did."""
    steps, precomputed = preparation.steps, bool(preparation.options.precomputed)
    recipe = _choose_recipe(preparation, table, raw, options)
    preparation.axes = table.axes.record() if table.axes else None
    notes = _fit_medians(preparation, raw, missing)
    matrix = preparation.imputed(raw, missing)
    if precomputed:
        return preparation.scaled(matrix), ["The numbers are read as distances between the rows."]
    if recipe == "counts":
        matrix = _fit_counts(preparation, matrix, options.pca, notes)
    elif recipe == "cytometry":
        events = to_dense(matrix, preparation.dtype)
        steps.cytometry = fitted_cytometry(table, events, preparation.feature_names, options)
        matrix = np.asarray(steps.cytometry.transform(events))
        notes += steps.cytometry.notes_
    matrix = matrix.astype(preparation.dtype, copy=False)
    if matrix.shape[1] and (recipe == "none" or options.scale == "standard"):
        one_unit = bool(preparation.vector_widths or table.representation) and not options.columns
        preparation.center, preparation.scale, note = fit_scaling(
            matrix, options.scale, preparation.feature_names, one_unit
        )
        matrix, notes = preparation.scaled(matrix), [*notes, note]
    if categories.width:
        notes.append(_fit_categories(steps, categories))
        steps.category_spread = 1.0 if preparation.scale else _typical_spread(matrix)
        matrix = steps.with_categories(matrix, categories, preparation.dtype)
    if options.pca and recipe != "counts":
        notes.append(_fit_components(steps, matrix, options.pca))
    return steps.reduced(matrix, preparation.dtype), notes


def _fit_medians(preparation: Preparation, raw: Matrix, missing: Array | None) -> list[str]:
    if preparation.options.missing != "error" and raw.shape[1] and not sparse.issparse(raw):
        preparation.fill = column_medians(raw, missing).astype(float).tolist()
    if missing is None:
        return []
    if preparation.fill is None:
        can_impute = not preparation.options.precomputed
        raise missing_values_error(missing, preparation.feature_names, 0, can_impute)
    values = counted(int(missing.sum()), "missing value")
    columns = counted(int(missing.any(axis=0).sum()), "column")
    return [f"Filled {values} in {columns} with the column's median."]


def _fit_counts(
    preparation: Preparation, counts: Matrix, pca: int | None, notes: list[str]
) -> Array:
    recipe = (CountsRecipe(pca) if pca else CountsRecipe()).fit(counts)
    if logged := are_logged(counts):
        warn(
            "the counts recipe was given small fractions. If they are already normalised and "
            f"logged, use {argument('recipe', 'none')} with {argument('pca', 50)}."
        )
    n_kept, n_genes = len(recipe.genes_), counts.shape[1]
    kept = f"the {n_kept:,} most variable of" if n_kept < n_genes else "all"
    notes.append(
        f"Counts recipe: scaled each row to the median total, {recipe.total_:,.6g}; took log1p; "
        f"kept {kept} {counted(n_genes, 'column')}; and reduced them to "
        f"{counted(len(recipe.components_), 'principal component')} "
        f"({argument('recipe', 'none')} turns this off)."
    )
    if preparation.named and not preparation.options.use_rep:
        # A new AnnData file may hold components of its own.
        preparation.options = replace(preparation.options, use_rep="X")
    preparation.steps.counts, preparation.steps.whole_counts = recipe, not logged
    preparation.dtype = "float32"
    return np.asarray(recipe.transform(counts))


def _fit_categories(steps: Steps, frame: pl.DataFrame) -> str:
    steps.categories = CategoricalRecipe().fit(frame)
    sizes = dict(zip(frame.columns, map(len, steps.categories.categories_), strict=True))
    if empty := [name for name, size in sizes.items() if not size]:
        raise ValueError(f"{argument('categorical')}: column {empty[0]!r} is empty. Leave it out.")
    found = [f"{name} ({size:,})" for name, size in sizes.items()]
    return f"Encoded the categories of {listed(found)}. Each column counts as one numeric column."


def _typical_spread(matrix: Matrix) -> float:
    """Return the median standard deviation of the columns that vary, or 1 if none does."""
    if not matrix.shape[1]:
        return 1.0
    if sparse.issparse(matrix):
        rows = sample_rows(matrix, MAX_FITTED_ROWS).astype(np.float64)
        variances = rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2
    else:
        rows = sample_rows(matrix)
        variances = rows.var(axis=0, dtype=np.float64) * (np.ptp(rows, axis=0) > 0)
    return float(np.sqrt(np.median(variances[variances > 0]))) if np.any(variances > 0) else 1.0


def _fit_components(steps: Steps, matrix: Matrix, count: int) -> str:
    mean, axes = reduction_axes(sample_rows(matrix, MAX_FITTED_ROWS), count, np.float64)
    steps.components = Components(mean, axes)
    found = counted(len(axes), "principal component")
    limit = ", which is all that the table has" if len(axes) < count else ""
    return f"Reduced {counted(matrix.shape[1], 'column')} to {found}{limit}."
