"""Give a library the whole of a text file, whatever its encoding and compression."""

import io
from pathlib import Path

from steermap.runtime.notices import warn
from steermap.tables.formats.text_blocks import decoding_errors, text_blocks
from steermap.tables.table import require_table_memory

# The text itself, and what is parsed from it.
_MEMORY_PER_BYTE = 3
_TAIL_BYTES = 16


def whole_text(path: Path, encoding: str | None) -> io.BytesIO:
    """Return the text as UTF-8, with a Unix line end after every line."""
    text = io.BytesIO()
    with decoding_errors(path):
        for block in text_blocks(path, encoding):
            n_bytes = text.tell() + len(block.text) + block.remaining
            require_table_memory(_MEMORY_PER_BYTE * n_bytes, f"reading {path.name}")
            text.write(block.text)
    text.seek(0)
    return text


def decoded_text(path: Path, encoding: str | None) -> str:
    with decoding_errors(path):
        return whole_text(path, encoding).getvalue().decode()


def warn_if_unfinished(path: Path, text: io.BytesIO) -> None:
    """A file that is cut inside its last number still parses. Only the line end is missing."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        tail = file.read()
    if tail[-1:].isdigit() and text.getbuffer()[-len(tail) - 1 : -1] == tail:
        warn(f"the last line of {path.name} has no line end. Check that the file is not cut short.")
