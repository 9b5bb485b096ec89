"""Whole commands beside an earlier commit, and ClassNeRV on both sides of its change of engine."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.contenders import THREADS
from benchmarks.data import FASHION, load
from benchmarks.harness import Row, alternate
from benchmarks.results import record
from benchmarks.scores import quality

BASELINE = "d64f00e"
_REPOSITORY = Path(__file__).parents[1]
_CLIFF_SIZES = (500, 1000, 1500, 2000, 2001, 3000)


def commands(folder: Path) -> None:
    fashion = folder.resolve() / "arrays" / f"{FASHION}.npz"
    jobs = {"steermap demo": ["demo"], "steermap map, Fashion": ["map", str(fashion)]}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sources = {"today": _REPOSITORY / "src", BASELINE: _unpacked(BASELINE, scratch)}

        def race(title: str, arguments: list[str], cache: Callable[[str], Any]) -> Row:
            def run(side: str) -> None:
                _python(arguments, sources[side], cache(side), scratch)

            timed = alternate({side: partial(run, side) for side in sources})
            today, baseline = timed["today"][1], timed[BASELINE][1]
            return {
                "command": title,
                "seconds": today["seconds"],
                f"seconds at {BASELINE}": baseline["seconds"],
                "ratio": today["seconds"] / baseline["seconds"],
                "rounds": {"today": today["rounds"], BASELINE: baseline["rounds"]},
            }

        def kept(side: str) -> Path:
            return scratch / f"cache of {side}"

        def empty(side: str) -> str:
            return tempfile.mkdtemp(dir=scratch)

        # This fills the kept caches, and writes the .pyc files that an install would have.
        for side, source in sources.items():
            for job in jobs.values():
                _python(["-m", "steermap", *job], source, kept(side), scratch)
        rows = [
            race("import steermap", ["-c", "import steermap"], kept),
            race("steermap --help", ["-m", "steermap", "--help"], kept),
        ]
        for title, job in jobs.items():
            rows.append(race(f"{title}, first run", ["-m", "steermap", *job], empty))
            rows.append(race(f"{title}, later run", ["-m", "steermap", *job], kept))
    record("commands", rows)


def _unpacked(commit: str, scratch: Path) -> Path:
    command = ["git", "archive", commit, "src"]
    archive = subprocess.run(command, cwd=_REPOSITORY, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / commit, filter="data")
    return scratch / commit / "src"


def _python(arguments: list[str], source: Path, cache: Path | str, scratch: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(cache)}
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
