"""`steermap map` and `steermap demo`."""

from pathlib import Path
from typing import Any

from steermap.cli.cell_names import naming_cells
from steermap.cli.console import log
from steermap.cli.reporting import PICTURE_FILES, command_hooks, write_map_report
from steermap.cli.settings import refuse_target_setting
from steermap.cli.summary import show_map_summary
from steermap.tables.dataset import prepare
from steermap.tables.digits import digits_table
from steermap.tables.options import ReadOptions
from steermap.workflows.output import results_folder
from steermap.workflows.pipeline.mapping import MODEL_FILE, make_map
from steermap.workflows.pipeline.plan import MapPlan
from steermap.workflows.pipeline.reading import (
    input_files,
    load_dataset,
    log_and_check,
    read_options,
)
from steermap.workflows.pipeline.results import SCORE_FILES

MAP_FILES = ("map.csv", "sample.csv", MODEL_FILE, *SCORE_FILES, *PICTURE_FILES)


class Plan(MapPlan):
    """A plan whose parameters come from --set."""

    def __post_init__(self) -> None:
        refuse_target_setting(self.parameters)
        super().__post_init__()


def map_digits(output: Path) -> None:
    with results_folder(output, MAP_FILES, []) as draft:
        dataset = log_and_check(prepare(digits_table(), ReadOptions(label="digit")), log)
        hooks = command_hooks(draft)
        result = make_map(dataset, "handwritten digits", Plan(), draft / "map.csv", hooks)
        write_map_report(result, draft)
    show_map_summary(result, output)


def map_file(path: Path, reading: dict[str, Any], plan: Plan, output: Path) -> None:
    options = read_options(reading, plan.parameters.get("metric"))
    with results_folder(output, MAP_FILES, input_files(path, options)) as draft:
        dataset = naming_cells(load_dataset(path, options, log))
        result = make_map(dataset, path.name, plan, draft / "map.csv", command_hooks(draft))
        write_map_report(result, draft)
    show_map_summary(result, output)
