"""For a table too large to load: read a sample to fit on, and afterwards place every row."""

from pathlib import Path
from typing import Any

from steermap.analysis.applying import apply
from steermap.analysis.output import MODEL_FILE
from steermap.analysis.pipeline.hooks import Log
from steermap.analysis.pipeline.reading import log_and_check
from steermap.tables.dataset import Dataset
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_sample

# The options that a model file does not store, because a new file may need other values.
_FILE_OPTIONS = ("id", "header", "sep", "decimal", "encoding", "sheet", "transpose")


def load_sample(path: Path, options: ReadOptions, size: int, seed: int, log: Log) -> Dataset:
    return log_and_check(read_sample(path, size, seed, **vars(options)), log)


def place_all_rows(
    path: Path, reading: dict[str, Any], draft: Path, output: Path, scheduler: str | None, log: Log
) -> int:
    """Place every row with the model in `draft`, write map.csv there, and return the row count."""
    log("Placing every row.")
    # Outside the draft folder, so that a stopped job finds its finished parts again.
    placed = output / ".placed.csv"
    options = {name: reading[name] for name in _FILE_OPTIONS if name in reading}
    n_rows = apply(draft / MODEL_FILE, path, placed, scheduler=scheduler, verbose=True, **options)
    placed.replace(draft / "map.csv")
    return n_rows
