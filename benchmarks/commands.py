"""The time of whole commands, and ClassNeRV on both sides of its change of engine."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.contenders import THREADS
from benchmarks.data import FASHION, load
from benchmarks.harness import alternate
from benchmarks.results import record
from benchmarks.scores import quality

_CLIFF_SIZES = (500, 1000, 1500, 2000, 2001, 3000)


def commands(folder: Path) -> None:
    fashion = folder.resolve() / "arrays" / f"{FASHION}.npz"
    jobs = {"steermap demo": ["demo"], "steermap map, Fashion": ["map", str(fashion)]}
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(_python, scratch)
        runs = {
            "import steermap": partial(run, "-c", "import steermap"),
            "steermap --help": partial(run, "-m", "steermap", "--help"),
        }
        for title, job in jobs.items():
            later = partial(run, "-m", "steermap", *job)
            later()  # This fills the cache, and writes the .pyc files that an install would have.
            runs |= {f"{title}, first run": partial(later, cold=True), f"{title}, later run": later}
        timed = alternate(runs)
    record("commands", [{"command": title} | cost for title, (_, cost) in timed.items()])


def _python(scratch: str, *arguments: str, cold: bool = False) -> None:
    cache = tempfile.mkdtemp(dir=scratch) if cold else Path(scratch, "cache")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    environment["LOKY_MAX_CPU_COUNT"] = str(THREADS)  # The command takes every core that it sees.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *arguments]
    subprocess.run(command, env=environment, cwd=scratch, check=True, capture_output=True)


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
