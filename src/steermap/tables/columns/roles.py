"""Which columns are the features and the id, and why the others are left out."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from steermap.runtime.notices import warn
from steermap.tables.columns.kinds import (
    Kind,
    Verdict,
    is_discrete,
    is_distinct,
    judge,
    may_number_samples,
    name_words,
)
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, listed, positional_name, select_columns

_LABEL_NAMES = {"label", "labels", "class", "target", "cluster", "category", "group"}


@dataclass(frozen=True)
class Roles:
    features: list[str]
    vector_widths: dict[str, int]
    id: str | None
    # The reason for each column that is not a feature and was given no other role.
    left_out: dict[str, str]


def assign_roles(
    table: Table, options: ReadOptions, label: str | None, id: str | None, shown: Collection[str]
) -> Roles:
    """`label` and `id` are the columns that the user named; `shown`, the target and the colour."""
    frame, names = table.frame, table.frame.columns
    excluded = set(select_columns(options.exclude, names, "--exclude"))
    chosen = select_columns(options.columns, names, "--columns")
    free = [column for column in frame if column.name not in (label, id, *shown)]
    verdicts = {column.name: judge(column, first=column.name == names[0]) for column in free}
    if id is None and _has_row_names(table) and names[0] in verdicts:
        verdicts[names[0]] = Verdict(Kind.IDS)
        if not is_discrete(frame.to_series(0)) and not chosen:
            warn(
                "the first column has no name, and is taken as the id although it holds fractions. "
                "If it is a feature, give it a name in the header."
            )
    candidates = {name: verdict for name, verdict in verdicts.items() if name not in excluded}
    if chosen:
        features = [name for name in chosen if name in candidates]
        _require_numeric(features, candidates)
    else:
        features = _likely_features(candidates)
        _voice_doubts(table, features, candidates, label)
    if not features:
        raise ValueError(_nothing_to_map(table, verdicts))
    taken = set(features)
    spare = {name: verdict for name, verdict in verdicts.items() if name not in taken}
    id = id or likely_id(frame, spare)
    left_out = {
        name: "by --exclude" if name in excluded else _reason(verdict, bool(chosen))
        for name, verdict in spare.items()
        if name != id
    }
    widths = {
        name: verdicts[name].width for name in features if verdicts[name].kind is Kind.VECTORS
    }
    return Roles(features, widths, id, left_out)


def likely_id(frame: pl.DataFrame, verdicts: dict[str, Verdict]) -> str | None:
    """The first column of ids, or else of text, that differs in every row."""
    for kind in Kind.IDS, Kind.TEXT:
        for name, verdict in verdicts.items():
            if verdict.kind is kind and not verdict.doubt and is_distinct(frame[name]):
                return name
    first = frame.columns[0] if frame.width else ""
    return first if verdicts.get(first) == Verdict(Kind.IDS) else None


def _has_row_names(table: Table) -> bool:
    """R and pandas write row names under an empty header cell."""
    first = table.frame.to_series(0)
    unnamed = table.named and first.name in (positional_name(0), "Unnamed: 0", "...1")
    if not unnamed or first.null_count() == len(first):
        return False
    own_names = table.frame.columns[1:2] != [positional_name(1)]  # Polars' names for an array.
    return own_names and not (first.dtype == pl.String and first.str.strip_chars().eq("").all())


def _likely_features(verdicts: dict[str, Verdict]) -> list[str]:
    """A column of embeddings stands alone: the odd numbers beside it only describe the rows."""
    numbers = [name for name, verdict in verdicts.items() if verdict.kind is Kind.NUMBERS]
    vectors = [
        name
        for name, verdict in verdicts.items()
        if verdict.kind is Kind.VECTORS and verdict.width >= len(numbers)
    ]
    if len(vectors) > 1:
        raise ValueError(
            f"several columns hold vectors: {listed(vectors)}. Choose among them with --columns."
        )
    return vectors or numbers


def _require_numeric(features: list[str], verdicts: dict[str, Verdict]) -> None:
    for name in features:
        verdict = verdicts[name]
        if verdict.kind in (Kind.TEXT, Kind.EMPTY, Kind.OTHER) and not verdict.doubt:
            raise ValueError(
                f"--columns: {name!r} is {verdict.kind.value}, and only numbers can be features. "
                "Take it off the list."
            )


def _voice_doubts(
    table: Table, features: list[str], verdicts: dict[str, Verdict], label: str | None
) -> None:
    for verdict in verdicts.values():
        if verdict.doubt and features:
            warn(verdict.doubt)
    first = table.frame.to_series(0)
    if not table.named and features[:1] == [first.name] and may_number_samples(first):
        warn(
            "the first column is used as a feature, but it looks like a sample number. "
            "If it is one, pass --id 0."
        )
    for name in features if label is None else []:
        if " ".join(name_words(name)) in _LABEL_NAMES:
            warn(
                f"column {name!r} is used as a feature. If it is the class, pass --label {name}; "
                f"if it is a number to explain, --target {name}."
            )


def _reason(verdict: Verdict, chosen: bool) -> str:
    if verdict.kind not in (Kind.NUMBERS, Kind.VECTORS):
        return verdict.kind.value
    return "not in --columns" if chosen else f"{verdict.kind.value}, which --columns can add"


def _nothing_to_map(table: Table, verdicts: dict[str, Verdict]) -> str:
    found = [f"{name[:40]!r} ({verdict.kind.value})" for name, verdict in verdicts.items()]
    doubt = next((f" Note that {v.doubt}" for v in verdicts.values() if v.doubt), "")
    return (
        "no column of numbers is left to map. Besides the label and the id, the table has: "
        f"{listed(found) or 'nothing'}. If it was split wrongly, give --sep, --decimal or "
        f"--header; to use ids or dates as numbers, name them in --columns.{doubt}"
    )
