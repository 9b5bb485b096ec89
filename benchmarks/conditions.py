"""The test of abundance beside milopy's: what each finds and invents, and how long it takes."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.harness import Job, Row, race
from benchmarks.results import record

# The data, and each row's sample and condition.
Study = tuple[Any, Any, Any]

_CHANGED_STUDIES, _NULL_STUDIES = 20, 100
_PEER_NULL_STUDIES = 4  # milopy is too slow for more.
_SAMPLES, _CLASSES = 12, 10


def _simulated(X: Any, y: Any, seed: int, changed: int | None, size: int = 1) -> tuple[Study, Any]:
    """Twelve samples whose classes' weights vary. In six, the changed class has three times its."""
    rng = np.random.default_rng(seed)
    weights = np.exp(rng.normal(0, 0.3, (_SAMPLES, _CLASSES)))
    if changed is not None:
        weights[_SAMPLES // 2 :, changed] *= 3
    sizes = size * rng.integers(600, 1401, _SAMPLES)
    counts = rng.multinomial(sizes, weights / weights.sum(axis=1, keepdims=True)).T
    drawn = [rng.permutation(np.flatnonzero(y == c))[: own.sum()] for c, own in enumerate(counts)]
    rows = np.concatenate(drawn)
    sample = np.concatenate([np.repeat(np.arange(_SAMPLES), own) for own in counts])
    return (X[rows], sample, sample >= _SAMPLES // 2), y[rows]


def _melanoma(folder: Path, n_shuffles: int = 0) -> Iterator[Study]:
    """The study as it is, or else with its conditions shuffled among its samples."""
    with np.load(folder / "arrays" / "melanoma.npz") as file:
        X, condition = file["X"], file["condition"]
        _, first, sample = np.unique(file["sample"], return_index=True, return_inverse=True)
    if not n_shuffles:
        yield X, sample, condition
    for seed in range(n_shuffles):
        yield X, sample, np.random.default_rng(seed).permutation(condition[first])[sample]


def _ours(X: Any, sample: Any, condition: Any) -> Any:
    """Rows alone, as milopy has no clusters. No group is called unless the study's p is low."""
    return sm.abundance(X, sample, condition, groups=np.zeros(len(X))).called


def _milopy(X: Any, sample: Any, condition: Any) -> Any:
    """A row is called if at least half of its neighbourhoods have an FDR below 0.1."""
    import anndata
    import milopy
    import pandas as pd

    rows = pd.DataFrame({"sample": sample, "condition": condition}).astype(str).rename(index=str)
    cells = anndata.AnnData(X, obs=rows, obsm={"X_pca": X})
    milopy.build_graph(cells, d=X.shape[1], transformer="sklearn")  # Exact, and quick at this size.
    milopy.make_nhoods(cells, d=X.shape[1], random_state=0)
    milopy.count_cells(cells, "sample")
    milopy.test_nhoods(cells, "~ condition", rows.drop_duplicates().set_index("sample"))
    members = cells.obsm["nhoods"]
    n_called = members @ (cells.uns["nhood_test_results"]["FDR"].to_numpy() < 0.1)
    return n_called >= np.maximum(members @ np.ones(members.shape[1]) / 2, 1)


_METHODS = {"steermap": _ours, "milopy": _milopy}


def _changed(call: Callable[..., Any], X: Any, y: Any) -> Row:
    """Each class is the changed one in turn."""
    found, n_wrong, n_calls = [], 0, 0
    for seed in range(_CHANGED_STUDIES):
        study, classes = _simulated(X, y, seed, seed % _CLASSES)
        called, is_changed = call(*study), classes == seed % _CLASSES
        found.append(called[is_changed].mean())
        n_wrong, n_calls = n_wrong + called[~is_changed].sum(), n_calls + called.sum()
    return {
        "share of the changed class called": float(np.mean(found)),
        "share of calls in other classes": float(n_wrong / max(n_calls, 1)),
    }


def _with_calls(call: Callable[..., Any], studies: Iterator[Study]) -> str:
    any_call = [call(*study).any() for study in studies]
    return f"{sum(any_call)} of {len(any_call)}"


def _measures(folder: Path, name: str) -> Row:
    call, (X, y) = _METHODS[name], load(folder, FASHION)
    n_null = _NULL_STUDIES if call is _ours else _PEER_NULL_STUDIES
    unchanged = (_simulated(X, y, 1000 + seed, None)[0] for seed in range(n_null))
    return {
        "method": name,
        **_changed(call, X, y),
        "unchanged studies with a call": _with_calls(call, unchanged),
        "melanoma: share called": float(call(*next(_melanoma(folder))).mean()),
        "shuffled melanomas with a call": _with_calls(call, _melanoma(folder, n_null)),
    }


def abundance(folder: Path) -> None:
    record("abundance", [_measures(folder, name) for name in _METHODS])


def _job(folder: Path, name: str, size: int) -> Job:
    X, y = load(folder, FASHION)
    call = sm.abundance if name == "steermap" else _milopy  # Ours finds and tests clusters too.
    call(*_simulated(X, y, 1, 0)[0])
    study = _simulated(X, y, 0, 0, size)[0]
    return Job(lambda: call(*study), lambda _: {"rows": len(study[0])})


def abundance_times(folder: Path) -> None:
    """From the data to the calls, with the neighbour search."""
    races = (
        race({name: partial(_job, folder, name, size) for name in _METHODS}) for size in (1, 2)
    )
    record("abundance_times", [row for rows in races for row in rows])
