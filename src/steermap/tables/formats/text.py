"""CSV, TSV and space-separated text, read a block at a time."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, row_name
from steermap.tables.columns.numbers import any_numbers, find_decimal, invalid_cells, parse_numbers
from steermap.tables.formats.layout import Layout, find_layout, without_empty_rows
from steermap.tables.formats.lines import LineCount
from steermap.tables.formats.prose import prose_table
from steermap.tables.formats.records import SEPARATORS, find_separator, split_records
from steermap.tables.formats.text_blocks import (
    BLOCK_BYTES,
    Block,
    decoding_errors,
    encoding_notes,
    record_end,
    text_blocks,
)
from steermap.tables.options import ReadOptions
from steermap.tables.stacking import stacked_table
from steermap.tables.table import Table, match_column, require_table_memory
from steermap.tables.transposing import transposed

# Polars parses this many blocks while the next one is read and checked.
_BLOCKS_AHEAD = 2
# Polars' overhead per column makes wider files take minutes.
_MAX_COLUMNS = 250_000
# The dialect is detected in Python, from enough lines to pass any titles and see some data.
_HEAD_LINES, _MIN_HEAD_BYTES, _MAX_HEAD_BYTES = 100, 128 << 10, 4 << 20
# A transposed table is wide, and each block and line of the head costs time for every column.
_WIDE_GAIN = 4
# Digits that a float would change: codes with leading zeros, and very long ids.
_CODE = r"^(0\d+|-?\d{16,})$"
# These would split into cells and give meaningless numbers.
_OTHER_FORMATS = {
    "a JSON array": r'\s*\[\s*(\{\s*"|\[)',
    "XML or HTML": r"(?i)\s*<(\?xml|!doctype|html|table)",
}


@dataclass(frozen=True)
class _Dialect:
    sep: str
    decimal: str | None
    layout: Layout
    # The columns to convert to numbers, and those of them that Polars can parse directly.
    numeric: list[str]
    plain: set[str]


def read_text(path: Path, options: ReadOptions) -> Table:
    return stacked_table(text_batches(path, options, keep=True))


def text_batches(
    path: Path, options: ReadOptions, block_bytes: int = BLOCK_BYTES, *, keep: bool = False
) -> Iterator[Table]:
    """Yield the file's rows. If the caller will `keep` them all, raise early unless they fit."""
    if (texts := prose_table(path, options)) is not None:
        return iter([texts])
    if not options.transpose:
        return _stored_batches(path, options, block_bytes, keep)
    no_roles = replace(options, label=None, target=None, color=None, id=None)
    return iter([transposed(_stored_batches(path, no_roles, _WIDE_GAIN * block_bytes, keep=True))])


def _stored_batches(
    path: Path, options: ReadOptions, block_bytes: int, keep: bool
) -> Iterator[Table]:
    with decoding_errors(path):
        blocks = text_blocks(path, options.encoding, block_bytes)
        first = next(blocks, Block(b"", 0, "utf-8"))
        while (
            first.remaining and len(first.text) < _MIN_HEAD_BYTES and (more := next(blocks, None))
        ):
            first = more._replace(text=first.text + more.text)
        n_lines = _HEAD_LINES // _WIDE_GAIN if options.transpose else _HEAD_LINES
        dialect = _detect_dialect(_head(first.text, n_lines + (options.header or 0)), options)
        layout, lines = dialect.layout, LineCount()
        convention = layout.convention
        body = first._replace(text=first.text[_line_start(first.text, layout.first_line) :])
        for block, frame, is_last in _parse_ahead(chain([body], blocks), dialect):
            require_table_memory(keep * block.remaining / 2, f"reading {path.name}")
            first_row = lines.rows
            frame = _convert_numbers(_counted_rows(block.text, frame, dialect, lines), dialect)
            notes = [*_describe(dialect), *encoding_notes(block.encoding, "The text")]
            notes += lines.report(convention.n_rows if convention else None) if is_last else []
            remaining = round(frame.height * block.remaining / max(len(block.text), 1))
            require_table_memory(keep * 8 * remaining * frame.width, f"reading {path.name}")
            yield Table(
                frame,
                named=layout.named,
                decimal=dialect.decimal,
                first_row=first_row,
                rows_remaining=remaining,
                default_label=convention.label if convention else None,
                default_id=convention.id if convention else None,
                metadata=convention.metadata if convention else [],
                notes=notes,
            )


def _counted_rows(
    text: bytes, parsed: pl.DataFrame | None, dialect: _Dialect, lines: LineCount
) -> pl.DataFrame:
    """Return a block's rows, having checked that each of its other lines is explained."""
    parsed = _parse_by_line(text, dialect, lines) if parsed is None else parsed
    frame = without_empty_rows(parsed)
    lines.total += _count(text, b"\n")
    lines.rows += frame.height
    lines.empty += parsed.height - frame.height
    lines.check()
    return frame


