"""Cell types that a map of raw counts never saw: novelty, and new groups."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import steermap as sm
from benchmarks.data import stored
from benchmarks.harness import Row
from benchmarks.results import record

_NEW_SHARE = 0.25


def unseen_types(folder: Path) -> None:
    """Each type is left out in turn. Then none is."""
    counts, y = stored(folder, "worm_neuron_counts")
    counts, types = sparse.csr_array(counts, dtype=np.float32), np.unique(y).tolist()
    rows = []
    for seed, name in enumerate([*types, None]):
        rng = np.random.default_rng(seed)
        is_new = (rng.random(len(y)) < _NEW_SHARE) | (y == name)
        recipe = sm.CountsRecipe()
        model = sm.PCA().fit(recipe.fit_transform(counts[~is_new]))
        case = "nothing new" if name is None else f"type {name} left out"
        rows.append({"case": case} | _scores(recipe, model, counts[is_new], y[is_new] == name))
    record("unseen_types", rows)


def _scores(recipe: Any, model: Any, counts: Any, unseen: Any) -> Row:
    X = recipe.transform(counts)
    groups = model.new_groups(X, residuals=recipe.residuals(counts))
    shares = np.bincount(groups[unseen & (groups >= 0)], minlength=1) / max(unseen.sum(), 1)
    novelty = model.novelty(X, shrinkage=recipe.shrinkage_)
    return {
        "known cells": int(np.sum(~unseen)),
        "unseen cells": int(unseen.sum()),
        "groups": int(groups.max() + 1),
        "unseen in one group": float(shares.max()) if unseen.any() else None,
        "in any group": float(shares.sum()) if unseen.any() else None,
        "known in groups": float(np.mean(groups[~unseen] >= 0)),
        "known above 0.95": float(np.mean(novelty[~unseen] > 0.95)),
        "uncalibrated": float(np.mean(model.novelty(X)[~unseen] > 0.95)),
    }
