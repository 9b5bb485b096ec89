"""Drift: false alarms on random splits, and how often a planted change is found and located."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.results import record

_SPLITS, _DRAWS, _NEW_ROWS = 100, 10, 1000
_Rng = np.random.Generator


def drift_false_alarms(folder: Path) -> None:
    rng = np.random.default_rng(0)
    banking, fashion = load(folder, "banking")[0], load(folder, FASHION)[0]
    gaussian = rng.normal(size=(20_000, 20))
    cases = {
        "banking": (banking, 600, 300),
        "Fashion": (fashion, 600, 300),
        "Fashion, 5 new rows": (fashion, 600, 5),
        "Fashion, 20 old rows": (fashion, 20, 600),
        "Gaussian": (gaussian, 300, 300),
        "copies of 200 rows": (gaussian[rng.zipf(1.3, 20_000) % 200], 600, 300),
        "three coarse columns": (gaussian[:, :3].round(), 600, 300),
        "sparse word counts": (load(folder, "20ng_sparse")[0], 300, 150),
    }
    rows = []
    for data, (X, n_old, n_new) in cases.items():
        splits = (rng.permutation(X.shape[0])[: n_old + n_new] for _ in range(_SPLITS))
        found = (sm.drift(X[split[:n_old]], X[split[n_old:]]) for split in splits)
        p_values, effects = np.transpose([(each.p_value, each.effect) for each in found])
        row = {"data": data, "old rows": n_old, "new rows": n_new}
        rows.append(row | {"alarms": int(np.sum(p_values < 0.05)), "mean effect": effects.mean()})
    record("drift_false_alarms", rows)


def _unseen(n_classes: int, X: Any, y: Any, rng: _Rng) -> tuple[Any, Any, Any]:
    """Return old rows, new rows of which 5% are of unseen classes, and a mask of those."""
    common = np.flatnonzero(np.bincount(y) >= _NEW_ROWS // 20)
    is_unseen = np.isin(y, rng.choice(common, n_classes, replace=False))
    planted = np.flatnonzero(is_unseen)[: _NEW_ROWS // 20]
    known, old = np.split(np.flatnonzero(~is_unseen), [_NEW_ROWS - len(planted)])
    return X[old], X[np.r_[planted, known]], np.arange(_NEW_ROWS) < len(planted)


def _reweighted(weight: float, X: Any, y: Any, rng: _Rng) -> tuple[Any, Any, None]:
    half = len(y) // 2
    weights = np.where(y[:half] == rng.choice(y), weight, 1.0)
    new = np.argsort(-weights / rng.exponential(size=half))[:_NEW_ROWS]
    return X[half:], X[new], None


def _shifted(size: float, X: Any, y: Any, rng: _Rng) -> tuple[Any, Any, None]:
    shift = size * X.std(axis=0) * rng.choice([-1, 1], X.shape[1])
    return X[_NEW_ROWS:], X[:_NEW_ROWS] + shift, None


def drift_power(folder: Path) -> None:
    """A change is located if most new rows in the table's first row are the planted ones."""
    changes: list[tuple[str, str, Callable[..., tuple[Any, Any, Any]]]] = [
        ("banking", "5% from 1 unseen intent", partial(_unseen, 1)),
        ("banking", "5% from 3 unseen intents", partial(_unseen, 3)),
        ("banking", "5% from 5 unseen intents", partial(_unseen, 5)),
        (FASHION, "one class twice as common", partial(_reweighted, 2)),
        (FASHION, "one class gone", partial(_reweighted, 0)),
        (FASHION, "every column shifted by 0.05 SD", partial(_shifted, 0.05)),
    ]
    rng, rows = np.random.default_rng(0), []
    for data, change, make in changes:
        X, y = load(folder, data, 10_003)
        alarms, effects, located = 0, [], []
        for _ in range(_DRAWS):
            order = rng.permutation(len(y))
            old, new, is_planted = make(X[order], y[order], rng)
            found = sm.drift(old, new)
            alarms += found.p_value < 0.05
            effects.append(found.effect)
            if is_planted is not None:
                first = found.labels == 0
                located.append(np.sum(first & is_planted) > np.sum(first & ~is_planted))
        row = {"data": data, "change": change, "found": alarms}
        row |= {"located": int(sum(located)) if located else None}
        rows.append(row | {"median effect": np.median(effects), "largest effect": max(effects)})
    record("drift_power", rows)
