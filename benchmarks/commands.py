"""The time of short commands, beside that of importing their dependencies."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT

from benchmarks.contenders import THREADS
from benchmarks.harness import Row, alternate
from benchmarks.results import record

_DEPENDENCIES = "numpy, numba, sklearn, polars, matplotlib.pyplot"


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


def run_python(scratch: str, *arguments: str | Path, cold: bool = False) -> Row:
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
