"""Decide whether a table is one of texts, and which column to embed."""

from collections.abc import Collection

import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import listed
from steermap.tables.columns.kinds import ColumnType, Kind, is_discrete
from steermap.tables.columns.privacy import (
    has_private_header,
    holds_prose,
    refuse_excluded_roles,
)
from steermap.tables.options import ReadOptions
from steermap.tables.table import find_column

TEXT_NAMES = ("text", "texts")
# So few numbers beside texts, nearly all whole, are ratings and counts that describe the texts.
_MAX_NUMBERS, _MAX_FRACTIONS = 5, 1
# A body is this much longer than its title. A question and its answer may not be.
_LONGER = 2


def named_column(
    frame: pl.DataFrame, options: ReadOptions, withheld: Collection[str]
) -> str | None:
    """Return the column that `embed` names."""
    if options.embed is None:
        return None
    name = find_column(options.embed, frame.columns, "embed")
    refuse_excluded_roles({"embed": name}, list(withheld))
    if frame[name].dtype.is_nested():
        raise ValueError(
            f"{argument('embed')}: {name!r} holds lists, not texts. To map vectors, name them in "
            f"{argument('columns')}."
        )
    return name


def likely_column(
    frame: pl.DataFrame,
    types: dict[str, ColumnType],
    features: list[str],
    text: str | None,
    options: ReadOptions,
) -> str | None:
    """Return the column to embed if the table is plainly one of texts.

    `types` has the columns without a role, and `features` those that would otherwise be mapped.
    """
    is_asked = options.embedder is not None
    if not is_asked and (options.columns or options.categorical or len(features) > _MAX_NUMBERS):
        return None
    if not is_asked and any(types[name].kind is Kind.VECTORS for name in features):
        return None
    free = [name for name, found in types.items() if found.kind is Kind.TEXT]
    named = [text] if text else [name for name in free if name.lower() in TEXT_NAMES]
    if named and (is_asked or not features):
        return named[0]
    prose = [name for name in [*filter(None, [text]), *free] if holds_prose(frame[name])]
    if features or len(free) > 1:  # Notes describe rows of something else.
        prose = [name for name in prose if not has_private_header(frame[name])]
    if is_asked and not prose:
        raise ValueError(f"{argument('embedder')} needs a column. Name it in {argument('embed')}.")
    n_fractions = 0 if is_asked else sum(not is_discrete(frame[name]) for name in features)
    if not prose or n_fractions > _MAX_FRACTIONS + 1:
        return None
    name = named[0] if named and named[0] in prose else _longest(frame, prose)
    if n_fractions > _MAX_FRACTIONS:
        raise ValueError(
            f"the table has both texts and measurements. To map the texts, pass "
            f"{argument('embed', name)}. To map the numbers, pass "
            f"{argument('columns', ','.join(features))}."
        )
    return name


def _longest(frame: pl.DataFrame, names: list[str]) -> str:
    sizes = {name: frame[name].str.len_chars().sum() for name in names}
    first, *others = sorted(names, key=sizes.__getitem__, reverse=True)
    if others and sizes[first] < _LONGER * sizes[others[0]]:
        raise ValueError(
            f"several columns hold texts: {listed(names)}. Choose with {argument('embed')}."
        )
    return first
