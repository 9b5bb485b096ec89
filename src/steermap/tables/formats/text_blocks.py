"""A text file in any encoding or compression, as blocks of whole records in plain UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

BLOCK_BYTES = 16 << 20
LONGEST_LINE = 64 << 20
_PEEK = 1 << 12
_LONGEST_CELL_LINES = 2000
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class Block(NamedTuple):
    text: bytes
    # About how many bytes of text the file holds after this block, once it is unpacked.
    remaining: float
    encoding: str


def text_blocks(path: Path, block_bytes: int = BLOCK_BYTES) -> Iterator[Block]:
    """Yield the file's text, with every line ended by a newline alone."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic = file.peek(8)
        unpack = next((how for start, how in _UNPACKERS.items() if magic.startswith(start)), None)
        try:
            position = 0
            for text in _whole_records(_chunks(unpack(file) if unpack else file, block_bytes)):
                stored, position = max(file.tell() - position, 1), file.tell()
                text, encoding = _as_utf8(text)
                yield Block(text, (size - position) * len(text) / stored, encoding)
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, UnicodeError) as error:
            raise ValueError(
                f"{path.name} is damaged or cut short ({error}). Copy or save it again."
            ) from error


def record_end(text: bytes, stop: int | None = None) -> int:
    """Where the last whole record before `stop` ends; 0 if there is none."""
    last = end = text.rfind(b"\n", 0, stop) + 1
    if b'"' not in text:
        return last
    quotes = text.count(b'"', 0, end)
    for _ in range(_LONGEST_CELL_LINES):
        if quotes % 2 == 0 or end == 0:
            break
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    # A quote that never closes is a character like any other, such as the inch mark.
    return end if quotes % 2 == 0 and end else last


def _chunks(stream: Any, size: int) -> Iterator[bytes]:
    start = stream.peek(_PEEK)[:_PEEK]
    encoding = _wide_encoding(start)
    if encoding is None and (start.count(0) > len(start) / 20 or start.startswith(b"PK\x03\x04")):
        raise ValueError(
            "the file is not text, Parquet, Excel, NumPy or AnnData. "
            "Unpack it if it is an archive, or save it as CSV."
        )
    if start.startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    chunks = iter(lambda: stream.read(_up_to_line_end(stream, size)), b"")
    if encoding:
        return (text.encode() for text in codecs.iterdecode(chunks, encoding))
    return chunks


def _up_to_line_end(stream: Any, size: int) -> int:
    """A chunk that ends with a line needs no copying. Only a plain file can look ahead cheaply."""
    if not isinstance(stream, io.BufferedReader):
        return size
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(size))
    stream.seek(start)
    return size


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _whole_records(chunks: Iterator[bytes]) -> Iterator[bytes]:
    rest, after_return = b"", False
    for chunk in chunks:
        chunk = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b'"' in rest or b'"' in chunk:
            rest, chunk = b"", rest + chunk
        if end := record_end(chunk):
            yield rest + chunk[:end]
            rest = b""
        rest += chunk[end:]
        if len(rest) > LONGEST_LINE:
            raise ValueError(
                f"the file has a line of more than {LONGEST_LINE >> 20} MB, so it is no table. "
                "Save data as wide as that as npy, npz or h5ad."
            )
    if rest:
        yield rest if rest.endswith(b"\n") else rest + b"\n"


def _as_utf8(text: bytes) -> tuple[bytes, str]:
    if b"\0" in text or b"\x1a" in text[-3:]:  # Padding, and the end mark of old exports.
        text = text.translate(None, b"\0\x1a")
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace").encode(), "Windows-1252"
    return text, "Unicode"
