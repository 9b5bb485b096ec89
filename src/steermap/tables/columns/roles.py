"""Choose the features and the id, and record why the other columns are left out."""

from dataclasses import dataclass, field

import polars as pl

from steermap.preprocessing.channels import is_marker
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

    @property
    def id(self) -> str | None:
        return self.assigned.get("id")


def assign_roles(table: Table, options: ReadOptions, given: dict[str, str]) -> Roles:
    """`given` holds the columns to which the user gave a role."""
    frame, names = table.frame, table.frame.columns
    excluded = set(select_columns(options.exclude, names, "exclude"))
    chosen = select_columns(options.columns, names, "columns")
    named = select_columns(options.categorical, names, "categorical")
    categorical = [name for name in named if name not in excluded]
    check_categorical(categorical, frame, given)
    free = [column for column in frame if column.name not in (*given.values(), *categorical)]
    types = {column.name: infer_type(column, first=column.name == names[0]) for column in free}
    if "id" not in given and _has_row_names(table) and names[0] in types:
        types[names[0]] = ColumnType(Kind.IDS)
        if not is_discrete(frame.to_series(0)) and not chosen:
            warn(
                "the first column has no name, and is used as the id although it holds fractions. "
                "If it is a feature, give it a name in the header."
            )
    marked = set() if chosen else marked_columns(table, options, names)
    unwanted = excluded | marked
    candidates = {name: found for name, found in types.items() if name not in unwanted}
    if chosen:
        features = [name for name in chosen if name in candidates]
        _require_numeric(features, candidates)
    elif features := _likely_features(candidates):
        _warn_about_features(features, candidates, "label" in given)
    if not features and not categorical:
        raise ValueError(_no_features_message(types))
    taken = set(features)
    unused = {name: found for name, found in types.items() if name not in taken}
    assigned = with_likely_id(given, frame, unused)
    left_out = {
        name: f"by {argument('exclude')}"
        if name in excluded
        else _reason(frame[name], found, bool(chosen))
        for name, found in unused.items()
        if name != assigned.get("id")
    }
    left_out |= {name: marked_reason(table, options) for name in left_out if name in marked}
    widths = {name: types[name].width for name in features if types[name].kind is Kind.VECTORS}
    return Roles(features, widths, assigned, left_out, categorical)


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
        return {*table.metadata, *(name for name in names if not is_marker(name))}
    return set(table.metadata)


def marked_reason(table: Table, options: ReadOptions) -> str:
    if table.instrument or options.recipe == "cytometry":
        return f"not markers, which {argument('columns')} can add"
    return "as the file marks it"


def with_likely_id(
    given: dict[str, str], frame: pl.DataFrame, types: dict[str, ColumnType]
) -> dict[str, str]:
    """Unless an id is given, add the first column of ids, or else of text, that has no repeats."""
    if "id" in given:
        return given
    for kind in Kind.IDS, Kind.TEXT:
        for name, found in types.items():
            if found == ColumnType(kind) and is_distinct(frame[name]):
                return given | {"id": name}
    first = frame.columns[0] if frame.width else ""
    return given | {"id": first} if types.get(first) == ColumnType(Kind.IDS) else given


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
        if types[name].kind in (Kind.TEXT, Kind.EMPTY, Kind.OTHER) and not types[name].warning:
            raise ValueError(
                f"{argument('columns')}: {name!r} is {types[name].kind.value}, and only numbers "
                f"can be listed there. Remove it, or name it in {argument('categorical')}."
            )


def _warn_about_features(
    features: list[str], types: dict[str, ColumnType], has_label: bool
) -> None:
    for warning in filter(None, (found.warning for found in types.values())):
        warn(warning)
    for name in [] if has_label else features:
        if " ".join(name_words(name)) in _LABEL_NAMES:
            warn(
                f"column {name!r} is used as a feature. If it is the class, pass "
                f"{argument('label', name)}; if it is a number to explain, "
                f"{argument('target', name)}."
            )


def _reason(column: pl.Series, found: ColumnType, chosen: bool) -> str:
    kind = found.kind
    if found == ColumnType(Kind.TEXT) and column.n_unique() <= len(column) / 2:
        return f"text, which {argument('categorical')} can add"
    if kind not in (Kind.NUMBERS, Kind.VECTORS):
        return kind.value
    columns = argument("columns")
    return f"not in {columns}" if chosen else f"{kind.value}, which {columns} can add"


def _no_features_message(types: dict[str, ColumnType]) -> str:
    columns = [f"{name[:40]!r} ({found.kind.value})" for name, found in types.items()]
    warning = next((f" Note that {found.warning}" for found in types.values() if found.warning), "")
    return (
        "no column of numbers is left to map. Besides the label and the id, the table has: "
        f"{listed(columns) or 'nothing'}. If it was split wrongly, give {argument('sep')}, "
        f"{argument('decimal')} or {argument('header')}; to use ids or dates as numbers, name "
        f"them in {argument('columns')}; to use text, in {argument('categorical')}.{warning}"
    )
