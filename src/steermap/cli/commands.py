"""What each command takes. The work is imported only once a command runs."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from steermap.cli.flags import (
    DEFAULT_FOLDER,
    NEW_ROW_FLAGS,
    ClusterCount,
    Figure,
    Folder,
    Highlight,
    Hold,
    Images,
    Input,
    Model,
    ModelRows,
    Neighbors,
    Palette,
    Seed,
    Settings,
    ShuffleTest,
    Size,
    Title,
    Uncorrected,
    Unsteered,
    parse_settings,
    with_input_flags,
)
from steermap.cli.starting import compiling_ahead
from steermap.methods.registry import METHODS
from steermap.runtime.files import user_path

_METHOD_NAMES = ", ".join(METHODS)


def demo(*, output: Folder = Path("steermap-demo")) -> None:
    """Map scikit-learn's handwritten digits."""
    with compiling_ahead(None):
        from steermap.cli.mapping import map_digits

        map_digits(user_path(output))


@with_input_flags()
def map_table(
    input: Input,
    *,
    reading: dict[str, Any],
    output: Folder = DEFAULT_FOLDER,
    method: Annotated[str, Option(metavar="NAME", help=f"One of: {_METHOD_NAMES}.")] = "steermap",
    settings: Settings = None,
    seed: Seed = 0,
    k: Neighbors = 30,
    clusters: ClusterCount = None,
    shuffle_test: ShuffleTest = None,
    unsteered: Unsteered = None,
    uncorrected: Uncorrected = None,
    like: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Stay near an earlier map: a folder of results, or a file of coordinates. Rows "
            "are matched by id.",
        ),
    ] = None,
    hold: Hold = 0.5,
    model_rows: ModelRows = None,
    fit_sample: Annotated[
        int | None,
        Option(min=4, metavar="N", help="Fit on N random rows, then place every row in batches."),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="With --fit-sample, place the rows on this Dask cluster."),
    ] = None,
    figure: Figure = None,
    highlight: Highlight = None,
    title: Title = None,
    palette: Palette = None,
    size: Size = None,
    images: Images = None,
) -> None:
    """Map a table, score the map and write a report.

    \b
    Examples:
      steermap map beans.xlsx --label variety --figure pdf
      steermap map questions.csv --label intent
      steermap map fcs_files --samples samples.csv --batch day --condition treatment
    """
    if scheduler is not None and fit_sample is None:
        raise ValueError("--scheduler places rows on a map of a sample. Give --fit-sample N too.")
    with compiling_ahead(method):
        from steermap.api.figure_files import FigureOptions
        from steermap.cli.mapping import Output, map_file

        map_file(
            input,
            reading,
            method,
            parse_settings(settings),
            Output(output, FigureOptions.of(figure, highlight, size), model_rows),
            fit_sample,
            scheduler,
            random_state=seed,
            k=k,
            clusters=clusters,
            shuffle_test=shuffle_test,
            unsteered=unsteered,
            uncorrected=uncorrected,
            like=like,
            hold=hold,
            images=images,
            title=title,
            palette=palette,
        )


@with_input_flags(*NEW_ROW_FLAGS, "label", "labels", "unlabelled", "target", "text")
def update(
    model: Model,
    input: Input,
    *,
    reading: dict[str, Any],
    output: Folder = Path("steermap-updated"),
    hold: Hold = 0.5,
    seed: Annotated[int, Option(min=0, metavar="N", help="The random seed of the scores.")] = 0,
    k: Neighbors = 30,
    clusters: ClusterCount = None,
    shuffle_test: ShuffleTest = None,
    unsteered: Unsteered = None,
    uncorrected: Uncorrected = None,
    model_rows: ModelRows = None,
    figure: Figure = None,
    highlight: Highlight = None,
    title: Title = None,
    palette: Palette = None,
    size: Size = None,
) -> None:
    """Add rows to a saved map, and keep the old rows nearly where they are."""
    from steermap.analysis.output import model_path
    from steermap.api import update
    from steermap.api.figure_files import FigureOptions
    from steermap.cli.mapping import Output, as_source, files_read

    model = model_path(model)
    options: dict[str, Any] = {"hold": hold, "shuffle_test": shuffle_test, "unsteered": unsteered}
    options |= {"k": k, "clusters": clusters, "random_state": seed, "uncorrected": uncorrected}
    options |= {"title": title, "palette": palette}
    make = partial(update.update, model, as_source(input), reading, **options)
    inputs = [model, *files_read(input, reading)]
    Output(output, FigureOptions.of(figure, highlight, size), model_rows).write(make, inputs)


@with_input_flags()
def assess(
    input: Input,
    *,
    reading: dict[str, Any],
    map_path: Annotated[
        Path,
        Option("--map", metavar="FILE", help="steermap's map.csv, or any tool's coordinates."),
    ],
    map_columns: Annotated[
        list[str] | None,
        Option(metavar="COLS", help="The coordinates in that file; for h5ad, a key of obsm."),
    ] = None,
    output: Folder = DEFAULT_FOLDER,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="The distance in the data. By default euclidean."),
    ] = None,
    seed: Seed = 0,
    k: Neighbors = 30,
    clusters: ClusterCount = None,
    figure: Figure = None,
    highlight: Highlight = None,
    title: Title = None,
    palette: Palette = None,
    size: Size = None,
    images: Images = None,
) -> None:
    """Score a map from any tool against its table, and write a report."""
    from steermap.api.analyze import analyze
    from steermap.api.figure_files import FigureOptions
    from steermap.cli.mapping import Output, as_source, files_read
    from steermap.tables.reading import with_metric

    options: dict[str, Any] = {"metric": metric, "k": k, "random_state": seed, "images": images}
    options |= {"clusters": clusters, "title": title, "palette": palette}
    options |= with_metric(reading, metric)
    make = partial(
        analyze, as_source(input), embedding=map_path, map_columns=map_columns, **options
    )
    inputs = [*files_read(input, reading), map_path]
    Output(output, FigureOptions.of(figure, highlight, size)).write(make, inputs, "rows.csv")


@with_input_flags()
def compare(
    input: Input,
    *,
    reading: dict[str, Any],
    output: Folder = DEFAULT_FOLDER,
    methods: Annotated[
        str | None, Option(metavar="A,B,C", help=f"Any of: {_METHOD_NAMES}.")
    ] = None,
    spaces: Annotated[
        str | None,
        Option(
            metavar="COL,COL",
            help="Compare two embeddings of the rows: columns of vectors, or keys of obsm.",
        ),
    ] = None,
    settings: Settings = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many seeds to run.")] = 1,
    seed: Seed = 0,
    k: Neighbors = 30,
) -> None:
    """Map a table with several methods, and score them side by side."""
    from steermap.cli.comparing import compare_file

    names = [name.strip() for name in (methods or "").split(",") if name.strip()]
    parameters = parse_settings(settings)
    runs = range(seed, seed + seeds)
    compare_file(input, reading, names, parameters, output, spaces=spaces, seeds=runs, k=k)
