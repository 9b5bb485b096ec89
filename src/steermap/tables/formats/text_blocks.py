"""Read a text file, in any encoding or compression, as UTF-8 blocks of whole records."""

import codecs
import math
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
_CONTROLS = bytes([0, *range(2, 9), *range(14, 26), 127])  # The others may separate cells.
# Binary data read as UTF-16 has hardly any ASCII, whereas text has at least its line ends.
_MIN_ASCII_SHARE = 0.01
# Other legacy encodings cannot be told apart from the few words in a table of numbers.
_DETECTED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_DETECTED += ["cp1252"]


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
        for text, codec in _whole_records(_as_utf8(_decompressed(file, size), encoding, size)):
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
            f"{path.name} cannot be decoded ({error}). Name its encoding with "
            f"{argument('encoding')}, or save it as UTF-8."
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


def _as_utf8(
    chunks: Iterator[bytes], encoding: str | None, size: int
) -> Iterator[tuple[bytes, str]]:
    decoder, codec = None, "utf-8"
    for chunk in chunks:
        has_zeros = b"\0" in chunk
        # ASCII is the same in UTF-8 and Windows-1252, so the first other chunk decides.
        if decoder is None and (encoding or has_zeros or not chunk.isascii()):
            codec = codecs.lookup(encoding or _detect_encoding(chunk, len(chunk) < size)).name
            decoder = codecs.getincrementaldecoder(codec)()
        text = decoder.decode(chunk).encode() if decoder and codec != "utf-8" else chunk
        if _is_binary(text[:_BINARY_SAMPLE], codec):
            raise _not_text_error()
        if has_zeros or b"\x1a" in text[-3:]:  # Padding, and the DOS end-of-file mark.
            text = text.translate(None, b"\0\x1a")
        yield text.removeprefix(codecs.BOM_UTF8), codec
    if decoder:
        decoder.decode(b"", final=True)


def _is_binary(sample: bytes, codec: str) -> bool:
    if len(sample) - len(sample.translate(None, _CONTROLS)) > _MAX_CONTROL_SHARE * len(sample):
        return True
    n_ascii = len(sample.decode("ascii", "ignore"))
    return codec.startswith("utf-16-") and n_ascii < _MIN_ASCII_SHARE * len(sample)


def _detect_encoding(chunk: bytes, is_last: bool) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and ASCII files don't need it.

    # The sample must not end inside a character of any of the encodings.
    ends = (end for end in range(len(chunk) // 4 * 4, 0, -4) if chunk[end - 4 : end].isascii())
    sample = chunk if is_last else chunk[: next(ends, None)]
    if not (matches := from_bytes(sample, cp_isolation=_DETECTED, threshold=math.inf)):
        raise _not_text_error()
    # The library's threshold and ranking suit prose, and misjudge tables of numbers. A wrong
    # encoding either loses the line ends or splits characters, so it has fewer lines per character.
    return max(matches, key=lambda match: _lines_per_character(str(match))).encoding


def _lines_per_character(text: str) -> float:
    return (text.count("\n") + text.count("\r")) / (len(text) + 1)


def _not_text_error() -> ValueError:
    return ValueError(
        "the file is binary: it is not text in a known encoding, nor a supported format. "
        "Save it as CSV, or unpack it if it is an archive. If it is text, name its encoding with "
        f"{argument('encoding')}."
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
