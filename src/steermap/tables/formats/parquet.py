"""A Parquet file, or a folder of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from steermap.runtime.memory import require_memory
from steermap.tables.table import Table, counted, first_line, literal_name

_BATCH_CELLS = 4 << 20


def parquet_files(path: Path) -> list[Path]:
    """The file itself, or a folder's Parquet files in order of name, less writers' side files."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )
    if not files:
        raise ValueError(f"{path} is a folder with no Parquet files in it. Name a file.")
    return files


def read_parquet(path: Path) -> Table:
    files = parquet_files(path)
    with explained(path):
        scans = [scan_file(file, path) for file in files]
        n_cells = sum(count_rows(scan) for scan in scans) * cells_per_row(scans[0])
        instead = "Map it with --fit-sample, which holds only a sample in memory."
        require_memory(16 * n_cells, f"reading {path.name}", instead)
        names = scans[0].collect_schema().names()
        if any(set(scan.collect_schema()) != set(names) for scan in scans):
            raise ValueError(f"the files in {path} differ in their columns. Keep one table there.")
        frame = pl.concat(scans, how="diagonal_relaxed").collect()
    return Table(frame, notes=[f"{counted(len(files), 'Parquet file')}."] * path.is_dir())


def parquet_batches(path: Path) -> Iterator[Table]:
    first_row = 0
    for file in parquet_files(path):
        with explained(file):
            scan = scan_file(file, path)
            size = max(_BATCH_CELLS // cells_per_row(scan), 1)
            for start in range(0, count_rows(scan), size):
                frame = scan.slice(start, size).collect()
                yield Table(frame, first_row=first_row)
                first_row += frame.height


def scan_file(file: Path, root: Path) -> pl.LazyFrame:
    """Folders named column=value, as Spark and Arrow write them, become columns."""
    scan = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
    scan = scan.rename(literal_name)
    parts = [part.split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part]
    return scan.with_columns(pl.lit(value).alias(name) for name, value in parts)


def count_rows(scan: pl.LazyFrame) -> int:
    return int(scan.select(pl.len()).collect().item())


def cells_per_row(scan: pl.LazyFrame) -> int:
    schema = scan.collect_schema()
    if not any(dtype.is_nested() for dtype in schema.values()):
        return max(len(schema), 1)
    cells = (cell for row in scan.head(1).collect().rows() for cell in row)
    return max(sum(len(cell) if isinstance(cell, list) else 1 for cell in cells), 1)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(
            f"{path.name} cannot be read as Parquet ({first_line(error)}). Copy or save it again."
        ) from error
