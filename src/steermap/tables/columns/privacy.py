"""Which columns the results may hold without being asked. People send them to others."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from steermap.runtime.arguments import argument
from steermap.tables.columns.kinds import name_words
from steermap.tables.columns.numbers import as_text, is_missing
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, select_columns

MAX_CATEGORIES = 30
# Sentences have several words and seldom repeat, unlike names, places and categories.
_MIN_WORDS, _MIN_DISTINCT_SHARE = 4, 0.5
# Categories, such as cell types, are seldom longer.
_MAX_CATEGORY_WORDS = 6
# A vocabulary has a few e-mail addresses and paths among its words.
_MAX_ADDRESS_SHARE = 0.05
_SAMPLED_ROWS = 1000
_ADDRESS = r"\S@[\w-]+\.\w|^\s*(~|\.\.?|\w+:)?[/\\]+\w|[/\\].*\.[A-Za-z]\w{1,6}\s*$"
# In scripts without spaces, three characters count as a word.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{3}|(^|\s)\p{L}{2}"
_PRIVATE_HEADER = re.compile(
    r"\b(e?mail|(tele)?phone|tel|mobile|address|street|post ?code|zip|ssn|passport|iban|password"
    r"|(sur|fore|user|nick)name|dob|birth(day|date)?|notes?|comments?|remarks?)\b"
)
_PERSON_HEADER = re.compile(
    r"((first|last|full|given|family|patient|customer|client|person|participant|subject|student"
    r"|employee|user|author|owner|contact|doctor|name) ?)+"
)


def withheld_columns(table: Table, options: ReadOptions, given: dict[str, str]) -> dict[str, str]:
    """Return the columns that take no role and are in no output, each with the reason."""
    names = [*table.frame.columns, *table.feature_names]
    # A labels file may have the column. Positions count the features, if there is a matrix.
    excluded = select_columns(
        options.exclude,
        [*names, *table.of_samples.columns],
        "exclude",
        table.feature_names or table.frame.columns,
        required=not options.labels,
    )
    refuse_excluded_roles(given, excluded)
    hidden = set(table.hidden) - set(given.values())
    for option in ("columns", "categorical", "keep") if hidden else ():
        hidden -= set(select_columns(getattr(options, option), names, option, required=False))
    reasons = {name: "hidden in the sheet" for name in table.hidden if name in hidden}
    return reasons | dict.fromkeys(excluded, f"by {argument('exclude')}")


def refuse_excluded_roles(roles: Mapping[str, str], excluded: Sequence[str]) -> None:
    for role, name in roles.items():
        if name in excluded:
            raise ValueError(
                f"the {role} column is {name!r}, which {argument('exclude')} keeps out of every "
                f"result. Stop excluding it, or choose another with {argument(role)}. A column "
                "with a role is never a feature."
            )


def holds_addresses(column: pl.Series) -> bool:
    """Return whether the cells are e-mail addresses, web addresses or paths."""
    return _share(column, _ADDRESS) > _MAX_ADDRESS_SHARE


def is_private(column: pl.Series) -> bool:
    """Return whether the cells or the header suggest people's names, contacts or free notes."""
    return has_private_header(column) or holds_addresses(column)


def has_private_header(column: pl.Series) -> bool:
    header = " ".join(name_words(column.name))
    names_people = _PERSON_HEADER.fullmatch(header) and _share(column, r"\d") < 0.5
    return bool(names_people or _PRIVATE_HEADER.search(header))


def holds_codes(column: pl.Series, *, first: bool) -> bool:
    """Codes such as S12 or "plot 12" may name the rows, and in the `first` column single words."""
    code = r"^(\S*\d\S*|\S+ \d+)$"
    return not is_private(column) and _share(column, rf"{code}|^\S+$" if first else code) > 0.5


def holds_categories(column: pl.Series) -> bool:
    """Return whether there are a few short values, most of which repeat."""
    cells = as_text(column)
    counts = cells.filter(~is_missing(cells)).alias("value").value_counts()
    return (
        len(counts) <= MAX_CATEGORIES
        and (counts["count"] > 1).sum() > len(counts) / 2
        and _mean_words(counts["value"]) < _MAX_CATEGORY_WORDS
        and not is_private(column)
    )


def holds_prose(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    sample = column.gather_every(1 + len(column) // _SAMPLED_ROWS)
    is_varied = sample.n_unique() >= _MIN_DISTINCT_SHARE * len(sample)
    return is_varied and _mean_words(sample) >= _MIN_WORDS


def _mean_words(cells: pl.Series) -> float:
    return float(cells.str.count_matches(_WORD).fill_null(0).to_numpy().mean())


def _share(column: pl.Series, pattern: str) -> float:
    present = column.drop_nulls()
    cells = as_text(present.gather_every(1 + len(present) // _SAMPLED_ROWS)).str.strip_chars()
    return int(cells.str.contains(pattern).sum()) / max(int((cells != "").sum()), 1)
