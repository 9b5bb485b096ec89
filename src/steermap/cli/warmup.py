"""Tiny jobs that make Numba compile what the default map needs, in two processes at once.

On a first run a helper process compiles the fit, and the command the search and the scores.
"""

import gc
from importlib import import_module
from typing import Any

import numpy as np

from steermap.runtime.first_run import (
    dismiss_helper,
    helper_is_running,
    serve,
    wait_for_helper,
)
from steermap.runtime.imports import quick_imports

_N_SCORED = 120  # Enough for the curves to rank by sorting, as they do on real data.
_N_COLUMNS, _N_NEIGHBORS = 8, 90
_NEEDED_LATER = ("steermap.plots.images", "scipy.optimize")  # Slow imports, which fill the wait.


def share_compiling(model: Any, n_rows: int) -> None:
    """Compile the scores until the helper has compiled the fit. Call this just before the fit."""
    if not helper_is_running():
        return
    if n_rows <= _max_exact_rows() or getattr(model, "engine", None) not in ("auto", "grid"):
        dismiss_helper()  # This fit uses another engine.
        return
    warm_up_scores()
    for module in _NEEDED_LATER:
        import_module(module)
    wait_for_helper()


def warm_up_scores() -> None:
    from steermap.indicators.curves import curves
    from steermap.indicators.quality import assess

    X, y = _two_classes(_N_SCORED)
    assess(X, X[:, :2], y)
    curves(X, X[:, :2], y)


def warm_up_fit() -> None:
    with quick_imports():
        from scipy.spatial import KDTree

        from steermap.methods.steermap import SteerMap
        from steermap.neighbors.graph import NeighborGraph

    X, y = _two_classes(_max_exact_rows() + 1)
    # SciPy's search, because the other process is compiling ours.
    distances, indices = KDTree(X).query(X, _N_NEIGHBORS + 1)
    graph = NeighborGraph(indices[:, 1:].astype(np.int32), distances[:, 1:].copy())
    SteerMap(n_jobs=1).fit(X, y, graph=graph)


def _max_exact_rows() -> int:
    from steermap.coupling.priors import Prior
    from steermap.engines.registry import EXACT_ROWS

    return EXACT_ROWS[Prior.EDGES]


def _two_classes(n_rows: int) -> tuple[Any, Any]:
    y = np.arange(n_rows) % 2
    return np.random.default_rng(0).normal(size=(n_rows, _N_COLUMNS)) + y[:, None], y


if __name__ == "__main__":
    gc.disable()  # The process is short-lived, and collecting would slow the compiler.
    serve(warm_up_fit)
