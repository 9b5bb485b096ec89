"""The work of `steermap demo`, `map`, `update` and `assess`: read, analyze, write and print."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steermap.analysis.applying import apply
from steermap.analysis.output import MODEL_FILE, results_folder
from steermap.api.analyze import analyze
from steermap.api.figure_files import FigureOptions
from steermap.api.result import Analysis, result_files
from steermap.cli.console import log, show
from steermap.cli.settings import refuse_target_setting
from steermap.methods.registry import make_method
from steermap.model_file.shrinking import check_can_shrink
from steermap.plots.groups import find_names
from steermap.plots.wording import class_names
from steermap.runtime.wording import counted
from steermap.tables.digits import digits_table
from steermap.tables.reading import read, read_sample, with_metric
from steermap.tables.sample_names import input_paths
from steermap.validation.labels import Labels

# The options that a model file does not store, because a new file may need other values.
_FILE_OPTIONS = (
    *("id", "header", "sep", "decimal", "encoding", "sheet", "transpose", "samples", "embedder"),
)


@dataclass(frozen=True)
class Output:
    """Where the results go, and the arguments of `Analysis.write`."""

    folder: Path
    figures: FigureOptions = field(default_factory=FigureOptions)
    model_rows: int | None = None

    def write(
        self,
        make: Callable[[], Analysis],
        inputs: list[Any],
        rows_file: str = "map.csv",
        then: Callable[[Path], None] = lambda folder: None,
    ) -> None:
        """Unlike `Analysis.write`, this finds fault with the folder before the work starts."""
        names = result_files(rows_file != "rows.csv")
        with results_folder(self.folder, names, map(Path, filter(None, inputs))) as unfinished:
            result = make()
            log("Writing the report.")
            result._write_files(unfinished / rows_file, self.figures, self.model_rows)
            then(unfinished)
        show(result)
        show_location(self.folder)


def as_source(inputs: list[Path]) -> Any:
    """Return the one file that the arguments stand for, or else the list of them."""
    paths = input_paths(inputs)
    return paths[0] if len(paths) == 1 else paths


def files_read(inputs: list[Path], reading: dict[str, Any]) -> list[Path]:
    """Return the files that no result may overwrite."""
    others = filter(None, [reading.get("samples"), *reading.get("labels", [])])
    return [*input_paths(inputs), *map(Path, others)]


def show_location(folder: Path) -> None:
    show(f"The results are in {folder}. Open {folder / 'report.html'} in a browser.")


def map_digits(folder: Path) -> None:
    def make() -> Analysis:
        data = replace(read(digits_table().frame, label="digit"), name="handwritten digits")
        return analyze(data, method=make_method("steermap", verbose=True))

    Output(folder).write(make, [])


def map_file(
    inputs: list[Path],
    reading: dict[str, Any],
    method: str,
    parameters: dict[str, Any],
    output: Output,
    fit_sample: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    refuse_target_setting(parameters)
    path, read_files = as_source(inputs), files_read(inputs, reading)
    seed = options["random_state"]
    model = make_method(method, **{"random_state": seed, "verbose": True} | parameters)
    reading = with_metric(reading, parameters.get("metric"))

    def make() -> Analysis:
        if fit_sample is None:
            data = read(path, **reading)
        else:
            data = read_sample(path, fit_sample, seed, **reading)
            data = replace(data, name=f"a sample of {data.name}")
        if isinstance(data.shown, Labels):  # A mistake shows before the fit.
            find_names(output.figures.highlight or [], class_names(data.shown))
        if output.model_rows:
            check_can_shrink(model, has_features=not data.precomputed)
        return analyze(data, method=model, **options)

    def place_all_rows(unfinished: Path) -> None:
        log("Placing every row.")
        placed = output.folder / ".placed.csv"  # There a stopped job finds its parts again.
        own = {name: reading[name] for name in _FILE_OPTIONS if name in reading}
        n = apply(unfinished / MODEL_FILE, path, placed, scheduler=scheduler, verbose=True, **own)
        placed.replace(unfinished / "map.csv")
        show(f"Placed {counted(n, 'row')} in map.csv.")

    if fit_sample is None:
        return output.write(make, read_files)
    if reading.get("labels") or reading.get("precomputed"):
        raise ValueError("--fit-sample needs features and labels in one table, without --labels")
    if any(
        output.folder.resolve().is_relative_to(file.resolve())
        for file in read_files
        if file.is_dir()
    ):
        raise ValueError(f"-o {output.folder} lies inside the input folder. Choose one outside it.")
    output.write(make, read_files, "sample.csv", place_all_rows)
