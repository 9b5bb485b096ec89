"""Read a second file that names or labels the rows of the first."""

from pathlib import Path

import polars as pl

from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.tables.arguments import argument
from steermap.tables.columns.kinds import is_distinct
from steermap.tables.columns.numbers import as_text
from steermap.tables.formats.detection import file_format, read_table
from steermap.tables.formats.records import split_records
from steermap.tables.formats.text_blocks import decoding_errors, encoding_notes, text_blocks
from steermap.tables.options import ReadOptions
from steermap.tables.table import counted, distinct_names, normalized


def read_labels_file(
    path: Path, options: ReadOptions, n_rows: int, ids: pl.Series | None
) -> tuple[pl.DataFrame, list[str]]:
    """Return one row per row of the data, matched by id or else in order, and any notes."""
    if file_format(path) == "text":
        text, notes = _read_text(path, options.encoding)
        frame = _as_frame(_split(text, path), path, n_rows, ids)
    else:
        frame, notes = _read_other(path), []
    if ids is not None and (key := _key_column(frame, ids)):
        return _aligned(frame, key, ids, path), notes
    if frame.height != n_rows:
        raise ValueError(
            f"{argument('labels')}: {path.name} has {counted(frame.height, 'row')}, but the data "
            f"has {n_rows:,}. Give one line per row, in order, or a column of the data's ids."
        )
    return frame, notes


def _read_other(path: Path) -> pl.DataFrame:
    table = read_table(path, ReadOptions())
    if table.matrix is None or table.frame.width:
        return table.frame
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
    """Labels are words, so only the number of lines can tell whether the first is a header."""
    # Among classes, a first line that never recurs is a header, even if the last line is blank.
    classes = len(set(map(tuple, rows))) <= n_rows / 2
    expected = n_rows + (classes and rows.count(rows[0]) == 1)
    while len(rows) > expected and not any(map(str.strip, rows[-1])):
        rows.pop()
    width = max(map(len, rows), default=1)
    rows = [cells + [""] * (width - len(cells)) for cells in rows]
    by_id = ids is not None and rows and normalized(ids.name) in map(normalized, rows[0])
    if len(rows) == n_rows + 1 or by_id:
        names, rows = distinct_names(rows[0]), rows[1:]
    else:
        names = [path.stem] if width == 1 else distinct_names([""] * width)
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _split(text: str, path: Path) -> list[list[str]]:
    """A name may hold commas and quotes, so a separator counts only if every line has it."""
    for sep in "\t;,":
        rows = [cells for _, cells in split_records(text, sep)]
        widths = {len(cells) for cells in rows if any(cells)}
        if len(widths) == 1 and (widths != {1} or (sep == "," and ".csv" in path.name.lower())):
            return rows
    return [line.split("\t") for line in text.removesuffix("\n").split("\n")]


def _key_column(frame: pl.DataFrame, ids: pl.Series) -> str | None:
    """Find the column that has all the data's ids, or some of them under the same name."""
    wanted = _keys(ids)
    for column in frame if frame.width > 1 else []:
        if column.dtype.is_nested() or not is_distinct(keys := _keys(column)):
            continue
        found = wanted.is_in(keys.implode())
        if found.all() or (found.any() and normalized(column.name) == normalized(ids.name)):
            return column.name
    return None


def _aligned(frame: pl.DataFrame, key: str, ids: pl.Series, path: Path) -> pl.DataFrame:
    places = _keys(ids).replace_strict(
        _keys(frame[key]), pl.int_range(frame.height, eager=True), default=None
    )
    if absent := places.null_count():
        warn(f"{path.name} lacks {counted(absent, 'id')} of the data, which stay unlabelled")
    return frame.drop(key).select(pl.all().gather(places))


def _keys(column: pl.Series) -> pl.Series:
    return as_text(column).str.strip_chars()
