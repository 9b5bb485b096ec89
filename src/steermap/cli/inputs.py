"""What the commands do alike before their work: read the table, and suit a method to it."""

from pathlib import Path
from typing import Any

from steermap.cli.console import say
from steermap.methods.base import LEAST_ROWS
from steermap.tables.dataset import Dataset
from steermap.tables.options import ReadOptions
from steermap.workflows.fitting import takes_numbers


def read_options(reading: dict[str, Any], metric: str | None) -> ReadOptions:
    """A metric that the user names settles whether a square table holds distances."""
    return ReadOptions(**reading, precomputed=None if metric is None else metric == "precomputed")


def input_files(path: Path, options: ReadOptions) -> list[Path]:
    return [path, Path(options.labels)] if options.labels else [path]


def announced(dataset: Dataset) -> Dataset:
    for sentence in dataset.account:
        say(sentence)
    if len(dataset.ids) < LEAST_ROWS:
        raise ValueError(f"a map needs at least {LEAST_ROWS} rows; the file has {len(dataset.ids)}")
    return dataset


def metric_of(dataset: Dataset, named: str | None) -> str:
    return named or ("precomputed" if dataset.precomputed else "euclidean")


def refuse_target_setting(parameters: dict[str, Any]) -> None:
    if any(name.split(".")[-1] == "target" for name in parameters):
        raise ValueError(
            "--set target has no use here, as the flags say what a column holds: "
            "--label for classes, and --target for a number."
        )


def check_takes_target(model: Any, dataset: Dataset) -> None:
    if dataset.target is not None and model.uses_labels and not takes_numbers(model):
        raise ValueError(
            f"{type(model).__name__.lower()} is steered by classes only, and --target gives a "
            "number. Use steermap; or pass the column as --color, which only shades and scores "
            "the map; or as --label, if it holds classes."
        )


def check_suits(model: Any, dataset: Dataset) -> None:
    name = type(model).__name__.lower()
    check_takes_target(model, dataset)
    if model.needs_labels and dataset.labels is None:
        raise ValueError(
            f"{name} needs labels. Name their column with --label, or use "
            f"{model.unsupervised_twin.lower()}, which needs none."
        )
    if dataset.precomputed and not hasattr(model, "metric"):
        raise ValueError(f"the file holds distances, but {name} needs features. Try mds or tsne.")
