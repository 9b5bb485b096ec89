"""Read a second file that names or labels the rows of the first."""

import re
from itertools import dropwhile
from pathlib import Path
from statistics import mode

import polars as pl

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.corrections import DECISION, HEADER
from steermap.tables.columns.kinds import is_distinct
from steermap.tables.columns.numbers import any_numbers, as_text
from steermap.tables.formats.detection import file_format, read_table
from steermap.tables.formats.records import split_records
from steermap.tables.formats.text_blocks import decoding_errors, encoding_notes, text_blocks
from steermap.tables.ids import comparable, positions_in, respelled, row_numbers, unmatched_ids
from steermap.tables.options import ReadOptions
from steermap.tables.table import distinct_names, find_column

_MAX_TITLE_LINES = 20  # Above the header of a corrections file.


def read_corrections(path: Path, options: ReadOptions) -> pl.DataFrame | None:
    """Return the file's rows if it has the header of the report's corrections."""
    if file_format(path) == "text":
        text, _ = _read_text(path, options.encoding)
        lines = text.split("\n", _MAX_TITLE_LINES)
        if not (text := "\n".join(dropwhile(_starts_without_header, lines))):
            return None
        names, *rows = (cells for cells in _split(text, path) if any(map(str.strip, cells)))
        if len(names) < len(HEADER):
            raise ValueError(f"every line of {path.name} must hold an id and a label, and no more")
        frame = _text_frame(rows, distinct_names(names))
    else:
        frame = _read_other(path)
    columns = {_plain_name(column.name): column for column in frame}
    if not set(HEADER) <= columns.keys():
        return None
    columns.setdefault(DECISION, pl.repeat("", frame.height, eager=True))
    return pl.DataFrame({name: as_text(columns[name]) for name in [*HEADER, DECISION]}).fill_null(
        ""
    )


def _starts_without_header(text: str) -> bool:
    names = re.split(r"[,;\t]", text.partition("\n")[0])
    return not set(HEADER) <= set(map(_plain_name, names))


def _plain_name(name: str) -> str:
    """Return a name of the corrections' header for any way to write it, such as CorrectedLabel."""
    letters = re.sub(r"[\W_]", "", name.lower())
    return next((own for own in [*HEADER, DECISION] if own.replace("_", "") == letters), name)


def read_labels_file(
    path: Path, options: ReadOptions, n_rows: int, ids: pl.Series | None
) -> tuple[pl.DataFrame, str | None, list[str]]:
    """Return one row per row of the data, the column that matched their ids if any, and notes."""
    if file_format(path) == "text":
        text, notes = _read_text(path, options.encoding)
        frame = _as_frame(_split(text, path), path, n_rows, ids)
    else:
        frame, notes = _read_other(path), []
    _check_has_label(frame, path, options.label)
    if ids is not None and (key := _key_column(frame, ids)):
        notes.append(f"Matched the rows of {path.name} by the ids in its column {key!r}.")
        frame = frame.with_columns(respelled(as_text(frame[key]), comparable(ids)).alias(key))
        used = frame.filter(comparable(frame[key]).is_in(comparable(ids).implode()))
        if unused := frame.height - used.height:
            notes.append(f"Ignored {counted(unused, 'row')} of {path.name} with other ids.")
        rows = positions_in(comparable(ids), comparable(used[key]))
        if absent := rows.null_count():
            warn(f"{path.name} lacks {counted(absent, 'id')} of the data, which stay unlabelled")
        return used.select(pl.all().gather(rows)), key, notes
    if ids is not None:
        _check_same_order(frame, path, ids)
    if frame.height != n_rows:
        raise ValueError(
            f"{argument('labels')}: {path.name} has {counted(frame.height, 'row')}, but the data "
            f"has {n_rows:,}. Give one line per row, in order, or a column of the data's ids."
        )
    return frame, None, notes


def read_small_table(path: Path, encoding: str | None) -> pl.DataFrame:
    """Read a table that has a header and need hold no numbers, such as a table of samples."""
    if file_format(path) != "text":
        return _read_other(path)
    text, _ = _read_text(path, encoding)
    sep = max("\t;,", key=lambda sep: sum(sep in line for line in text.split("\n")))
    rows = [cells for _, cells in split_records(text, sep) if any(map(str.strip, cells))]
    # Titles fill fewer cells than the header, which may leave a column of row names unnamed.
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    usual = mode(filled[::-1] or [0])
    rows = rows[next((i for i, n in enumerate(filled) if n >= max(usual - 1, min(usual, 2))), 0) :]
    if len(rows) < 2:
        raise ValueError(f"{path.name} has no rows. It needs a header, and rows below it.")
    names, *rows = rows
    for cells in rows:
        if any(map(str.strip, cells[len(names) :])):
            raise ValueError(
                f"{path.name} has {counted(len(names), 'name')} in its header, but more cells in "
                f"the row of {cells[0]!r}. Name every column, and quote cells that hold {sep!r}."
            )
    rows = [(cells + [""] * len(names))[: len(names)] for cells in rows]
    return _text_frame(rows, distinct_names(names))


