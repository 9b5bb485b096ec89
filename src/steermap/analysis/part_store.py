"""The finished parts of a job, kept next to its output until the output is complete."""

import re
from contextlib import suppress
from pathlib import Path

import polars as pl

from steermap.analysis.output import made_folder
from steermap.analysis.placing import PlacedPart
from steermap.runtime.files import whole_stream, writing
from steermap.tables.csv_writer import append_csv

# A name that starts with an underscore is skipped by readers of Parquet folders.
_FOLDER = "_{output}.parts"
_PART = r"(\d+)-([0-9a-f]{32})\.parquet"


class PartStore:
    """A part's file is named by its digest, so it is never mistaken for another job's."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._folder = output.with_name(_FOLDER.format(output=output.name))
        self._accepted: dict[int, Path] = {}
        names = [file.name for file in self._folder.iterdir()] if self._folder.is_dir() else []
        found = (re.fullmatch(_PART, name) for name in names)
        self.digests = {int(match[1]): match[2] for match in found if match}

    def add(self, part: PlacedPart) -> None:
        path = self._path(part.index, part.digest)
        if part.rows is not None:
            if part.index in self.digests:
                self._path(part.index, self.digests[part.index]).unlink(missing_ok=True)
            with writing(self._output), made_folder(self._folder), whole_stream(path) as stream:
                part.rows.write_parquet(stream)
        self._accepted[part.index] = path

    def finish(self) -> None:
        """Join the added parts, in order, into the output. Then remove all parts."""
        paths = [self._accepted[index] for index in sorted(self._accepted)]
        try:
            with whole_stream(self._output) as stream:
                if self._output.suffix.lower() == ".csv":
                    for path in paths:
                        append_csv(_scan([path]).collect(), stream, header=path is paths[0])
                else:
                    _scan(paths).sink_parquet(stream)
        except pl.exceptions.PolarsError as error:
            raise OSError(
                f"cannot join the parts in {self._folder} ({error}). "
                "If the disk has room, delete that folder and run the job again."
            ) from error
        for file in self._folder.iterdir():
            if re.search(_PART, file.name):
                file.unlink()
        with suppress(OSError):  # It holds a file that is not ours.
            self._folder.rmdir()

    def _path(self, index: int, digest: str) -> Path:
        return self._folder / f"{index:06}-{digest}.parquet"


def _scan(parts: list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(parts, glob=False, hive_partitioning=False)
