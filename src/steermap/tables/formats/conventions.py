"""Recognise the first lines that some programs write in place of a plain header."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from steermap.runtime.wording import counted
from steermap.tables.formats.records import Record, modal_width
from steermap.tables.table import distinct_names

_ORANGE_TYPE = re.compile(r"c(ontinuous)?|d(iscrete)?|s(tring)?|t(ime)?")
_ORANGE_FLAG = re.compile(r"c(lass)?|m(eta)?|i(gnore)?|w(eight)?|\S+=\S*")
# Fewer rows than this may each be one cell longer than the last by chance.
_MIN_TRIANGLE_ROWS = 4


@dataclass(frozen=True)
class Convention:
    """What a file's first lines say about its table. Rows and columns are counted from 0."""

    header: int | None
    start: int
    note: str
    n_rows: int | None = None
    id: str | None = None
    label: str | None = None
    metadata: list[str] = field(default_factory=list)


def find_convention(records: list[Record]) -> Convention | None:
    return _shape_line(records) or _orange_header(records)


def _shape_line(records: list[Record]) -> Convention | None:
    """word2vec, fastText and node2vec give the shape, and then start each row with its name."""
    shape = [cell.strip() for cell in records[0].cells]
    if len(records) < 2 or len(shape) != 2 or not all(map(str.isdecimal, shape)):
        return None
    n_rows, n_columns = map(int, shape)
    rows = [cells if cells[-1].strip() else cells[:-1] for _, cells in records[1:]]
    width = modal_width(rows)
    if width < 3 or width - n_columns not in (0, 1):
        return None
    note = f"The first line gives the shape: {counted(n_rows, 'row')} of {n_columns:,} numbers."
    first = distinct_names([""])[0]
    return Convention(None, 1, note, n_rows, id=first if width > n_columns else None)


def _orange_header(records: list[Record]) -> Convention | None:
    """Orange writes a line of names, a line of types and a line of roles, which may be empty."""
    if len(records) < 3:
        return None
    names, types = distinct_names(records[0].cells), [cell.strip() for cell in records[1].cells]
    # In place of "discrete", a column may list its values.
    others = [cell for cell in types if not _ORANGE_TYPE.fullmatch(cell)]
    if len(others) > len(types) / 2 or any(cell and " " not in cell for cell in others):
        return None
    has_roles = records[2].line == records[1].line + 1
    roles = [cell.split() for cell in records[2].cells] if has_roles else []
    if not all(_ORANGE_FLAG.fullmatch(flag) for flags in roles for flag in flags):
        return None
    classes, metadata = [], []
    for name, kind, flags in zip(names, types, roles, strict=False):
        initials = {flag[0] for flag in flags if "=" not in flag}
        metadata += [name] * bool(initials)
        classes += [name] * ("c" in initials and kind not in ("c", "continuous"))
    note = "The header has Orange's three lines: names, types and roles."
    label = classes[0] if len(classes) == 1 else None
    return Convention(0, 2 + has_roles, note, label=label, metadata=metadata)


def refuse_triangle(records: list[Record]) -> None:
    """Half a matrix of distances would be read as features with many missing values."""
    rows = records[2:]  # Above them may be a size, a header, or a row with no distances.
    if len(rows) < _MIN_TRIANGLE_ROWS:
        return
    for step, half in (1, "lower"), (-1, "upper"):
        counts = (sum(bool(re.search(r"\d", cell)) for cell in cells[1:]) for _, cells in rows)
        if all(after - before == step for before, after in pairwise(counts)):
            raise ValueError(
                f"the file looks like the {half} triangle of a distance matrix, as each row has "
                f"one number {'more' if step > 0 else 'fewer'} than the row before. Save the full "
                "square matrix, which is read as distances."
            )
