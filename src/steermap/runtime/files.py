"""Files are written whole or not at all, and a write that fails says what to do."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from steermap.runtime.temporary import temporary_folder

_NO_ROOM = "Free some space on that disk, or write to another one."
_NO_RIGHT = "Write to another folder, or check the permissions and that no program has it open."
_REMEDIES = {
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`), or write to another disk.",
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], _NO_ROOM),
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], _NO_RIGHT),
}


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. Unlike Path.expanduser, this accepts a name such as ~draft.csv."""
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
        yield (draft := folder / target.name)
        ready_to_replace(draft, target)
        draft.replace(target)


def destination(path: Path) -> Path:
    """Return the file that a write to `path` changes, which must not be a folder or a device."""
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder. Name a file.")
    if (path.exists() or target.is_symlink()) and not target.is_file():
        raise OSError(f"cannot write {path}: it is not an ordinary file. Name another.")
    return target


def ready_to_replace(draft: Path, target: Path) -> None:
    """Flush a finished draft to disk, and give it the owner and permissions of `target`."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    if not target.exists():
        return
    earlier = target.stat()
    if sys.platform != "win32":
        for owner in (-1, earlier.st_gid), (earlier.st_uid, -1):
            with suppress(OSError):  # Only root may give a file away.
                os.chown(draft, *owner)
    if draft.stat().st_mode != earlier.st_mode:
        shutil.copymode(target, draft)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a failure in the block name `path`, and not a draft or no file at all."""
    try:
        yield
    except OSError as error:
        raise write_error(path, error) from error


def write_error(path: Path, error: Exception) -> OSError:
    """Return the system's error for `path`, with the remedy as a note."""
    in_text = re.search(r"os error (\d+)", str(error))  # Polars gives the number only in this way.
    number = getattr(error, "errno", None) or (int(in_text[1]) if in_text else errno.EIO)
    reason = os.strerror(number) if in_text else getattr(error, "strerror", None) or str(error)
    failure = OSError(number, reason, str(path))
    failure.add_note(_REMEDIES.get(number, "Check the path, its permissions and the disk."))
    return failure
