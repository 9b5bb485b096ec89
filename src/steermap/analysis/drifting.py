"""Whether the rows that come to a saved map have drifted from its own, as far as can be told."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from steermap.groups.drift import Drift, find_drift
from steermap.groups.drift_table import Pool
from steermap.model_file.saving import SavedModel
from steermap.preprocessing.steps import side_by_side
from steermap.tables.originals import Originals
from steermap.tables.preparation import STORED_COMPONENTS, Preparation
from steermap.validation.matrix import Matrix, to_dense

_CHANCE = 0.01


def drift_verdict(
    saved: SavedModel, new: Matrix, texts: pl.Series | None = None
) -> tuple[str, Drift | None]:
    """`new` is a random sample of the new rows, as the model sees them, and `texts` are theirs."""
    model, preparation, old = saved.model, saved.preparation, saved.model._training_rows
    assert preparation is not None
    if old is None:
        return "Drift was not tested: the model holds distances, and no features.", None
    if model._gaps is not None:
        return "Drift was not tested: a small model's rows are not a random sample.", None
    if saved.correction is not None:
        return "Drift was not tested: the batch correction moves new rows towards the old.", None

    features, rng = Originals(old, preparation.matrix_names), np.random.default_rng(0)
    names = features.names if features.have_names else None
    pool = Pool.of(old, new, model._metric, rng, (None, texts), names, saved.clusters)
    steps, has_stored_axes = preparation.steps, preparation.options.use_rep == STORED_COMPONENTS
    if steps.counts is not None or steps.components is not None or has_stored_axes:
        found = find_drift(pool, rng, model.n_jobs, coarse=True)
        caveat = "With principal components, only means and large groups are compared."
        return f"{found} {caveat}", found
    pool = replace(pool, matrix=_prepared_together(pool, preparation))
    found = find_drift(pool, rng, model.n_jobs)
    return str(found), found


def _prepared_together(pool: Pool, preparation: Preparation) -> Matrix:
    """Return the rows as if the scaling and the categories had been fitted on all of them."""
    recipe = preparation.steps.categories
    n_numeric = pool.matrix.shape[1] - (0 if recipe is None else sum(map(len, recipe.categories_)))
    numbers, categories = pool.matrix[:, :n_numeric], to_dense(pool.matrix[:, n_numeric:])
    if preparation.scale is not None and n_numeric:
        scaler = StandardScaler(with_mean=not sparse.issparse(numbers))
        numbers = scaler.fit_transform(numbers.astype(np.float64))
    # A category that only new rows have is all zeros. So one that chance could have kept from the
    # old rows is made all zeros too.
    is_common = pool.is_new.mean() ** np.count_nonzero(categories, axis=0) < _CHANCE
    return side_by_side(numbers, categories * is_common)
