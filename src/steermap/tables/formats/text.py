"""CSV, TSV and space-separated text, read a block at a time."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.tables.columns.features import SMALLER
from steermap.tables.columns.numbers import any_numbers, find_decimal, parse_numbers, stray_cells
from steermap.tables.formats.layout import Layout, find_layout, without_empty_rows
from steermap.tables.formats.records import SEPARATORS, find_separator, split_records
from steermap.tables.formats.text_blocks import BLOCK_BYTES, Block, record_end, text_blocks
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, counted, match_column

_BLOCKS_AHEAD = 2
_MOST_COLUMNS = 250_000
_HEAD_BYTES = 1 << 17
_HEAD_LINES = 100
_WIDEST_HEAD = 1 << 22
# Digits that a float would spoil: codes with leading zeros, and very long ids.
_CODE = r"^(0\d+|-?\d{16,})$"
# Text that would split into cells, and give numbers that mean nothing.
_OTHER_FORMATS = {
    "JSON": r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[',
    "XML or HTML": r"(?i)\s*<(\?xml|!doctype|html|table)",
    "ARFF": r"(?i)(%.*\n|\n)*@relation\s",
    "Matrix Market": r"%%MatrixMarket",
    "LIBSVM": r"[-+.,\d]+ ([a-z]+:\d+ )?\d+:[-+.\de]+ \d+:[-+.\de]+\s",
}


@dataclass(frozen=True)
class _Dialect:
    """What the head of a file says about the rest."""

    sep: str
    decimal: str | None
    layout: Layout
    # The columns to turn into numbers, and those of them that Polars can read by itself.
    numeric: list[str]
    plain: set[str]


def delimited_batches(
    path: Path, options: ReadOptions, block_bytes: int = BLOCK_BYTES
) -> Iterator[Table]:
    """The file's rows in bounded memory."""
    return _batches(text_blocks(path, block_bytes), options)


def batches_to_keep(
    path: Path, options: ReadOptions, block_bytes: int = BLOCK_BYTES
) -> Iterator[Table]:
    """For a reader that keeps every batch. The rest is judged by what has come, to refuse early."""

    def fitting(block: Block) -> Block:
        require_memory(block.remaining / 2, f"reading {path.name}", SMALLER)
        return block

    for table in _batches(map(fitting, text_blocks(path, block_bytes)), options):
        require_memory(8 * table.rows_to_come * table.frame.width, f"reading {path.name}", SMALLER)
        yield table


def _batches(blocks: Iterator[Block], options: ReadOptions) -> Iterator[Table]:
    first = next(blocks, Block(b"", 0, ""))
    while first.remaining and len(first.text) < _HEAD_BYTES and (more := next(blocks, None)):
        first = more._replace(text=first.text + more.text)
    dialect = _sniff(_head(first.text), options)
    layout = dialect.layout
    body = first._replace(text=first.text[_line_start(first.text, layout.first_line) :])
    first_row = 0
    for block, regular in _read_ahead(chain([body], blocks), dialect):
        frame = _parse_by_line(block.text, dialect, first_row) if regular is None else regular
        frame = _with_numbers(without_empty_rows(frame), dialect)
        notes = [_described(dialect), *layout.notes]
        if block.encoding != "Unicode":
            notes.append(f"The file is not UTF-8, and is read as {block.encoding}.")
        yield Table(
            frame,
            named=layout.named,
            decimal=dialect.decimal,
            first_row=first_row,
            rows_to_come=round(frame.height * block.remaining / max(len(block.text), 1)),
            notes=notes,
        )
        first_row += frame.height


def _head(text: bytes) -> str:
    """Enough whole records to learn a file's form from."""
    stop = min(max(_HEAD_BYTES, _line_start(text, _HEAD_LINES)), _WIDEST_HEAD)
    stop = max(stop, _line_start(text, 3))
    return (text if stop >= len(text) else text[: record_end(text, stop)]).decode()


def _line_start(text: bytes, line: int) -> int:
    start = 0
    for _ in range(line):
        start = text.find(b"\n", start) + 1 or len(text)
    return start


def _sniff(head: str, options: ReadOptions) -> _Dialect:
    if max(map(head.count, SEPARATORS)) > _MOST_COLUMNS * (head.count("\n") or 1):
        raise ValueError(
            f"the file's lines have more than {_MOST_COLUMNS:,} cells. "
            "Save data as wide as that as npy, npz or h5ad."
        )
    for name, start in _OTHER_FORMATS.items():
        if options.sep is None and re.match(start, head):
            raise ValueError(
                f"the file looks like {name}, which is not read. Save the data as CSV, Parquet or "
                "npz. If it is a plain table after all, name its separator with --sep."
            )
    if declared := re.match(r'(?i)"?sep=(.)"?\n', head):  # Excel's own hint.
        head = "\n" + head[declared.end() :]
    sep = options.sep or (declared[1] if declared else find_separator(head))
    layout = find_layout(split_records(head, sep), options)
    kept_as_text = {match_column(name, layout.names) for name in options.named_columns}
    sample = [layout.sample[name] for name in layout.numeric]
    usual = options.usual_decimal or ("." if sep == "," else None)
    decimal = options.decimal or find_decimal(sample, usual)
    codes = _columns_with(sample, lambda cells: cells.str.contains(_CODE))
    number = rf"^ *([-+]?[0-9]*[{decimal or '.'}]?[0-9]+([eE][-+]?[0-9]+)?)?$"
    odd = _columns_with(sample, lambda cells: ~cells.str.contains(number))
    numeric = [name for name in layout.numeric if name not in codes and name not in kept_as_text]
    return _Dialect(sep, decimal, layout, numeric, set(numeric) - odd)


