"""Apply the label corrections that the report downloads, or a file of the same form."""

from pathlib import Path

import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import unescape_formulas
from steermap.tables.ids import comparable, respelled
from steermap.validation.labels import MISSING_LABELS

CORRECTED_LABEL = "corrected_label"
HEADER = ["id", CORRECTED_LABEL]
DECISION = "decision"  # An optional column. Of its values, only these change anything:
_DROPPED = ["dropped", "drop"]
_FEW_ROWS = 10  # So many rows may be the first of the table by chance.


def corrected_labels(
    corrections: pl.DataFrame, path: Path, ids: pl.Series, labels: pl.Series | None
) -> tuple[pl.Series, str]:
    """Return the label of every row, and a note. A row that is not listed keeps its label."""
    ids = comparable(ids)
    listed = respelled(comparable(corrections["id"]), ids)
    old = pl.repeat("", len(ids), eager=True) if labels is None else as_text(labels).fill_null("")
    new = respelled(unescape_formulas(corrections[CORRECTED_LABEL]), old)
    if not listed.equals(ids):  # In their own order, ids need not be unique.
        _check_ids(listed, ids, path)
        # Another table that is numbered alike has the first ids of this one, or all and more.
        n_shared = min(len(listed), len(ids))
        is_table = len(listed) != len(ids) and ids[:n_shared].is_in(listed.implode()).all()
        if is_table and n_shared > _FEW_ROWS and new.n_unique() > 1 and _shares_no_label(new, old):
            raise _of_another_table(path, "no label")
        new = ids.replace_strict(listed, new, default=None, return_dtype=pl.String).fill_null(old)
    note = f"Took the labels from {path.name}"
    if labels is None:
        return new, f"{note}."
    return new, f"{note}, which changes {counted(_n_changed(old, new), 'label')} of {labels.name}."


def dropped_rows(corrections: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Return which rows the corrections drop. `corrected_labels` has checked their ids."""
    ids = comparable(ids)
    listed = respelled(comparable(corrections["id"]), ids)
    is_dropped = corrections[DECISION].str.strip_chars().str.to_lowercase().is_in(_DROPPED)
    return is_dropped if listed.equals(ids) else ids.is_in(listed.filter(is_dropped).implode())


def check_same_table(corrections: pl.DataFrame, path: Path, labels: pl.Series | None) -> None:
    """With other ids, only the labels can show that the file's rows are the table's, in order."""
    if labels is None:
        return
    old, new = as_text(labels).fill_null(""), unescape_formulas(corrections[CORRECTED_LABEL])
    has_label = ~old.str.strip_chars().is_in(MISSING_LABELS)
    if _n_changed(old.filter(has_label), new.filter(has_label)) > has_label.sum() / 2:
        raise _of_another_table(path, "no label" if _shares_no_label(new, old) else "few labels")


def _shares_no_label(new: pl.Series, old: pl.Series) -> bool:
    own = set(old.str.strip_chars()).difference(MISSING_LABELS)
    return bool(own) and own.isdisjoint(new.str.strip_chars())


def _of_another_table(path: Path, shared: str) -> ValueError:
    return ValueError(
        f"{path.name} shares {shared} with this table, and has other rows, so it seems to correct "
        "another table. If it is meant for this one, list every row under this table's ids."
    )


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
