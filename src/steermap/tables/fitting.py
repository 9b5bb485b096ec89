"""Choose a table's recipe, fit its steps, and say what each of them did."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.categories import CategoricalRecipe
from steermap.preprocessing.components import fit_components, fitted_rows
from steermap.preprocessing.counts import CountsRecipe, are_counts, looks_like_counts
from steermap.preprocessing.cytometry import cytometry_for
from steermap.preprocessing.scaling import fit_scaling
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.features import sample_rows
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table
from steermap.validation.matrix import Matrix, to_dense

# The preparation with one more step fitted, the matrix after that step, and notes for the user.
Fitted = tuple[Preparation, Matrix, list[str]]


def choose_recipe(table: Table, raw: Matrix, options: ReadOptions, precomputed: bool) -> str:
    """Return "counts", "cytometry" or "none"."""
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
    if looks_like_counts(raw):
        warn(
            "the numbers look like raw counts, whose map mostly shows each row's total. "
            f"{argument('recipe', 'counts')} normalises them, and "
            f"{argument('recipe', 'none')} maps them as they are, without this warning."
        )
    return "none"


def fit_steps(
    preparation: Preparation,
    matrix: Matrix,
    categories: pl.DataFrame,
    table: Table,
    recipe: str,
    pca: int | None,
    one_unit: bool,
) -> Fitted:
    """Fit every step to the imputed `matrix`, in the order in which `Preparation` replays them."""
    notes: list[str] = []
    if recipe == "counts":
        preparation, matrix, notes = _counts(preparation, matrix, pca)
    elif recipe == "cytometry":
        preparation, matrix, notes = _cytometry(preparation, matrix, table)
    matrix = matrix.astype(preparation.dtype, copy=False)
    if matrix.shape[1] and (recipe == "none" or preparation.options.scale == "standard"):
        preparation, note = fit_scaling(preparation, matrix, one_unit)
        matrix, notes = preparation.scaled(matrix), [*notes, note]
    if categories.width:
        preparation, matrix, more = _categories(preparation, matrix, categories)
        notes += more
    if pca and recipe != "counts":
        preparation, matrix, more = _components(preparation, matrix, pca)
        notes += more
    return preparation, matrix, notes


def _counts(preparation: Preparation, counts: Matrix, pca: int | None) -> Fitted:
    recipe = (CountsRecipe(pca) if pca else CountsRecipe()).fit(counts)
    if not (whole := are_counts(counts)):
        warn(
            "the counts recipe was given fractions. If the numbers are already normalised and "
            f"logged, use {argument('recipe', 'none')} with {argument('pca', 50)}."
        )
    n_kept, n_genes = len(recipe.genes_), counts.shape[1]
    kept = f"the {n_kept:,} most variable of" if n_kept < n_genes else "all"
    note = (
        f"Counts recipe: scaled each row to the median total, {recipe.total_:,.6g}; took log1p; "
        f"kept {kept} {counted(n_genes, 'column')}; and reduced them to "
        f"{counted(len(recipe.components_), 'principal component')} "
        f"({argument('recipe', 'none')} turns this off)."
    )
    options = preparation.options
    if preparation.named:  # A new AnnData file may hold components of its own.
        options = replace(options, use_rep=options.use_rep or "X")
    steps = replace(preparation.steps, counts=recipe, whole_counts=whole)
    fitted = replace(preparation, steps=steps, dtype="float32", options=options)
    return fitted, np.asarray(recipe.transform(counts)), [note]


def _cytometry(preparation: Preparation, matrix: Matrix, table: Table) -> Fitted:
    events = to_dense(matrix, preparation.dtype)
    recipe = cytometry_for(table, preparation.feature_names).fit(events)
    fitted = replace(preparation, steps=replace(preparation.steps, cytometry=recipe))
    return fitted, np.asarray(recipe.transform(events)), list(recipe.notes_)


def _categories(preparation: Preparation, matrix: Matrix, frame: pl.DataFrame) -> Fitted:
    recipe = CategoricalRecipe().fit(frame)
    sizes = dict(zip(frame.columns, map(len, recipe.categories_), strict=True))
    if empty := [name for name, size in sizes.items() if not size]:
        raise ValueError(f"{argument('categorical')}: column {empty[0]!r} is empty. Leave it out.")
    spread = 1.0 if preparation.scale is not None else _typical_spread(matrix)
    steps = replace(preparation.steps, categories=recipe, category_spread=spread)
    found = [f"{name} ({size:,})" for name, size in sizes.items()]
    note = f"Encoded the categories of {listed(found)}. Each column counts as one numeric column."
    matrix = steps.with_categories(matrix, frame, preparation.dtype)
    return replace(preparation, steps=steps), matrix, [note]


def _typical_spread(matrix: Matrix) -> float:
    """Return the median standard deviation of the columns that vary, or 1 if none does."""
    if not matrix.shape[1]:
        return 1.0
    if sparse.issparse(matrix):
        rows = matrix[fitted_rows(matrix.shape[0])].astype(np.float64)
        variances = rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2
    else:
        rows = sample_rows(matrix)
        variances = rows.var(axis=0, dtype=np.float64) * (np.ptp(rows, axis=0) > 0)
    return float(np.sqrt(np.median(variances[variances > 0]))) if np.any(variances > 0) else 1.0


def _components(preparation: Preparation, matrix: Matrix, count: int) -> Fitted:
    rows = fitted_rows(matrix.shape[0])
    sample = matrix if len(rows) == matrix.shape[0] else matrix[rows]
    components = fit_components(sample, count, np.float64)
    steps, n_found = replace(preparation.steps, components=components), len(components.axes)
    note = (
        f"Reduced {counted(matrix.shape[1], 'column')} to {counted(n_found, 'principal component')}"
        + (", which is all that the table has." if n_found < count else ".")
    )
    return replace(preparation, steps=steps), steps.reduced(matrix, preparation.dtype), [note]
