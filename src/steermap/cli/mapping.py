"""The work of `steermap map` and `steermap demo`."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from steermap.cli.console import say
from steermap.cli.defaults import default_method, used_settings
from steermap.cli.findings import (
    SHARED_FILES,
    Findings,
    drawing_map,
    examine,
    row_table,
    summarise,
    write_findings,
)
from steermap.cli.inputs import (
    announced,
    check_suits,
    input_files,
    metric_of,
    read_options,
    refuse_target_setting,
)
from steermap.cli.refitting import with_tests
from steermap.cli.rehearsal import share_compiling
from steermap.methods.registry import make_method
from steermap.model_file.saving import bundle, save_bundle
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import Dataset, prepare, read_dataset
from steermap.tables.digits import digits_table
from steermap.tables.options import ReadOptions
from steermap.workflows.fitting import as_y, declare_target
from steermap.workflows.output import results_folder
from steermap.workflows.sharing import fit_sharing_graph

MAP_FILES = ("map.csv", "sample.csv", "model.steermap", *SHARED_FILES)


@dataclass(frozen=True)
class Plan:
    """What the flags ask of a map. None leaves the choice to the data."""

    method: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    k: int = 30
    shuffle: bool | None = None

    def __post_init__(self) -> None:
        refuse_target_setting(self.parameters)
        if self.method:  # A mistyped name is reported before a large file is read.
            make_method(self.method, **self.parameters)

    def model_for(self, dataset: Dataset) -> Any:
        method = self.method or default_method(self.parameters, dataset)
        check_suits(make_method(method), dataset)
        distances = {"metric": "precomputed"} if dataset.precomputed else {}
        return make_method(method, **{"random_state": self.seed, **distances, **self.parameters})


def map_digits(output: Path) -> None:
    with results_folder(output, MAP_FILES, []) as draft:
        dataset = announced(prepare(digits_table(), ReadOptions(label="digit")))
        findings, title = fit_and_report(dataset, Plan(), "handwritten digits", draft)
        write_csv(row_table(findings), draft / "map.csv")
    summarise(findings, title, output)


def map_file(path: Path, reading: dict[str, Any], plan: Plan, output: Path) -> None:
    options = read_options(reading, plan.parameters.get("metric"))
    with results_folder(output, MAP_FILES, input_files(path, options)) as draft:
        dataset = announced(read_dataset(path, options))
        findings, title = fit_and_report(dataset, plan, path.name, draft)
        write_csv(row_table(findings), draft / "map.csv")
    summarise(findings, title, output)


def fit_and_report(dataset: Dataset, plan: Plan, source: str, folder: Path) -> tuple[Findings, str]:
    """Fit and score a map, and write everything but map.csv."""
    model = plan.model_for(dataset)
    name, metric = type(model).__name__, metric_of(dataset, plan.parameters.get("metric"))
    say(f"Fitting {name}.")
    y, kind = as_y(dataset.labels, dataset.target)
    declare_target(model, kind)
    model.set_params(verbose=plan.parameters.get("verbose", True))
    labels = dataset.scored_labels
    prepare_fit = partial(share_compiling, model, len(dataset.ids))
    positions, graph = fit_sharing_graph(
        model, dataset.matrix, y, labels, metric, plan.k, before_fit=prepare_fit
    )
    title = f"{name} map of {source}"
    with drawing_map(dataset, positions, folder, title):
        findings = examine(dataset, positions, metric, graph, plan.k, plan.seed)
        findings = with_tests(findings, model, plan.shuffle, plan.seed)
    model.set_params(verbose=False)
    save_bundle(bundle(model, labels, dataset.preparation), folder / "model.steermap")
    write_findings(findings, folder, title, used_settings(model))
    return findings, title
