"""Islands, the valley test and the audit of labels, beside their peers."""

from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_swiss_roll
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.harness import alternate
from benchmarks.results import record

_SIZES = (1000, 2000, 3000, 5000)


def _continua(n_rows: int, rng: np.random.Generator) -> dict[str, Any]:
    angles = rng.random((n_rows, 1)) * rng.uniform(1, 12, 30) + rng.uniform(0, 6, 30)
    return {
        "uniform square": rng.random((n_rows, 2)),
        "5-D Gaussian": rng.normal(size=(n_rows, 5)),
        "Swiss roll": make_swiss_roll(n_rows, noise=0.1, random_state=n_rows)[0],
        "curve in 30-D": np.sin(angles) + rng.normal(0, 0.02, angles.shape),
    }


def valleys(folder: Path) -> None:
    rng = np.random.default_rng(17)
    verdicts: dict[str, list[bool]] = {}
    for n_rows in _SIZES:
        for name, X in _continua(n_rows, rng).items():
            pairs = sm.islands(X, sm.TSNE(perplexity=10).fit_transform(X)).pairs
            verdicts.setdefault(f"islands of a {name}", []).extend(pairs["distinct"])
    for n_columns in 50, 500:
        X = rng.normal(size=(2000, n_columns))
        groups = KMeans(8, random_state=0).fit_predict(X)
        verdicts[f"k-means groups of {n_columns}-D noise"] = _all_pairs(X, groups)
    is_first = np.arange(1000) < 500
    for gap in 3, 4:
        draws = rng.normal(size=(10, 1000, 50)) + gap * np.outer(is_first, np.eye(50)[0])
        tests = [sm.contrast(X, is_first).distinct for X in draws]
        verdicts[f"two 50-D Gaussians, {gap} sd apart"] = tests
    verdicts["classes of digits"] = _all_pairs(*load_digits(return_X_y=True))
    rows = [{"data": name, "pairs": len(v), "distinct": sum(v)} for name, v in verdicts.items()]
    record("valleys", rows)


def _all_pairs(X: Any, groups: Any) -> list[bool]:
    pairs = combinations(np.unique(groups), 2)
    return [sm.contrast(X, groups == a, groups == b, groups).distinct for a, b in pairs]


def with_errors(X: Any, y: Any, kind: str, seed: int) -> tuple[Any, Any]:
    """Change 5% of the labels: to any other class, or to the one most confused with it."""
    rng, n_classes = np.random.default_rng(seed), y.max() + 1
    changed = rng.permutation(len(y)) < 0.05 * len(y)
    if kind == "uniform":
        return np.where(changed, (y + rng.integers(1, n_classes, len(y))) % n_classes, y), changed
    links = np.zeros((n_classes, n_classes))
    np.add.at(links, (y[:, None], y[sm.neighbor_graph(X, 10).indices]), 1)
    np.fill_diagonal(links, -1)
    return np.where(changed, links.argmax(axis=1)[y], y), changed


def _cleanlab(X: Any, y: Any, penalty: float) -> Any:
    from cleanlab.rank import get_label_quality_scores

    model = LogisticRegression(C=penalty, max_iter=200)
    return -get_label_quality_scores(y, cross_val_predict(model, X, y, method="predict_proba"))


def audit(folder: Path) -> None:
    """Each of three draws is also one round of the timing."""
    scorers = {
        "error_score": lambda X, y: sm.audit_labels(X, y).error_score,
        "label_suspicion": sm.label_suspicion,
        "cleanlab": partial(_cleanlab, penalty=1),
        "cleanlab, C = 10": partial(_cleanlab, penalty=10),
    }
    rows = []
    for data in "banking", FASHION:
        X, y = load(folder, data, 10_000)
        for score in scorers.values():
            score(X[::5], y[::5])
        for kind in "uniform", "confused":
            precisions, seconds = [], []
            for seed in range(3):
                noisy, changed = with_errors(X, y, kind, seed)
                runs = alternate({name: partial(f, X, noisy) for name, f in scorers.items()}, 1)
                precisions.append([average_precision_score(changed, s) for s, _ in runs.values()])
                seconds.append([timing["seconds"] for _, timing in runs.values()])
            ours, _, theirs, _ = np.median(seconds, axis=0).tolist()
            row = {"data": data, "errors": kind} | dict(
                zip(scorers, np.mean(precisions, axis=0), strict=True)
            )
            rows.append(row | {"seconds": ours, "cleanlab's seconds": theirs})
    record("audit", rows)
