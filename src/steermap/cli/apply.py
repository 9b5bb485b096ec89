"""`steermap apply`: place new rows on a saved map."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from steermap.cli.console import show
from steermap.cli.flags import NEW_ROW_FLAGS, Input, Model, with_input_flags
from steermap.runtime.notices import recorded_warnings

_PARQUET = (".parquet", ".pq")


@with_input_flags(*NEW_ROW_FLAGS)
def apply(
    model: Model,
    input: Input,
    *,
    reading: dict[str, Any],
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="A .csv or .parquet file, or a folder, by default this one. A folder gets "
            "placed.csv, or placed.parquet if INPUT is Parquet.",
            show_default=False,
        ),
    ] = Path(),
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Place the rows on this Dask cluster.")
    ] = None,
    report: Annotated[
        bool,
        Option(
            "--report",
            help="Also write a picture and a page of the new rows over the old map, shaded by "
            "novelty. They are named like the output, with .png and .html.",
        ),
    ] = False,
) -> None:
    """Place new rows on a saved map. Run a stopped job again to resume it."""
    from steermap.analysis import applying
    from steermap.analysis.output import model_path
    from steermap.cli.mapping import as_source
    from steermap.cli.placed_views import describe_placed
    from steermap.runtime.wording import counted
    from steermap.tables.formats.signatures import file_format
    from steermap.tables.sample_names import input_paths

    if "keep" in reading and not report:
        raise ValueError("--keep adds columns to the page. Give --report too.")
    model, source = model_path(model), as_source(input)
    if output.is_dir() or not output.suffix:
        is_parquet = all(
            file_format(path) == "parquet" if path.is_dir() else path.suffix.lower() in _PARQUET
            for path in input_paths(input)
        )
        output = output / ("placed.parquet" if is_parquet else "placed.csv")
    with recorded_warnings() as warnings:
        n_rows = applying.apply(model, source, output, scheduler=scheduler, verbose=True, **reading)
    show(f"Placed {counted(n_rows, 'row')} in {output}")
    describe_placed(model, source, reading, output, n_rows, report, warnings)
