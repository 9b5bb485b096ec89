"""The work of `steermap assess`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from steermap.cli.console import say
from steermap.cli.findings import (
    SHARED_FILES,
    drawing_map,
    examine,
    row_table,
    summarise,
    write_findings,
)
from steermap.cli.inputs import announced, input_files, metric_of, read_options
from steermap.tables.coordinates import read_map
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import read_dataset
from steermap.workflows.output import results_folder
from steermap.workflows.sharing import shared_graph

# Not map.csv, which is often the very file under assessment.
_ROWS = "rows.csv"


def assess_file(
    path: Path,
    reading: dict[str, Any],
    map_path: Path,
    map_columns: list[str],
    output: Path,
    *,
    metric: str | None,
    k: int,
    seed: int,
) -> None:
    options = read_options(reading, metric)
    inputs = [*input_files(path, options), map_path]
    title = f"{map_path.name}, a map of {path.name}"
    with results_folder(output, (_ROWS, *SHARED_FILES), inputs) as draft:
        dataset = announced(read_dataset(path, options))
        positions, origin = read_map(map_path, dataset, map_columns)
        say(origin)
        dataset = replace(dataset, account=[*dataset.account, origin])
        metric = metric_of(dataset, metric)
        graph = shared_graph(dataset.matrix, dataset.scored_labels, metric, k)
        with drawing_map(dataset, positions, draft, title):
            findings = examine(dataset, positions, metric, graph, k, seed)
        write_csv(row_table(findings), draft / _ROWS)
        write_findings(findings, draft, title, {"map": map_path.name, "metric": metric})
    summarise(findings, title, output)
