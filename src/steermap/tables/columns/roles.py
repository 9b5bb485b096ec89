"""Choose the features and the id, and record why the other columns are left out."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from steermap.preprocessing.channels import usual_features
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import listed
from steermap.tables.columns.kinds import (
    ColumnType,
    Kind,
    infer_type,
    is_discrete,
    is_distinct,
    name_words,
)
from steermap.tables.columns.privacy import holds_addresses, holds_codes
from steermap.tables.columns.texts import likely_column, named_column
from steermap.tables.columns.vendors import bookkeeping_columns
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, positional_name, select_columns

_LABEL_NAMES = {"label", "labels", "class", "target", "cluster", "category", "group"}


@dataclass(frozen=True)
class Roles:
    features: list[str]
    vector_widths: dict[str, int]
    # The column for each of `ROLES`, where the table has one.
    assigned: dict[str, str]
    # The reason for each column that is not a feature and has no other role.
    left_out: dict[str, str]
    # Features that hold categories. They are not in `features`, nor in the numeric matrix.
    categorical: list[str] = field(default_factory=list)
    # The columns that are in no output.
    withheld: list[str] = field(default_factory=list)
    # The columns for each of `STUDY_ROLES`, where the table has any.
    study: dict[str, list[str]] = field(default_factory=dict)
    # The column whose vectors are the features.
    embedded: str | None = None

    @property
    def id(self) -> str | None:
        return self.assigned.get("id")


def assign_roles(
    table: Table,
    options: ReadOptions,
    given: dict[str, str],
    withheld: dict[str, str],
    of_study: Collection[str] = (),
) -> Roles:
    """`given` and `of_study` hold columns that have a role, and `withheld` may not get one."""
    frame, names = table.frame, table.frame.columns
    chosen = select_columns(options.columns, names, "columns")
    named = select_columns(options.categorical, names, "categorical")
    categorical = [name for name in named if name not in withheld]
    check_categorical(categorical, frame, given)
    embedded = named_column(frame, options, withheld)
    settled = {*given.values(), *of_study, *categorical, *withheld, embedded}
    free = [column for column in frame if column.name not in settled]
    types = {column.name: infer_type(column, first=column.name == names[0]) for column in free}
    if "id" not in given and _has_row_names(table) and names[0] in types:
        types[names[0]] = ColumnType(Kind.IDS)
        if not is_discrete(frame.to_series(0)) and not chosen:
            raise ValueError(
                "the first column has no name, as row names do, but it holds fractions. If it "
                f"names the rows, pass {argument('id', '0')}. If it is a feature, give it a name "
                f"in the header, or pass {argument('columns', '*')}."
            )
    marked = set() if chosen else marked_columns(table, options, names)
    candidates = {name: found for name, found in types.items() if name not in marked}
    if embedded:
        features = []
    elif chosen:
        features = [name for name in chosen if name in candidates]
        _require_numeric(features, candidates)
    else:
        kept = select_columns(options.keep, names, "keep", required=False)
        others = {n: found for n, found in candidates.items() if n not in kept and not _is_class(n)}
        features = _likely_features(others) or _likely_features(candidates)
        if embedded := likely_column(frame, candidates, features, given.get("text"), options):
            features = []
        else:
            _report_spoilt_numbers(others)
    if not (features or categorical or embedded):
        raise ValueError(_no_features_message(types))
    taken = {*features, embedded}
    unused = {name: found for name, found in types.items() if name not in taken}
    assigned = with_likely_id(given, frame, unused)
    left_out = {
        name: _reason(frame[name], found, bool(chosen), bool(embedded))
        for name, found in unused.items()
        if name != assigned.get("id")
    }
    left_out |= {name: marked_reason(table, options) for name in left_out if name in marked}
    widths = {name: types[name].width for name in features if types[name].kind is Kind.VECTORS}
    left_out |= withheld
    return Roles(features, widths, assigned, left_out, categorical, [*withheld], embedded=embedded)


def check_categorical(names: list[str], frame: pl.DataFrame, given: dict[str, str]) -> None:
    """A feature may also colour the map, but as the label it would give the answer away."""
    for role, name in given.items():
        if name in names and role != "color":
            raise ValueError(
                f"{argument('categorical')} and {argument(role)} both name {name!r}, but the "
                f"{role} cannot be a feature. Remove it from one of them."
            )
    for name in names:
        if frame[name].dtype.is_nested():
            raise ValueError(
                f"{argument('categorical')}: {name!r} holds lists, not categories. Remove it."
            )


def marked_columns(table: Table, options: ReadOptions, names: list[str]) -> set[str]:
    """Return the columns that are features only if the user names them."""
    if options.recipe == "cytometry" and not table.instrument:
        usual = zip(names, usual_features(names, names), strict=True)
        return {*table.metadata, *(name for name, use in usual if not use)}
    return {*table.metadata, *bookkeeping_columns(names)}


def marked_reason(table: Table, options: ReadOptions) -> str:
    if table.instrument or options.recipe == "cytometry":
        return f"not markers, which {argument('columns')} can add"
    return f"not measurements in this kind of file, which {argument('columns')} can add"


def with_likely_id(
    given: dict[str, str], frame: pl.DataFrame, types: dict[str, ColumnType]
) -> dict[str, str]:
    """Unless an id is given, add the first column of ids, or else of codes, without repeats."""
    if "id" in given:
        return given
    first = frame.columns[0] if frame.width else ""
    ids = [name for name, found in types.items() if found == ColumnType(Kind.IDS)]
    ids = [name for name in ids if not holds_addresses(frame[name])]
    texts = [name for name, found in types.items() if found == ColumnType(Kind.TEXT)]
    codes = [name for name in texts if holds_codes(frame[name], first=name == first)]
    for name in *ids, *codes:
        if is_distinct(frame[name]):
            return given | {"id": name}
    return given | {"id": first} if first in ids else given


def _has_row_names(table: Table) -> bool:
    """R and pandas write row names under an empty header cell."""
    first = table.frame.to_series(0)
    unnamed = table.named and first.name in (positional_name(0), "Unnamed: 0", "...1")
    if not unnamed or first.null_count() == len(first):
        return False
    own_names = table.frame.columns[1:2] != [positional_name(1)]  # Polars' names for an array.
    return own_names and not (first.dtype == pl.String and first.str.strip_chars().eq("").all())


def _likely_features(types: dict[str, ColumnType]) -> list[str]:
    """A column of embeddings is used alone, as a few numbers beside it are metadata."""
    numbers = [name for name, found in types.items() if found.kind is Kind.NUMBERS]
    vectors = [n for n, t in types.items() if t.kind is Kind.VECTORS and t.width >= len(numbers)]
    if len(vectors) > 1:
        raise ValueError(
            f"several columns hold vectors: {listed(vectors)}. Choose with {argument('columns')}."
        )
    return vectors or numbers


def _require_numeric(features: list[str], types: dict[str, ColumnType]) -> None:
    for name in features:
        if (
            types[name].kind in (Kind.TEXT, Kind.LISTS, Kind.EMPTY, Kind.OTHER)
            and not types[name].warning
        ):
            raise ValueError(
                f"{argument('columns')}: {name!r} is {types[name].kind.value}, and only numbers "
                f"can be listed there. Remove it, or name it in {argument('categorical')}."
            )


def _report_spoilt_numbers(types: dict[str, ColumnType]) -> None:
    for name, found in types.items():
        if found.has_unit:
            raise ValueError(
                f"column {name!r} has a unit beside its numbers. To make it a feature, leave only "
                f"numbers in it. To map without it, pass {argument('exclude', name)}."
            )
        if found.warning:
            warn(found.warning)


def _is_class(name: str) -> bool:
    """As a feature, a column of class numbers would draw its own classes into the map."""
    return " ".join(name_words(name)) in _LABEL_NAMES


def _reason(column: pl.Series, found: ColumnType, chosen: bool, beside_texts: bool) -> str:
    kind = found.kind
    if beside_texts and kind is Kind.NUMBERS:
        return f"numbers, which {argument('columns')} maps in place of the texts"
    if found == ColumnType(Kind.TEXT) and column.n_unique() <= len(column) / 2:
        return f"text, which {argument('categorical')} can add"
    if kind not in (Kind.NUMBERS, Kind.VECTORS):
        return kind.value
    columns = argument("columns")
    if _is_class(column.name) and not chosen:
        return f"named like a result, for {argument('label')}, {argument('target')} or {columns}"
    return f"not in {columns}" if chosen else f"{kind.value}, which {columns} can add"


def _no_features_message(types: dict[str, ColumnType]) -> str:
    columns = [f"{name[:40]!r} ({found.kind.value})" for name, found in types.items()]
    warning = next((f" Note that {found.warning}" for found in types.values() if found.warning), "")
    return (
        "no column of numbers is left to map. Besides the label and the id, the table has: "
        f"{listed(columns) or 'nothing'}. If it was split wrongly, give {argument('sep')}, "
        f"{argument('decimal')} or {argument('header')}; to use ids or dates as numbers, name "
        f"them in {argument('columns')}; to use categories, in {argument('categorical')}; to "
        f"map texts, in {argument('embed')}.{warning}"
    )
