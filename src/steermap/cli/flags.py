"""The flags that several commands share. Nothing heavy is imported here: --help must be quick."""

import ast
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from steermap.runtime.files import user_path

DEFAULT_FOLDER = Path("steermap-out")

Input = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        help="Text such as CSV; Parquet, Excel, npy, h5ad, 10x, FCS or more. Several files, a "
        "pattern or a folder of samples are stacked.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A folder of results, or a model file.")]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="Where the results go.")]
Neighbors = Annotated[
    int, Option("-k", min=1, metavar="N", help="How many neighbours the quality scores use.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The random seed.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Set a parameter of the method. May be repeated."),
]
ShuffleTest = Annotated[
    bool | None,
    Option(
        "--shuffle-test/--no-shuffle-test",
        help="Fit again on shuffled labels, and with one class split at random (the twin "
        "test), to see whether the method invents classes. On by default for a map that "
        "--label steers, on a sample above 20,000 rows.",
        show_default=False,
    ),
]
Unsteered = Annotated[
    bool | None,
    Option(
        "--unsteered/--no-unsteered",
        help="Fit again without labels, so that the report can show what they did. On by "
        "default for a steered map of up to 20,000 rows.",
        show_default=False,
    ),
]
Uncorrected = Annotated[
    bool | None,
    Option(
        "--uncorrected/--no-uncorrected",
        help="Fit again without the batch correction, so that the report can show what it did. "
        "On by default for a corrected map of up to 20,000 rows.",
        show_default=False,
    ),
]
Hold = Annotated[
    float,
    Option(min=0, max=1, metavar="0..1", help="How firmly old rows are held. At 1 they are fixed."),
]
ClusterCount = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Cut the data into N clusters. By default, as many as it has."),
]
ModelRows = Annotated[
    int | None,
    Option(min=4, metavar="N", help="Keep only N representative rows in the model file."),
]
Figure = Annotated[
    list[str] | None,
    Option(metavar="svg|pdf", help="Write the figures in this format too. May be repeated."),
]
Highlight = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Colour only this class or cluster. May be repeated."),
]
Title = Annotated[
    str | None, Option(metavar="TEXT", help="The title of the figure and of the report.")
]
Palette = Annotated[
    str | None,
    Option(metavar="NAME|COLOURS", help="A Matplotlib colormap, or colours: teal,orange,#333333."),
]
Size = Annotated[
    str | None, Option(metavar="WxH", help="The figure's size in millimetres, or only its width.")
]
Images = Annotated[
    str | None,
    Option(
        metavar="COL|HxW|none",
        help="Thumbnails for the report: a column of image files, or the height and width of rows "
        "that are pixels. Square images, and files beside vectors, are guessed.",
    ),
]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MARKS = {"comma": ",", "point": ".", "dot": "."}
_HEADERS = {"auto": None, "yes": True, "true": True, "no": False, "false": False, "none": False}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


def _text(metavar: str, help: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=help, show_default=False)]


def _names(help: str) -> Any:
    return Annotated[list[str] | None, Option(metavar="COLS", help=help, show_default=False)]


