"""Read an input as one Table, be it data in memory, a file, or a file for each sample."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from steermap.runtime.wording import counted, listed
from steermap.tables.formats.detection import read_table
from steermap.tables.merging import merged_table
from steermap.tables.options import ReadOptions
from steermap.tables.sample_names import SampleFile, are_paths, input_paths, sample_files
from steermap.tables.samples import from_file, read_samples, with_samples
from steermap.tables.table import Table


def read_input(source: Any, options: ReadOptions, may_stay: bool = False) -> Table:
    """Like `read_table`, for several files too, and with what is known of each row's sample."""
    samples = read_samples(options)
    if not are_paths(source):
        return with_samples(read_table(source, options), [], samples, options)
    files, shared = sample_files(input_paths(source), options.shared_name)
    tables = [_read(file, options, may_stay and len(files) == 1) for file in files]
    if len(files) == 1:
        return with_samples(tables[0], files, samples, options)
    notes = [f"Stacked {counted(len(files), 'file')}: {listed([f.name for f in files], 12)}."]
    if not options.use_rep and any(table.axes for table in tables):
        tables = [_read(file, replace(options, use_rep="X")) for file in files]
        notes.append("Each file's components have axes of their own, so X is read instead.")
    table = merged_table({file.name: t for file, t in zip(files, tables, strict=True)}, options)
    table = replace(table, shared_name=shared, notes=[*notes, *table.notes])
    return with_samples(table, files, samples, options)


def input_name(source: Any) -> str:
    """Return what to call a path or a list of paths in a title. It holds no folder."""
    paths = input_paths(source)
    return paths[0].absolute().name if len(paths) == 1 else counted(len(paths), "file")


@contextmanager
def naming(file: SampleFile) -> Iterator[None]:
    """Say which of several files an error is about."""
    try:
        yield
    except ValueError as error:
        if not file.is_one_of_several:
            raise
        raise ValueError(f"{file.path}: {error}") from None


def _read(file: SampleFile, options: ReadOptions, may_stay: bool = False) -> Table:
    with naming(file):
        table = read_table(file.path, options, may_stay)
        if not file.is_one_of_several:
            return from_file(table, file)
        if not table.n_rows:
            raise ValueError("the file has no rows of data. Leave it out.")
    # What is said of every file is then said once.
    notes = [note.replace(f"Read {file.path.name} ", "Read a file ") for note in table.notes]
    return from_file(replace(table, notes=notes), file)