def _head(text: bytes, n_lines: int) -> str:
    stop = min(max(_MIN_HEAD_BYTES, _line_start(text, n_lines)), _MAX_HEAD_BYTES)
    stop = max(stop, _line_start(text, 3))
    if stop >= len(text):
        return text.decode()
    end = record_end(text, stop)
    # A stray quote near the top would leave too few lines.
    return text[: end if end > stop / 2 else text.rfind(b"\n", 0, stop) + 1].decode()


def _has_too_many_cells(line: str) -> bool:
    """Judge by the first separator that is frequent, as it is slow to detect in such a line."""
    if len(line) < _MAX_COLUMNS:
        return False
    sep = next((sep for sep in SEPARATORS if line.count(sep) > _MAX_COLUMNS / 2), "\t")
    return len(line.split(None if sep == " " else sep, _MAX_COLUMNS)) > _MAX_COLUMNS


def _line_start(text: bytes, line: int) -> int:
    start = 0
    for _ in range(line):
        start = text.find(b"\n", start) + 1 or len(text)
    return start


def _detect_dialect(head: str, options: ReadOptions) -> _Dialect:
    if any(map(_has_too_many_cells, head.split("\n"))):
        raise ValueError(
            f"the file's lines have more than {_MAX_COLUMNS:,} cells. "
            "Save such wide data as npy, npz or h5ad."
        )
    for name, start in _OTHER_FORMATS.items():
        if options.sep is None and re.match(start, head):
            raise ValueError(
                f"the file looks like {name}, which is not supported. Save the data as CSV, "
                f"JSON Lines or Parquet. If it is a plain table, give {argument('sep')}."
            )
    if declared := re.match(r'(?i)"?sep=(.)"?\n', head):  # Excel's own hint.
        head = "\n" + head[declared.end() :]
    sep = options.sep or (declared[1] if declared else find_separator(head))
    layout = find_layout(split_records(head, sep), options)
    kept_as_text = {match_column(name, layout.names) for name in options.named_columns}
    if layout.convention:
        kept_as_text |= {layout.convention.id, layout.convention.label}
    sample = [layout.sample[name] for name in layout.numeric]
    default = options.usual_decimal or ("." if sep == "," else None)
    decimal = options.decimal or find_decimal(sample, default)
    codes = _columns_with(sample, lambda cells: cells.str.contains(_CODE))
    number = rf"^ *([-+]?[0-9]*[{decimal or '.'}]?[0-9]+([eE][-+]?[0-9]+)?)?$"
    formatted = _columns_with(sample, lambda cells: ~cells.str.contains(number))
    numeric = [name for name in layout.numeric if name not in codes and name not in kept_as_text]
    return _Dialect(sep, decimal, layout, numeric, set(numeric) - formatted)


def _columns_with(columns: list[pl.Series], test: Callable[[pl.Series], pl.Series]) -> set[str]:
    """Test all columns in one call to Polars, as a table may have 50,000 of them."""
    if not columns:
        return set()
    found = test(pl.concat(columns, rechunk=True)).to_numpy().reshape(len(columns), -1)
    return {column.name for column, hits in zip(columns, found, strict=True) if hits.any()}


def _describe(dialect: _Dialect) -> list[str]:
    separator = SEPARATORS.get(dialect.sep, repr(dialect.sep))
    header = "a header" if dialect.layout.named else "no header"
    commas = " and decimal commas" if dialect.decimal == "," else ""
    return [f"Text separated by {separator}, with {header}{commas}.", *dialect.layout.notes]


def _parse_ahead(
    blocks: Iterator[Block], dialect: _Dialect
) -> Iterator[tuple[Block, pl.DataFrame | None, bool]]:
    """Yield each block, its rows if they are regular, and whether it is the last."""
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        waiting: deque[tuple[Block, Future[pl.DataFrame | None]]] = deque()
        for block in blocks:
            waiting.append((block, pool.submit(_parse_regular, block.text, dialect)))
            if len(waiting) > _BLOCKS_AHEAD:
                oldest, parsing = waiting.popleft()
                yield oldest, parsing.result(), False
        while waiting:
            oldest, parsing = waiting.popleft()
            yield oldest, parsing.result(), not waiting


