"""The time of whole commands, and ClassNeRV on both sides of its change of engine."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

from benchmarks.contenders import THREADS
from benchmarks.data import FASHION, load
from benchmarks.harness import Row, alternate
from benchmarks.results import record
from benchmarks.scores import quality

_DEPENDENCIES = "numpy, numba, sklearn, polars, matplotlib.pyplot"
_CLIFF_SIZES = (500, 1000, 1500, 2000, 2001, 3000)


def commands(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(run_python, scratch)
        demo = partial(run, "-m", "steermap", "demo")
        demo()  # This fills the cache, and writes the .pyc files that an install would have.
        timed = alternate(
            {
                "importing its dependencies": partial(run, "-c", f"import {_DEPENDENCIES}"),
                "steermap --help": partial(run, "-m", "steermap", "--help"),
                "steermap demo": demo,
                "steermap demo, first run": partial(demo, cold=True),
            }
        )
    rows = [{"command": title} | cost for title, (_, cost) in timed.items()]
    record(
        "commands", [row | {"over the first": row["seconds"] / rows[0]["seconds"]} for row in rows]
    )


def run_python(scratch: str, *arguments: str, cold: bool = False) -> Row:
    """Return the times of a run and of any fit that it announces, and its peak memory."""
    cache = tempfile.mkdtemp(dir=scratch) if cold else Path(scratch, "cache")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    environment["LOKY_MAX_CPU_COUNT"] = str(THREADS)  # The command takes every core that it sees.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(command, env=environment, cwd=scratch, stdout=PIPE, stderr=STDOUT) as run:
        said = {line.decode().strip(): time.perf_counter() for line in run.stdout or ()}
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise RuntimeError("\n".join(said))
    return {
        "seconds": time.perf_counter() - start,
        "fit seconds": said.get("Scoring the map.", 0) - said.get("Fitting SteerMap.", 0),
        "peak GB": usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
    }


def cliff(folder: Path) -> None:
    import steermap as sm

    X, y = load(folder, FASHION, max(_CLIFF_SIZES))
    sets = {f"Fashion {size:,}": (X[:size], y[:size]) for size in _CLIFF_SIZES}
    sets["Isolet 1,559"] = load(folder, "isolet5")

    def fit(data: Any, labels: Any) -> Any:
        return sm.ClassNeRV(n_jobs=THREADS, random_state=0).fit(data, labels)

    for size in min(_CLIFF_SIZES), max(_CLIFF_SIZES):  # Compiles both engines.
        fit(X[:size], y[:size])
    fits = alternate({name: partial(fit, *data) for name, data in sets.items()})
    rows = []
    for name, (model, cost) in fits.items():
        data, labels = sets[name]
        row = {"data": name, "engine": model.engine_} | cost
        row["stress"] = model.stress(data, model.embedding_, labels)
        rows.append(row | quality(data, model.embedding_, labels))
    record("cliff", rows)
