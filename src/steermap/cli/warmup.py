"""The helper process: a tiny job that makes Numba compile what the default map needs."""

import gc
import os
import sys
import threading
from pathlib import Path

import numpy as np

from steermap.runtime.jit import cache_folder, compiled
from steermap.runtime.threads import thread_count

_N_COLUMNS, _N_NEIGHBORS = 8, 90


@compiled
def _marker() -> None:
    """Compiled last of all, so that its file in the cache shows that the rest is there."""


def is_useful() -> bool:
    """Whether there is a core to spare, and a cache that no helper has filled since the install."""
    if thread_count() == 1 or (folder := cache_folder(_marker)) is None:
        return False
    python = "".join(map(str, sys.version_info[:2]))
    installed = Path(__file__).stat().st_mtime
    markers = folder.glob(f"warmup._marker_*py{python}*.nbi")
    return not any(file.stat().st_mtime >= installed for file in markers)


def _warm_up() -> None:
    from scipy.spatial import KDTree

    from steermap.coupling.priors import Prior
    from steermap.engines.registry import EXACT_ROWS
    from steermap.indicators.curves import curves
    from steermap.indicators.quality import assess
    from steermap.methods.steermap import SteerMap
    from steermap.neighbors.graph import NeighborGraph

    y = np.arange(EXACT_ROWS[Prior.EDGES] + 1) % 2
    X = np.random.default_rng(0).normal(size=(len(y), _N_COLUMNS)) + y[:, None]
    # SciPy's search, because the command is compiling ours meanwhile.
    distances, indices = KDTree(X).query(X, _N_NEIGHBORS + 1)
    graph = NeighborGraph(indices[:, 1:].astype(np.int32), distances[:, 1:].copy())
    SteerMap(n_jobs=1).fit(X, y, graph=graph)
    assess(X, X[:, :2], y)
    curves(X, X[:, :2], y)
    _marker()


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the pipe closes, however the parent ended.
    os._exit(1)


if __name__ == "__main__":
    gc.disable()  # The process is short-lived, and collecting would slow the compiler.
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    _warm_up()
