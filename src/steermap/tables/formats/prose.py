"""Texts with no table around them: a file with one on each line, or a list in memory."""

import csv
import io
import os
import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.runtime.notices import held_back
from steermap.tables.columns.kinds import IMAGE_FILE
from steermap.tables.columns.privacy import holds_prose
from steermap.tables.formats.records import split_records
from steermap.tables.formats.text_blocks import decoding_errors, text_blocks
from steermap.tables.formats.whole_text import decoded_text
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, distinct_names, match_column

_SEPARATORS = ",;\t|"
_HEAD_BYTES, _HEAD_LINES = 64 << 10, 200
# In a table, this share of the lines has the same number of cells, and more characters are digits.
_SAME_WIDTH_SHARE, _MAX_DIGIT_SHARE = 0.8, 0.15
_COLUMN_NAME = re.compile(r'"?\w+( \w+){0,2}"?')
# Comments, or a title and an empty line, above a header of one word.
_TITLE = re.compile(r'((("?#|sep=).*\n)+|(?!\w+\n)(.+\n){1,6}?("")?\n)(?=\w+\n)')
# In a sentence, a space follows a comma, unless it is inside a number.
_BETWEEN_CELLS = re.compile(r"\t|[;|]\S|,[^\s\d]|\D,\d")
_FILE_NAME = re.compile(r"\S*\*\S*|.*\w\.\w{1,8}")


def prose_table(path: Path, options: ReadOptions) -> Table | None:
    """Return a file's texts, or None if it is a table. Commas and spaces split nothing here."""
    if options.sep or options.transpose or options.columns or options.categorical:
        return None
    blocks = text_blocks(path, options.encoding, _HEAD_BYTES)
    with decoding_errors(path), held_back(), closing(blocks):
        head = next((block.text for block in blocks), b"")[:_HEAD_BYTES].decode(errors="ignore")
    is_plain = ".txt" in map(str.lower, path.suffixes)
    start = title.end() if not is_plain and (title := _TITLE.match(head)) else 0
    lines = [line for line in head[start:].split("\n") if line.strip()][:_HEAD_LINES]
    if not lines or not _are_texts(lines, is_plain, options):
        return None
    whole = decoded_text(path, options.encoding)[start:]
    texts = whole.split("\n") if is_plain else _unquoted(whole)
    texts = [text for text in texts if text.strip()]
    first = texts[0].strip()
    has_header = first.lower() == "text" if is_plain else bool(_COLUMN_NAME.fullmatch(first))
    has_header = has_header if options.header is None else bool(options.header)
    (name,) = distinct_names([texts.pop(0) if has_header else "text"])
    note = f"Read one text from each line, with {'a' if has_header else 'no'} header."
    skipped = [f"Skipped the title above the header {name!r}."] if start else []
    return Table(pl.DataFrame({name: texts}, {name: pl.String}), notes=[note, *skipped])


def _are_texts(lines: list[str], is_plain: bool, options: ReadOptions) -> bool:
    first = lines[0].strip()
    if _BETWEEN_CELLS.search(first) or not isinstance(options.header, bool | None):
        return False
    if options.embed and match_column(options.embed, [first.strip('"')]) and " " not in first:
        return True
    if is_plain and options.embed and " " in first:
        cells = re.split(f"[{_SEPARATORS}]", first.replace('"', ""))
        if not match_column(options.embed, cells):
            return True
    head = "\n".join(lines)
    if sum(map(str.isdigit, head)) > _MAX_DIGIT_SHARE * len(head):
        return False
    for sep in _SEPARATORS:
        widths = Counter(len(record.cells) for record in split_records(head, sep))
        width, count = widths.most_common(1)[0]
        if width > 1 and count >= _SAME_WIDTH_SHARE * widths.total():
            return False
    return holds_prose(pl.Series(lines))


def _unquoted(whole: str) -> list[str]:
    """A one-column CSV file may quote a text, which can then span lines, or leave commas bare."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(whole), 2**31 - 1)))
    try:
        return [",".join(cells) for cells in csv.reader(io.StringIO(whole), strict=True)]
    except csv.Error:  # The quotes belong to the texts.
        return whole.split("\n")


def texts_as_frame(source: Any) -> Any:
    """Return a list, array or series of texts as a table, and any other source as it is."""
    is_list = isinstance(source, list | tuple)
    if not (is_list or (hasattr(source, "dtype") and np.ndim(source) == 1)):
        return source
    cells = [cell if isinstance(cell, str) else None for cell in source]
    texts = [cell for cell in cells[:_HEAD_LINES] if cell is not None]
    if not texts or any(isinstance(cell, os.PathLike) for cell in source):
        return source
    files = [text for text in texts if _FILE_NAME.fullmatch(text) or os.path.exists(text)]  # noqa: PTH110
    if is_list and sum(not re.search(IMAGE_FILE, file) for file in files) >= len(texts) / 2:
        return source
    return pl.DataFrame({"text": cells}, {"text": pl.String})
