"""Apply the label corrections that the report downloads, or a file of the same form."""

from pathlib import Path

import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import unescape_formulas
from steermap.tables.ids import comparable
from steermap.validation.labels import MISSING_LABELS

CORRECTED_LABEL = "corrected_label"
HEADER = ["id", CORRECTED_LABEL]


def corrected_labels(
    corrections: pl.DataFrame, path: Path, ids: pl.Series, labels: pl.Series | None
) -> tuple[pl.Series, str]:
    """Return the label of every row, and a note. A row that is not listed keeps its label."""
    listed, ids = comparable(corrections["id"]), comparable(ids)
    new = unescape_formulas(corrections[CORRECTED_LABEL])
    old = pl.repeat("", len(ids), eager=True) if labels is None else as_text(labels).fill_null("")
    if not listed.equals(ids):  # In their own order, ids need not be unique.
        _check_ids(listed, ids, path)
        new = ids.replace_strict(listed, new, default=None, return_dtype=pl.String).fill_null(old)
    note = f"Took the labels from {path.name}"
    if labels is None:
        return new, f"{note}."
    return new, f"{note}, which changes {counted(_n_changed(old, new), 'label')} of {labels.name}."


def _check_ids(listed: pl.Series, ids: pl.Series, path: Path) -> None:
    for column, where in (listed, path.name), (ids, "the data"):
        if len(repeated := column.filter(column.is_duplicated() & column.is_in(listed.implode()))):
            raise ValueError(
                f"the id {repeated[0]!r} occurs twice in {where}, so its correction is ambiguous. "
                f"Keep the rows of {path.name} as they were downloaded, or make the ids unique."
            )
    unknown = listed.filter(~listed.is_in(ids.implode()))
    if len(unknown) > len(listed) / 2:
        raise ValueError(
            f"the data has no row with the id {unknown[0]!r}, which {path.name} corrects. Read "
            f"the table as for the report, with the same {argument('id')}."
        )
    if len(unknown):
        warn(f"the data lacks {counted(len(unknown), 'id')} of {path.name}, such as {unknown[0]!r}")


def _n_changed(old: pl.Series, new: pl.Series) -> int:
    """1 and 1.0 are one label, as are the different ways to write a missing one."""
    old, new = (column.str.strip_chars().replace(MISSING_LABELS, None) for column in (old, new))
    are_equal_numbers = old.cast(pl.Float64, strict=False) == new.cast(pl.Float64, strict=False)
    return int((old.ne_missing(new) & ~are_equal_numbers.fill_null(False)).sum())