def _check_has_label(frame: pl.DataFrame, path: Path, label: str | None) -> None:
    try:
        if label:
            find_column(label, frame.columns, "label", f" in {path.name}")
    except ValueError as error:
        raise ValueError(
            f"{error} To change the table's own labels, corrections need the header "
            f"{','.join(HEADER)}."
        ) from None


def _check_same_order(frame: pl.DataFrame, path: Path, ids: pl.Series) -> None:
    """A column of ids that cannot be matched is no reason to trust the order of the rows."""
    for column in frame if frame.width > 1 and frame.height == len(ids) else []:
        if normalized(column.name) in (normalized(ids.name), "id"):
            ours, theirs = comparable(ids), comparable(column)
            counts = [row_numbers(len(ids), first) for first in (0, 1)]
            if not any(map(theirs.equals, [ours, *counts])):
                raise unmatched_ids(path.name, theirs, ours)


def _read_other(path: Path) -> pl.DataFrame:
    table = read_table(path, ReadOptions())
    if table.matrix is None or table.frame.width:
        return table.frame.drop(table.hidden)
    if table.matrix.shape[1] != 1:
        raise ValueError(f"the labels file {path.name} holds a matrix. Save one label per row.")
    return pl.DataFrame({"label": table.matrix[:, 0]})


def _read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    data, notes = bytearray(), []
    with decoding_errors(path):
        for block in text_blocks(path, encoding):
            data += block.text
            notes = encoding_notes(block.encoding, path.name)
            # As Python lists, lines need far more memory than their text.
            needed = 20 * (len(data) + block.remaining) + 200 * data.count(b"\n")
            require_memory(needed, f"reading {path.name}", "Save the labels as npy or Parquet.")
        return data.decode(), notes


def _as_frame(
    rows: list[list[str]], path: Path, n_rows: int, ids: pl.Series | None
) -> pl.DataFrame:
    # Among classes, a first line that never recurs is a header, even if the last line is blank.
    classes = len(set(map(tuple, rows))) <= n_rows / 2
    expected = n_rows + (classes and rows.count(rows[0]) == 1)
    while len(rows) > expected and not any(map(str.strip, rows[-1])):
        rows.pop()
    width = max(map(len, rows), default=1)
    rows = [cells + [""] * (width - len(cells)) for cells in rows]
    if rows and _has_header(rows, n_rows, ids):
        return _text_frame(rows[1:], distinct_names(rows[0]))
    return _text_frame(rows, [path.stem] if width == 1 else distinct_names([""] * width))


def _text_frame(rows: list[list[str]], names: list[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _has_header(rows: list[list[str]], n_rows: int, ids: pl.Series | None) -> bool:
    """Labels are words, so only the ids or the number of lines can tell."""
    if ids is not None:
        if normalized(ids.name) in map(normalized, rows[0]):
            return True
        # Names that no column of ids has, so that only the cells can match.
        frame = _text_frame(rows, [f"{ids.name} {j}" for j in range(len(rows[0]))])
        if key := _key_column(frame, ids):
            # Another id above a class that recurs is an extra row.
            recurs = any(column[0] and column[0] in column[1:] for column in frame)
            numbered = rows[0][frame.columns.index(key)] == ""  # As by pandas: ",0".
            first = respelled(comparable(frame[key]), comparable(ids))[0]
            return first not in comparable(ids) and (numbered or not recurs)
    return len(rows) == n_rows + 1


def _split(text: str, path: Path) -> list[list[str]]:
    """A name may hold commas and quotes, so a separator counts only if every line has it."""
    for sep in "\t;,":
        rows = [cells for _, cells in split_records(text, sep)]
        widths = {len(cells) for cells in rows if any(map(str.strip, cells))}
        # In a single column, quotes that join lines are stray ones.
        one_column = sep == "," and ".csv" in path.name.lower() and len(rows) == text.count("\n")
        if len(widths) == 1 and (widths != {1} or one_column):
            return rows
    return [line.split("\t") for line in text.removesuffix("\n").split("\n")]


def _key_column(frame: pl.DataFrame, ids: pl.Series) -> str | None:
    """Find the column with all the data's ids, most if they are words, or some under their name."""
    wanted = comparable(ids)
    are_words = any_numbers(wanted).count() < len(wanted) / 2
    for column in frame if frame.width > 1 else []:
        if column.dtype.is_nested():
            continue
        keys = respelled(comparable(column), wanted)
        if not is_distinct(keys.filter(keys != "")):
            continue
        found = wanted.is_in(keys.implode())
        if found.all() or (are_words and found.sum() > len(found) / 2):
            return column.name
        if found.any() and normalized(column.name) == normalized(ids.name):
            return column.name
    return None
