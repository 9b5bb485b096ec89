"""An output folder whose earlier results are replaced only once all the new ones are complete."""

import os
import shutil
import signal
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from steermap.runtime.signals import handled_by
from steermap.tables.arguments import argument


@contextmanager
def results_folder(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> Iterator[Path]:
    """Yield a folder to write in. Once the block has succeeded, its files move into `folder`.

    `names` are the files that the job can write. Any of them that it has not written this
    time is removed, so that results of two runs are never mixed. Other files are left alone.
    """
    _check_targets(folder, names, list(inputs))
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".steermap-", suffix=".part", dir=folder))
    try:
        yield draft
        _publish(draft, folder, names)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        for path in made:
            with suppress(OSError):  # It holds results.
                path.rmdir()


def _check_targets(folder: Path, names: Collection[str], inputs: list[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(
            f"{argument('output', str(folder))} is a file. Name a folder for the results."
        )
    for target in (folder / name for name in names):
        if target.is_dir():
            raise ValueError(
                f"{target} is a folder, but a result has that name. "
                f"Choose another {argument('output')}."
            )
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise ValueError(
                f"the results would overwrite the input {target}. "
                f"Choose another folder with {argument('output')}."
            )


def _publish(draft: Path, folder: Path, names: Collection[str]) -> None:
    new = sorted(path.name for path in draft.iterdir())
    for name in new:
        with (draft / name).open("rb+") as written:
            os.fsync(written.fileno())
    earlier = Path(tempfile.mkdtemp(dir=draft))
    moves = [(folder / name, earlier / name) for name in {*names, *new} if (folder / name).exists()]
    moves += [(draft / name, folder / name) for name in new]
    done = []
    # The work is done by now, so a Ctrl-C has nothing left to stop.
    with handled_by(signal.SIG_IGN, signal.SIGINT, signal.SIGTERM):
        try:
            for source, target in moves:
                source.replace(target)
                done.append((source, target))
        except OSError:  # On Windows, a result that is open in a spreadsheet cannot be moved.
            for source, target in reversed(done):
                target.replace(source)
            raise
