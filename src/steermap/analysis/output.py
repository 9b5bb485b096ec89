"""An output folder whose earlier results are replaced only once all the new ones are complete."""

import shutil
import signal
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from steermap.runtime.arguments import argument
from steermap.runtime.files import destination, ready_to_replace, write_error, writing
from steermap.runtime.signals import handled_by
from steermap.runtime.temporary import temporary_folder

MODEL_FILE = "model.steermap"


def model_path(path: Path) -> Path:
    """A folder of results stands for its model file."""
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise ValueError(
            f"the folder {path} has no {MODEL_FILE}. Give a model file, or a folder that "
            "`steermap map` or `steermap update` wrote."
        )
    return path / MODEL_FILE if path.is_dir() else path


@contextmanager
def results_folder(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> Iterator[Path]:
    """Yield a folder to write in. Once the block has succeeded, its files move into `folder`.

    `names` are the files that the job can write. Any of them that it has not written this
    time is removed, so that results of two runs are never mixed. Other files are left alone.
    """
    _check_targets(folder, names, list(inputs))
    with ExitStack() as stack:
        stack.enter_context(made_folder(folder))
        with writing(folder):
            draft = stack.enter_context(temporary_folder(folder))
        try:
            yield draft
        except OSError as error:
            if isinstance(error.filename, str) and Path(error.filename).parent == draft:
                raise write_error(folder / Path(error.filename).name, error) from error
            raise
        _publish(draft, folder, names)


@contextmanager
def made_folder(folder: Path) -> Iterator[None]:
    """Make a folder and its parents, and remove them again if the block leaves them empty."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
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
        destination(target)  # A device or a pipe is refused before the work, not after it.


def _publish(draft: Path, folder: Path, names: Collection[str]) -> None:
    new = sorted(path.name for path in draft.iterdir())
    removals, arrivals = [], []
    with ExitStack() as stack:
        for name in sorted({*names, *new}):
            target = destination(folder / name) if name in new else folder / name
            with writing(folder / name):
                # A link may lead to another disk, and a rename works only within one.
                beside = stack.enter_context(temporary_folder(target.parent))
                if target.exists():
                    removals.append((target, beside / "earlier", folder / name))
                if name in new:
                    shutil.move(draft / name, beside / "new")
                    ready_to_replace(beside / "new", target)
                    arrivals.append((beside / "new", target, folder / name))
        _move_all_or_none(removals + arrivals)


def _move_all_or_none(moves: list[tuple[Path, Path, Path]]) -> None:
    """Each move is a source, a target, and the result to name if it fails."""
    done = []
    # The work is done by now, so a Ctrl-C has nothing left to stop.
    with handled_by(signal.SIG_IGN, signal.SIGINT, signal.SIGTERM):
        try:
            for source, target, result in moves:
                with writing(result):
                    source.replace(target)
                done.append((source, target))
        except OSError:  # On Windows, a result that is open in a spreadsheet cannot be moved.
            for source, target in reversed(done):
                target.replace(source)
            raise