def _convert_numbers(frame: pl.DataFrame, dialect: _Dialect) -> pl.DataFrame:
    """A column with an invalid cell stays text, so that a later error can quote the cell."""
    columns = frame.to_dict()
    texts = [columns[name] for name in dialect.numeric if columns[name].dtype == pl.String]
    if not texts or frame.is_empty():
        return frame
    cells = pl.concat(texts, rechunk=True)
    numbers = parse_numbers(cells, dialect.decimal)
    invalid = set((invalid_cells(cells, numbers) // frame.height).unique())
    for index, column in enumerate(texts):
        if index not in invalid:
            columns[column.name] = numbers.slice(index * frame.height, frame.height)
    return pl.DataFrame(columns)


def _parse_regular(text: bytes, dialect: _Dialect) -> pl.DataFrame | None:
    """Parse with Polars. Return None unless every line is valid UTF-8 and gives one full row."""
    width, sep = len(dialect.layout.names), dialect.sep.encode()
    quoted, n_lines = b'"' in text, _count(text, b"\n")
    padded = (sep == b" " and (b"  " in text or b"\t" in text)) or (quoted and sep + b' "' in text)
    if padded or n_lines * width > len(text) or (quoted and _has_stray_quote(text, dialect.sep)):
        return None
    # With decimal commas, Polars would read a thousands point as a decimal mark.
    risky = dialect.decimal == "," and (sep == b"," or b"." in text)
    frame = None if risky else _read_csv(text, dialect, dialect.plain)
    frame = _read_csv(text, dialect, set()) if frame is None else frame
    if frame is None or frame.height != n_lines:
        return None
    if frame.to_series(width - 1).has_nulls():  # Polars pads a short row silently.
        unquoted = re.sub(rb'"[^"\n]*"', b"", text) if quoted else text
        if _count(unquoted, sep) != n_lines * (width - 1):
            return None
    return frame


def _has_stray_quote(text: bytes, sep: str) -> bool:
    """Polars drops or misreads a quote that opens a cell, unless another one ends that cell."""
    mark = f"\\x{ord(sep):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|(?:[^"\n{mark}][^\n{mark}]*)?)'
    whole = pl.Series([text.decode()])
    return not whole.str.contains(rf"\A(?:{cell}[\n{mark}])*\z").item()


def _read_csv(text: bytes, dialect: _Dialect, floats: set[str]) -> pl.DataFrame | None:
    schema = {name: pl.Float64 if name in floats else pl.String for name in dialect.layout.names}
    commas = bool(floats) and dialect.decimal == ","
    try:
        return pl.read_csv(
            text, has_header=False, separator=dialect.sep, schema=schema, decimal_comma=commas
        )
    except pl.exceptions.PolarsError:
        return None


def _count(text: bytes, character: bytes) -> int:
    """Several times faster than bytes.count, and it releases the GIL."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _parse_by_line(text: bytes, dialect: _Dialect, lines: LineCount) -> pl.DataFrame:
    """Parse in Python, where each line is blank, a comment, a row or an error."""
    names = dialect.layout.names
    rows: list[list[str]] = []
    short, comments = [], []
    n_before = _count(text, b"\n")
    text = re.sub(rb"\n{100,}", b"\n", text)
    n_lines, quoted = _count(text, b"\n"), b'"' in text
    lines.empty += n_before - n_lines
    job = f"reading {n_lines:,} uneven lines into {len(names):,} columns"
    require_memory(n_lines * (300 + 40 * len(names)), job, "Give every row all its cells.")
    for _, cells in split_records(text.decode(), dialect.sep) if text else []:
        row = lines.rows + len(rows) + 1
        if quoted and (breaks := "".join(cells).count("\n")):
            lines.continued += breaks
            lines.first_continued = lines.first_continued or row
        if not any(map(str.strip, cells)):
            lines.empty += 1
            continue
        if len(cells) != len(names):
            if _is_comment(cells):
                comments.append(" ".join(cells))
                continue
            _check_width(cells, dialect, row)
            short += [row] * (len(cells) < dialect.layout.sample.width)
            cells = (cells + [""] * len(names))[: len(names)]
        rows.append(cells)
    lines.comments += len(comments)
    if comments:
        warn(f"skipped {counted(len(comments), 'line')} with no data")
    if short:
        lines.first_short = lines.first_short or short[0]
        warn(
            f"too few cells in {counted(len(short), 'row')}, the first being "
            f"{row_name(short[0] - 1)}: "
            "the last columns count as missing there. Check that the file is complete."
        )
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return frame.with_columns(pl.all().replace("", None))


def _is_comment(cells: list[str]) -> bool:
    only_text = len(cells) == 1 and any_numbers(pl.Series(cells))[0] is None
    return only_text or cells[0].startswith("# ") or cells[0] == "#"


def _check_width(cells: list[str], dialect: _Dialect, row: int) -> None:
    """A row may lack its last cells, except between spaces, where any cell could be missing."""
    width = len(dialect.layout.names)
    convention = dialect.layout.convention
    if convention and convention.n_rows and dialect.sep == " " and len(cells) < width:
        raise ValueError(
            f"{row_name(row - 1)} of {convention.n_rows:,} has only {len(cells):,} of its "
            f"{width:,} cells. "
            "The file is damaged or cut short. Copy or save it again."
        )
    if any(map(str.strip, cells[width:])) or dialect.sep == " ":
        raise ValueError(
            f"{row_name(row - 1)}, {dialect.sep.join(cells)[:60]!r}, has "
            f"{counted(len(cells), 'cell')}, "
            f"but the table has {counted(width, 'column')}. Correct the row, and quote text that "
            f"contains the separator. If that is not {dialect.sep!r}, name it with "
            f"{argument('sep')}."
        )
