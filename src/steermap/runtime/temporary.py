"""Hidden folders for unfinished files. A later run removes those that a killed run left."""

import hashlib
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from locket import LockError, lock_file

_LOCK, _FILES = "lock", "files"
# Some network file systems show a lock only on the machine that holds it. So another machine's
# folder counts as abandoned only after longer than any run takes.
_ABANDONED_SECONDS = 7 * 24 * 3600


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder below `parent`, which is removed when the block ends."""
    folder = parent.resolve() / f"{_prefix()}{secrets.token_hex(4)}.part"
    folder.mkdir()  # Not mkdtemp: on Windows, its files would be their owner's alone for good.
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError):  # Not every file system has permissions.
            folder.chmod(folder.stat().st_mode & ~0o077)  # The file to replace may be private.
        with suppress(OSError):  # Without locks, no other run can claim the folder either.
            stack.enter_context(lock_file(str(folder / _LOCK)))
        _remove_abandoned(folder)
        (folder / _FILES).mkdir()
        yield folder / _FILES


def _prefix() -> str:
    return f".steermap-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]}-"


def _remove_abandoned(own: Path) -> None:
    """The system releases the lock of a process that dies, however it dies."""
    for folder in own.parent.glob(".steermap-*.part"):
        with suppress(OSError, LockError):
            found = folder.lstat()
            if folder == own or folder.is_symlink() or found.st_uid != own.stat().st_uid:
                continue
            # A run makes its folder of files only once it holds the lock.
            was_locked_here = folder.name.startswith(_prefix()) and (folder / _FILES).exists()
            if was_locked_here or time.time() - found.st_mtime > _ABANDONED_SECONDS:
                with lock_file(str(folder / _LOCK), timeout=0):
                    pass  # Windows cannot remove a file that is open.
                shutil.rmtree(folder)
