"""What each command takes. The work is imported only once a command runs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from steermap.cli.flags import (
    DEFAULT_FOLDER,
    Figure,
    Folder,
    Highlight,
    Images,
    Input,
    Neighbors,
    Seed,
    Settings,
    parse_settings,
    with_input_flags,
)
from steermap.cli.starting import compiling_ahead, importing
from steermap.methods.registry import METHODS
from steermap.runtime.files import user_path

_METHOD_NAMES = ", ".join(METHODS)


def demo(*, output: Folder = Path("steermap-demo")) -> None:
    """Map scikit-learn's handwritten digits."""
    with compiling_ahead(None):
        with importing():
            from steermap.cli.mapping import map_digits

        map_digits(user_path(output))


@with_input_flags()
def map_table(
    input: Input,
    *,
    reading: dict[str, Any],
    output: Folder = DEFAULT_FOLDER,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"By default steermap. One of: {_METHOD_NAMES}.",
        ),
    ] = None,
    settings: Settings = None,
    seed: Seed = 0,
    k: Neighbors = 30,
    shuffle_test: Annotated[
        bool | None,
        Option(
            "--shuffle-test/--no-shuffle-test",
            help="Fit again on shuffled labels, and with one class split at random (the twin "
            "test), to see whether the method invents classes. On by default for a map of up to "
            "20,000 rows that --label steers.",
            show_default=False,
        ),
    ] = None,
    unsteered: Annotated[
        bool | None,
        Option(
            "--unsteered/--no-unsteered",
            help="Fit again without labels, so that the report can show what they did. On by "
            "default for a steered map of up to 20,000 rows.",
            show_default=False,
        ),
    ] = None,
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
    images: Images = None,
) -> None:
    """Map a table, score the map and write a report."""
    if scheduler is not None and fit_sample is None:
        raise ValueError("--scheduler places rows on a map of a sample. Give --fit-sample N too.")
    with compiling_ahead(method):
        with importing():
            from steermap.cli.display import Display
            from steermap.cli.mapping import Plan, map_file

        plan = Plan(method, parse_settings(settings), seed, k, shuffle_test, unsteered)
        display = Display(figure or [], highlight or [], images)
        if fit_sample is None:
            map_file(input, reading, plan, output, display)
        else:
            from steermap.cli.mapping_sample import map_sample

            map_sample(input, reading, plan, output, display, fit_sample, scheduler)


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
    figure: Figure = None,
    highlight: Highlight = None,
    images: Images = None,
) -> None:
    """Score a map from any tool against its table, and write a report."""
    with importing():
        from steermap.cli.assessing import assess_file
        from steermap.cli.display import Display

    display = Display(figure or [], highlight or [], images)
    assess_file(
        input, reading, map_path, map_columns or [], output, display, metric=metric, k=k, seed=seed
    )


@with_input_flags()
def compare(
    input: Input,
    *,
    reading: dict[str, Any],
    output: Folder = DEFAULT_FOLDER,
    methods: Annotated[
        str | None, Option(metavar="A,B,C", help=f"Any of: {_METHOD_NAMES}.")
    ] = None,
    settings: Settings = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many seeds to run.")] = 1,
    seed: Seed = 0,
    k: Neighbors = 30,
) -> None:
    """Map a table with several methods, and score them side by side."""
    with importing():
        from steermap.cli.comparing import compare_file

    names = [name.strip() for name in (methods or "").split(",") if name.strip()]
    parameters = parse_settings(settings)
    compare_file(input, reading, names, parameters, output, seeds=range(seed, seed + seeds), k=k)