def _columns_with(columns: list[pl.Series], test: Callable[[pl.Series], pl.Series]) -> set[str]:
    """Here and below, all columns go through Polars at once, as a table may have 50,000."""
    if not columns:
        return set()
    found = test(pl.concat(columns, rechunk=True)).to_numpy().reshape(len(columns), -1)
    return {column.name for column, hits in zip(columns, found, strict=True) if hits.any()}


def _described(dialect: _Dialect) -> str:
    separator = SEPARATORS.get(dialect.sep, repr(dialect.sep))
    header = "a header" if dialect.layout.named else "no header"
    commas = " and decimal commas" if dialect.decimal == "," else ""
    return f"Text separated by {separator}, with {header}{commas}."


def _read_ahead(
    blocks: Iterator[Block], dialect: _Dialect
) -> Iterator[tuple[Block, pl.DataFrame | None]]:
    """Polars parses two blocks while the next is being read and checked."""
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        waiting: deque[tuple[Block, Future[pl.DataFrame | None]]] = deque()
        for block in blocks:
            waiting.append((block, pool.submit(_parse_regular, block.text, dialect)))
            if len(waiting) > _BLOCKS_AHEAD:
                oldest, parsing = waiting.popleft()
                yield oldest, parsing.result()
        for block, parsing in waiting:
            yield block, parsing.result()


def _with_numbers(frame: pl.DataFrame, dialect: _Dialect) -> pl.DataFrame:
    """A column with a stray word stays text, so that the word can be named if it matters."""
    columns = frame.to_dict()
    texts = [columns[name] for name in dialect.numeric if columns[name].dtype == pl.String]
    if not texts or frame.is_empty():
        return frame
    cells = pl.concat(texts, rechunk=True)
    numbers = parse_numbers(cells, dialect.decimal)
    spoilt = set((stray_cells(cells, numbers) // frame.height).unique())
    for place, column in enumerate(texts):
        if place not in spoilt:
            columns[column.name] = numbers.slice(place * frame.height, frame.height)
    return pl.DataFrame(columns)


def _parse_regular(text: bytes, dialect: _Dialect) -> pl.DataFrame | None:
    """None unless every line is one record of the full width."""
    width, sep = len(dialect.layout.names), dialect.sep.encode()
    quoted, n_lines = b'"' in text, _count(text, b"\n")
    padded = (sep == b" " and (b"  " in text or b"\t" in text)) or (quoted and sep + b' "' in text)
    if padded or n_lines * width > len(text):
        return None
    # With decimal commas, Polars would take a thousands point for a decimal mark.
    risky = dialect.decimal == "," and (sep == b"," or b"." in text)
    frame = None if risky else _read_csv(text, dialect, dialect.plain)
    frame = _read_csv(text, dialect, set()) if frame is None else frame
    if frame is None or frame.height != n_lines:
        return None
    if frame.to_series(width - 1).has_nulls():  # Polars pads a short row without a word.
        unquoted = re.sub(rb'"[^"\n]*"', b"", text) if quoted else text
        if _count(unquoted, sep) != n_lines * (width - 1):
            return None
    return frame


def _read_csv(text: bytes, dialect: _Dialect, floats: set[str]) -> pl.DataFrame | None:
    names = dialect.layout.names
    try:
        return pl.read_csv(
            text,
            has_header=False,
            separator=dialect.sep,
            schema={name: pl.Float64 if name in floats else pl.String for name in names},
            decimal_comma=bool(floats) and dialect.decimal == ",",
        )
    except pl.exceptions.PolarsError:
        return None


def _count(text: bytes, character: bytes) -> int:
    """Several times faster than bytes.count, and it lets other threads run."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _parse_by_line(text: bytes, dialect: _Dialect, first_row: int) -> pl.DataFrame:
    names = dialect.layout.names
    rows: list[list[str]] = []
    short, remarks = [], []
    text = re.sub(rb"\n{100,}", b"\n", text)
    n_lines = _count(text, b"\n")
    job = f"reading {n_lines:,} uneven lines into {len(names):,} columns"
    require_memory(n_lines * (300 + 40 * len(names)), job, "Give every row all its cells.")
    for _, cells in split_records(text.decode(), dialect.sep):
        if not any(map(str.strip, cells)):
            continue
        if len(cells) != len(names):
            row = first_row + len(rows) + 1
            if _is_remark(cells):
                remarks.append(" ".join(cells))
                continue
            _check_width(cells, dialect, row)
            short += [row] * (len(cells) < len(dialect.layout.sample.columns))
            cells = (cells + [""] * len(names))[: len(names)]
        rows.append(cells)
    if remarks:
        warn(f"skipped {counted(len(remarks), 'line')} of mere text, such as {remarks[0][:60]!r}")
    if short:
        warn(
            f"too few cells in {counted(len(short), 'row')}, the first being row {short[0]:,}: "
            "the last columns count as missing there. Check that the file is whole."
        )
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return frame.with_columns(pl.all().replace("", None))


def _is_remark(cells: list[str]) -> bool:
    alone = len(cells) == 1 and any_numbers(pl.Series(cells))[0] is None
    return alone or cells[0].startswith("# ") or cells[0] == "#"


def _check_width(cells: list[str], dialect: _Dialect, row: int) -> None:
    """Cells may be left off the end of a row, unless nothing shows which ones they were."""
    width = len(dialect.layout.names)
    if any(map(str.strip, cells[width:])) or dialect.sep == " ":
        raise ValueError(
            f"row {row:,} ({dialect.sep.join(cells)[:60]!r}) has {counted(len(cells), 'cell')}, "
            f"but the table has {counted(width, 'column')}. Correct the row, and put quotes round "
            "text that holds the separator. If the separator is not "
            f"{dialect.sep!r}, name it with --sep."
        )
