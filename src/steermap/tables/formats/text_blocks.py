"""Read a text file, in any encoding or compression, as UTF-8 blocks of whole records."""

import codecs
import json
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xopen import xopen

from steermap.runtime.arguments import argument

# Enough for Polars to keep every core busy, while several blocks fit in memory at once.
BLOCK_BYTES = 16 << 20
MAX_LINE_BYTES = 64 << 20
# A quote that is still open after this many lines is an ordinary character, such as an inch mark.
_MAX_CELL_LINES = 2000
# Some binary files decode without an error, but unlike text they contain many control characters.
_BINARY_SAMPLE, _MAX_CONTROL_SHARE = 4096, 0.05
_CONTROL = re.compile(r"[\0\x02-\x08\x0e-\x19\x7f\ufffd]")  # Others may separate cells.


class Block(NamedTuple):
    text: bytes
    # An estimate of the bytes of text after this block, once decompressed.
    remaining: float
    # The file's encoding, as `codecs` names it.
    encoding: str


def text_blocks(
    path: Path, encoding: str | None, size: int = BLOCK_BYTES
) -> Generator[Block, None, None]:
    """Yield the file's text with Unix line ends. UTF-8 is left for the parser to validate."""
    file_size, position, stored, unpacked = path.stat().st_size, 0, 1, 0
    # xopen would trust a name's suffix over the content, so it gets a file without a name.
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        for text, codec in _whole_records(_as_utf8(_decompressed(file, size), encoding)):
            if file.tell() > position:
                stored, position, unpacked = file.tell() - position, file.tell(), 0
            unpacked += len(text)
            yield Block(text, (file_size - position) * unpacked / stored, codec)


def encoding_notes(encoding: str, subject: str) -> list[str]:
    name = encoding.upper().replace("CP125", "Windows-125")
    return [] if encoding == "utf-8" else [f"{subject} is read as {name}."]


@contextmanager
def decoding_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} cannot be decoded ({error}). It is not text, or has another encoding: "
            f"name that with {argument('encoding')}, or save it as UTF-8."
        ) from error


def record_end(text: bytes, stop: int | None = None) -> int:
    """Return where the last whole record before `stop` ends, or 0 if there is none."""
    last = end = text.rfind(b"\n", 0, stop) + 1
    if b'"' not in text:
        return last
    quotes = text.count(b'"', 0, end)
    for _ in range(_MAX_CELL_LINES):
        if quotes % 2 == 0 or end == 0:
            break
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    return end if quotes % 2 == 0 and end else last


def _decompressed(file: BinaryIO, size: int) -> Iterator[bytes]:
    try:
        stream = xopen(file, "rb", threads=0)
        while chunk := stream.read(_to_line_end(file, size) if stream is file else size):
            yield chunk
    except Exception as error:  # Each decompressor has its own error classes.
        raise ValueError(f"the file is damaged or cut short ({error}). Copy it again.") from error


def _to_line_end(file: BinaryIO, size: int) -> int:
    """Extend a read to the end of a line, so that the chunk is a block without being copied."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(size))
    file.seek(start)
    return size


def _as_utf8(chunks: Iterator[bytes], encoding: str | None) -> Iterator[tuple[bytes, str]]:
    decoder, codec = None, "utf-8"
    for chunk in chunks:
        has_zeros = b"\0" in chunk
        # ASCII is the same in UTF-8 and Windows-1252, so the first other chunk decides.
        if decoder is None and (encoding or has_zeros or not chunk.isascii()):
            codec = codecs.lookup(encoding or _encoding_of(chunk)).name
            decoder = codecs.getincrementaldecoder(codec)()
        text = decoder.decode(chunk).encode() if decoder and codec != "utf-8" else chunk
        _refuse_binary(text[:_BINARY_SAMPLE].decode(errors="ignore"))
        if has_zeros or b"\x1a" in text[-3:]:  # Padding, and the DOS end-of-file mark.
            text = text.translate(None, b"\0\x1a")
        yield text.removeprefix(codecs.BOM_UTF8), codec
    if decoder:
        decoder.decode(b"", final=True)


def _encoding_of(chunk: bytes) -> str:
    """Unicode shows in the first bytes. Text that is not valid UTF-8 counts as Windows-1252."""
    if (codec := json.detect_encoding(chunk)) == "utf-8":
        try:
            codecs.getincrementaldecoder(codec)().decode(chunk)
        except UnicodeDecodeError:
            _refuse_binary(chunk[:_BINARY_SAMPLE].decode("cp1252", "replace"))
            return "cp1252"
    return codec.removesuffix("-sig")


def _refuse_binary(text: str) -> None:
    if len(_CONTROL.findall(text)) > _MAX_CONTROL_SHARE * len(text):
        raise ValueError(
            "the file is binary: it is not text in a known encoding, nor a supported format. "
            "Save it as CSV, or unpack it if it is an archive. If it is text, name its encoding "
            f"with {argument('encoding')}."
        )


def _whole_records(chunks: Iterator[tuple[bytes, str]]) -> Iterator[tuple[bytes, str]]:
    rest, after_return = bytearray(), False  # It grows in place, however long a line is.
    for chunk, codec in chunks:
        chunk = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        longest = len(rest) - rest.rfind(b"\n") - 1 + max(chunk.find(b"\n"), 0)
        if b'"' in rest or b'"' in chunk:
            rest, chunk = bytearray(), bytes(rest) + chunk
        if longest <= MAX_LINE_BYTES and (end := record_end(chunk)):
            yield bytes(rest) + chunk[:end], codec
            rest, chunk = bytearray(), chunk[end:]
        rest += chunk
        if len(rest) > MAX_LINE_BYTES:
            raise ValueError(
                f"the file has a line of more than {MAX_LINE_BYTES >> 20} MB. "
                "Save such wide data as npy, npz or h5ad."
            )
    if rest:
        yield bytes(rest.removesuffix(b"\n")) + b"\n", codec
