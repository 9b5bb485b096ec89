"""Read a table in the form that a given map of it was made from."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from steermap.analysis.output import MODEL_FILE
from steermap.indicators.quality import assess
from steermap.model_file.saving import SavedModel, open_model
from steermap.neighbors.space import Metric
from steermap.preprocessing.rows import choose_rows
from steermap.runtime.arguments import argument
from steermap.runtime.notices import held_back
from steermap.tables.coordinates import MapFile
from steermap.tables.dataset import Dataset
from steermap.tables.preparation import STORED_COMPONENTS, Preparation
from steermap.validation.matrix import Array, Matrix, to_dense

_JUDGED_ROWS, _JUDGED_NEIGHBORS = 500, 10
# A map fits a form clearly better if that leaves at most this share of the other's error.
_CLEARLY_BETTER = 2 / 3
_NEGLIGIBLE = 0.02  # A difference in the score that changes no conclusion.
# Forms whose distances correlate more than this are nearly one table, so either may be taken.
# Standardising 20 or more rows of columns that have equal spreads stays above it.
_ALIKE = 0.85


def own_model(found: MapFile) -> SavedModel | None:
    """Return the model that lies beside a map, if the map is that model's."""
    try:
        saved = open_model(found.path.with_name(MODEL_FILE))
    except (OSError, ValueError):  # The map can be used without it.
        return None
    own, given = saved.model.embedding_[:, 0], np.sort(found.positions[:, 0])
    margin = 1e-6 * np.abs(given).max()  # A spreadsheet drops digits.
    is_there = np.searchsorted(given, own - margin) < np.searchsorted(given, own + margin, "right")
    return saved if is_there.all() else None


def form_as_made(made: Preparation | None, now: Preparation) -> dict[str, Any]:
    """Return the keywords of `read` that steermap's own map was made with, if of this table."""
    if made is None or made.options.precomputed or now.options.precomputed:
        return {}
    form: dict[str, Any] = {"scale": "standard" if made.scale else "none"}
    form |= {"recipe": made.options.recipe, "categorical": made.categorical}
    if now.options.use_rep and made.options.use_rep != now.options.use_rep:
        form["use_rep"] = made.options.use_rep
    elif not {*made.features} <= {*now.columns}:
        return {}
    elif made.embedder is not None:
        form["embed"] = made.features[0]
    elif made.features != now.features:
        others = now.label, now.target, now.color
        form["columns"] = [name for name in made.features if name not in others]
    if (events := made.steps.cytometry) is not None:
        form["compensate"] = made.options.compensate
        form["cofactor"] = None if events.cofactor == "auto" else events.cofactor
    if made.steps.components is not None:
        form["pca"] = len(made.steps.components.axes)
    elif made.steps.counts is not None:
        form["pca"] = len(made.steps.counts.components_)
    return form


def best_fitting_form(data: Dataset, positions: Array, metric: Metric) -> dict[str, Any]:
    """Return the keywords of `read` for another form of the table, if the map fits that better."""
    rows = choose_rows(len(positions), _JUDGED_ROWS, 0)
    if not (others := _other_forms(data, rows)):
        return {}
    usual = faithfulness(data.X, positions, metric)
    scores = {scale: faithfulness(X, positions[rows], metric) for scale, X in others.items()}
    best = max(scores, key=scores.__getitem__)
    if 1 - scores[best] < _CLEARLY_BETTER * (1 - usual):
        return {"scale": best, "recipe": "none"}
    if scores[best] <= usual + _NEGLIGIBLE:
        return {}
    distances = pdist(to_dense(data.X[rows], np.float64)), pdist(others[best])
    if np.corrcoef(*distances)[0, 1] > _ALIKE:
        return {"scale": best, "recipe": "none"}
    raise ValueError(
        f"it is unclear which form of the table the map was made from: it scores about "
        f"{usual:.2f} as steermap would prepare it, and {scores[best]:.2f} with "
        f"{argument('scale', best)}. Choose with {argument('scale')} or {argument('recipe')}."
    )


def faithfulness(matrix: Matrix, positions: Array, metric: Metric) -> float:
    """The mean of trustworthiness and continuity, on a sample of the rows.

    Trustworthiness alone favours raw numbers that one column dominates, whatever was mapped.
    """
    rows = choose_rows(len(positions), _JUDGED_ROWS, 0)
    sample = matrix[rows][:, rows] if metric == "precomputed" else matrix[rows]
    k = max(1, min(_JUDGED_NEIGHBORS, len(rows) // 4))
    with held_back():
        scores = assess(sample, positions[rows], k=k, metric=metric)
    return (scores.trustworthiness + scores.continuity) / 2


def _other_forms(data: Dataset, rows: Array) -> dict[str, Array]:
    """Return some rows, raw and standardised, under their choice of `scale`."""
    now = data.preparation
    if (
        now is None
        or data.precomputed
        or now.categorical
        or now.options.use_rep == STORED_COMPONENTS
    ):
        return {}
    has_recipe = now.steps.counts is not None or now.steps.cytometry is not None
    raw = to_dense((data.originals.values if has_recipe or now.scale else data.X)[rows], np.float64)
    if raw.shape[1] == len(now.fill or []):
        raw = np.where(np.isnan(raw), now.fill or 0, raw)
    spreads = raw.std(axis=0)
    forms = {"none": raw, "standard": (raw - raw.mean(axis=0)) / np.where(spreads > 0, spreads, 1)}
    if not has_recipe:
        del forms["standard" if now.scale else "none"]
    return forms
