"""Arrow IPC files and streams. Feather is the same as the former."""

import struct
from pathlib import Path

import polars as pl

from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.parquet import UNNAMED_INDEX, index_columns
from steermap.tables.formats.parquet_types import (
    POLARS_ERRORS,
    allow_time_offsets,
    with_plain_types,
)
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, require_table_memory

_FILE_MARK = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_arrow(path: Path, options: ReadOptions) -> Table:
    size = path.stat().st_size
    require_table_memory(2 * size, f"reading {path.name}")
    allow_time_offsets()
    with damage_errors(path, "Arrow", EOFError, OSError, *POLARS_ERRORS), path.open("rb") as file:
        start = file.read(len(_FILE_MARK))
        if start.startswith(b"FEA1"):
            raise ValueError(
                f"{path.name} is in version 1 of Feather, which is not supported. Save it again "
                "with pyarrow or R's arrow package."
            )
        is_stream = start != _FILE_MARK
        file.seek(max(size - len(_END_OF_STREAM), 0))
        # A stream that is cut between two batches would otherwise lose rows in silence.
        if not file.read().endswith(_END_OF_STREAM if is_stream else _FILE_MARK):
            raise EOFError("its end mark is missing")
        file.seek(0)
        frame = pl.read_ipc_stream(file) if is_stream else pl.read_ipc(file)
        frame = with_plain_types(frame.lazy()).collect()
        # Polars does not give the schema's metadata, which is text in the first message.
        file.seek(0 if is_stream else 8)
        mark, length = struct.unpack("<ii", file.read(8))
        schema = file.read(max(length, 0)) if mark == -1 else b""
        index = index_columns(schema.decode(errors="replace"))
    index += filter(UNNAMED_INDEX.fullmatch, frame.columns)
    return Table(frame, metadata=index, notes=[f"Arrow {'stream' if is_stream else 'file'}."])
