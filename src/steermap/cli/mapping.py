"""`steermap map`, `steermap update` and `steermap demo`."""

from functools import partial
from pathlib import Path
from typing import Any

from steermap.analysis.output import MODEL_FILE, model_path, results_folder
from steermap.analysis.pipeline.grown_table import grown_dataset
from steermap.analysis.pipeline.mapping import make_map, update_map
from steermap.analysis.pipeline.plan import MapPlan, check_can_grow
from steermap.analysis.pipeline.reading import (
    input_files,
    load_dataset,
    log_and_check,
    read_options,
)
from steermap.analysis.pipeline.results import SCORE_FILES
from steermap.cli.cell_names import naming_cells
from steermap.cli.console import log
from steermap.cli.display import Display
from steermap.cli.reporting import run_and_draw
from steermap.cli.settings import refuse_target_setting
from steermap.cli.summary import show_map_summary
from steermap.model_file.saving import open_model
from steermap.runtime.wording import counted
from steermap.tables.building import prepare
from steermap.tables.digits import digits_table
from steermap.tables.options import ReadOptions

MAP_FILES = ("map.csv", "sample.csv", MODEL_FILE, *SCORE_FILES)


class Plan(MapPlan):
    """A plan whose parameters come from --set."""

    def __post_init__(self) -> None:
        refuse_target_setting(self.parameters)
        super().__post_init__()


def map_digits(output: Path) -> None:
    display = Display()
    with results_folder(output, [*MAP_FILES, *display.files], []) as draft:
        dataset = log_and_check(prepare(digits_table(), ReadOptions(label="digit")), log)
        run = partial(make_map, dataset, "handwritten digits", Plan(), draft / "map.csv")
        result = run_and_draw(run, dataset, Path(), draft, display)
    show_map_summary(result, output)


def map_file(
    path: Path, reading: dict[str, Any], plan: Plan, output: Path, display: Display
) -> None:
    options = read_options(reading, plan.parameters.get("metric"))
    with results_folder(output, [*MAP_FILES, *display.files], input_files(path, options)) as draft:
        dataset = naming_cells(load_dataset(path, options, log))
        run = partial(make_map, dataset, path.name, plan, draft / "map.csv")
        result = run_and_draw(run, dataset, path.parent, draft, display)
    show_map_summary(result, output)


def update_file(
    model: Path, path: Path, reading: dict[str, Any], plan: Plan, output: Path, display: Display
) -> None:
    model = model_path(model)
    saved = open_model(model)
    check_can_grow(saved.model, "update")
    inputs = [model, *input_files(path, ReadOptions(**reading))]
    with results_folder(output, [*MAP_FILES, *display.files], inputs) as draft:
        dataset = naming_cells(
            log_and_check(grown_dataset(saved, model.parent, path, reading), log)
        )
        estimator: Any = saved.model.set_params(verbose=True)
        vars(estimator).pop("feature_names_in_", None)  # The preparation has matched them.
        source = f"{counted(len(estimator.embedding_), 'row')} and {path.name}"
        run = partial(update_map, estimator, dataset, source, plan, draft / "map.csv")
        result = run_and_draw(run, dataset, path.parent, draft, display)
    show_map_summary(result, output)