_INPUT_FLAGS = {
    "label": _text(
        "COL", "The classes, which steer the map and are checked. A name or a position."
    ),
    "target": _text("COL", "A column of numbers that steers the map, and is scored."),
    "color": _text("COL", "A column of classes or numbers that only colours and scores the map."),
    "id": _text("COL", "The column that names the rows."),
    "text": _text("COL", "A column of texts, whose words name the clusters."),
    "embed": _text("COL", "Map this column of texts. A table of texts is detected without it."),
    "embedder": _text("NAME|DIR", "The model that embeds them: a Hugging Face name, or a folder."),
    "sample": _text("COL", "The column of each row's sample. By default, each file is one."),
    "batch": _names("Columns of batches, whose differences are removed before the map is made."),
    "condition": _text("COL", "The samples' condition: test which groups hold more rows in one."),
    "block": _text("COL", "What pairs the samples across conditions, such as the patient."),
    "split": _text("COL", "Draw one panel for each value of this column."),
    "samples": _text("FILE", "A table with a row for each sample, whose columns flags can name."),
    "columns": _names("The features, such as a,b,c or 'PC*'. By default, the numeric columns."),
    "exclude": _names("Columns to keep out of the map and of every result."),
    "keep": _names("Columns for the report to hold, besides those of a few categories."),
    "header": _text("yes|no|LINE", "Whether there is a header, or its line, counted from 1."),
    "sep": _text("CHAR", "The separator: a character, tab or space."),
    "decimal": _text(".|,", "The decimal mark."),
    "encoding": _text("NAME", "A text file's encoding, if not Unicode or Windows-1252."),
    "sheet": _text("SHEET", "The sheet of a workbook: a name, or a position from 0."),
    "scale": _text("auto|standard|none", "auto standardises columns whose units differ widely."),
    "missing": _text("median|error", "Fill missing values with the column's median, or stop."),
    "labels": Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="A file with a label or a name for each row, or the report's corrections. May be "
            "repeated, to apply corrections in order.",
        ),
    ],
    "use_rep": _text("NAME", "The matrix to use in an h5ad or npz file, such as X or X_pca."),
    "recipe": _text(
        "auto|counts|cytometry|none",
        "The usual steps for raw counts or cytometry. auto chooses by format and values.",
    ),
    "cofactor": Annotated[
        float | None, Option(metavar="C", help="Transform cytometry data by arcsinh(x / C).")
    ],
    "compensate": _text("auto|yes|no", "Whether to apply an FCS file's spill matrix."),
    "pca": Annotated[
        int | None, Option(min=1, metavar="N", help="Reduce the data to N principal components.")
    ],
    "categorical": _names("Columns of categories, as text or codes, to use as features."),
    "transpose": Annotated[
        bool | None,
        Option("--transpose", help="The file has a row for each feature, such as each gene."),
    ],
    "unlabelled": Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A label that means 'no label'. May be repeated."),
    ],
}

# Those that apply to a file whose features a model has already chosen.
NEW_ROW_FLAGS = (
    *("id", "columns", "exclude", "keep", "header", "sep", "decimal", "encoding"),
    *("sheet", "missing", "use_rep", "transpose", "cofactor", "compensate"),
    *("sample", "batch", "samples", "embed", "embedder"),
)


def with_input_flags(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's parameter `reading` by the input flags; by default all of them.

    `reading` then holds the flags that were given, as fields of ReadOptions.
    """
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _INPUT_FLAGS.items()
        if name in names or not names
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {flag.name: values.pop(flag.name) for flag in flags}
            # A shell leaves the ~ in --output=~/maps, and on Windows in any argument.
            paths = {name: user_path(v) for name, v in values.items() if isinstance(v, Path)}
            command(reading=_as_options(given), **(values | paths))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in [*own, *flags]}
        return run

    return decorate


def _as_options(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    for name, words in ("sep", _SEPARATORS), ("decimal", _MARKS):
        if name in given:
            given[name] = words.get(given[name].lower(), given[name])
    if "labels" in given:
        given["labels"] = [str(user_path(path)) for path in given["labels"]]
    if "samples" in given:
        given["samples"] = str(user_path(given["samples"]))
    if "compensate" in given:
        given["compensate"] = _HEADERS.get(given["compensate"].lower(), given["compensate"])
    if "header" in given:
        given["header"] = _as_header(given["header"].lower())
    return given


def _as_header(typed: str) -> bool | int | None:
    if typed in _HEADERS:
        return _HEADERS[typed]
    if not typed.isdecimal() or int(typed) == 0:
        raise ValueError(f"--header must be yes, no or a line number from 1; got {typed!r}")
    return int(typed)


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a number, true, false, none, a list such as 1,0,1, or text."""
    parameters = {}
    for setting in settings or []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise ValueError(f"--set takes NAME=VALUE, such as perplexity=50; got {setting!r}")
        try:
            parsed = (
                _CONSTANTS[value.lower()]
                if value.lower() in _CONSTANTS
                else ast.literal_eval(value)
            )
        except (ValueError, SyntaxError, TypeError):
            parsed = value
        parameters[name.replace("-", "_")] = parsed
    return parameters
