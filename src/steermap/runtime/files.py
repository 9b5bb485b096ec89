"""Files are written whole or not at all, and a write that fails says what to do."""

import errno
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from steermap.runtime.temporary import temporary_folder

_NO_ROOM = "Free some space on that disk, or write to another one."
_NO_RIGHT = "Write to another folder, or check the permissions and that no program has it open."
_REMEDIES = {
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`), or write to another disk.",
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], _NO_ROOM),
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], _NO_RIGHT),
}


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. Unlike Path.expanduser, this accepts a name such as ~notes.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded.

    An earlier file's permissions are kept, and a symbolic link is followed.
    """
    named = user_path(path)
    target = destination(named)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {named}: there is no folder {target.parent}")
    with writing(named), temporary_folder(target.parent) as folder:
        yield (temporary := folder / target.name)
        ready_to_replace(temporary, target)
        temporary.replace(target)


@contextmanager
def whole_stream(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """`whole_file` as a stream for Polars, whose own errors lose the system's error number."""
    with whole_file(path) as temporary, temporary.open("wb") as file:
        stream = _ErrorKeeper(file)
        try:
            yield cast(IO[bytes], stream)
        finally:
            if stream.error:
                raise stream.error


class _ErrorKeeper(io.RawIOBase):
    """It has no file descriptor, so every write passes through Python."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise


def destination(path: Path) -> Path:
    """Return the file that a write to `path` changes, which must not be a folder or a device."""
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder. Name a file.")
    if (path.exists() or target.is_symlink()) and not target.is_file():
        raise OSError(f"cannot write {path}: it is not an ordinary file. Name another.")
    return target


def ready_to_replace(temporary: Path, target: Path) -> None:
    """Flush a finished file to disk, and give it the owner and permissions of `target`."""
    with temporary.open("rb+") as written:
        os.fsync(written.fileno())
    if not target.exists():
        return
    earlier = target.stat()
    if sys.platform != "win32":
        for owner in (-1, earlier.st_gid), (earlier.st_uid, -1):
            with suppress(OSError):  # Only root may give a file away.
                os.chown(temporary, *owner)
    if temporary.stat().st_mode != earlier.st_mode:
        shutil.copymode(target, temporary)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a failure in the block name `path`, and not a temporary file or no file at all."""
    try:
        yield
    except OSError as error:
        raise write_error(path, error) from error


def write_error(path: Path, error: OSError) -> OSError:
    """Return the system's error for `path`, with the remedy as a note."""
    number = error.errno or errno.EIO
    failure = OSError(number, error.strerror or str(error), str(path))
    failure.add_note(_REMEDIES.get(number, "Check the path, its permissions and the disk."))
    return failure
