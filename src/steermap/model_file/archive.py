"""The zip of a model file: its version, its checksums, one JSON document and the arrays."""

import hashlib
import json
import math
import zlib
from collections.abc import Mapping
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from numpy.lib import format as npy

from steermap import __version__
from steermap.runtime.memory import require_memory
from steermap.validation.matrix import Array

FORMAT = "steermap-model"
VERSION = 3

_HEADER, _DOCUMENT = "format.json", "model.json"
_MAX_HEADER_BYTES = 1 << 20  # A real one takes a few kilobytes.
_JSON_GROWTH = 30  # Parsed JSON can take this many times the memory of its text.
# What zipfile, json and NumPy raise on bytes that are not what they should be.
_BAD_BYTES = (
    BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error,
)  # fmt: skip


class ModelFileError(ValueError):
    """The file is damaged, is not a model file, or comes from a newer release."""


def damaged(name: str, why: object) -> ModelFileError:
    return ModelFileError(f"{name} is damaged ({why}). Copy it again, or save the model again.")


def too_new(name: str, why: str) -> ModelFileError:
    return ModelFileError(
        f"{name} comes from a newer steermap than this one, {__version__}: {why}. "
        "Upgrade steermap to open it."
    )


def write_archive(file: IO[bytes], document: Any, arrays: Mapping[str, Array]) -> None:
    """Equal contents give equal bytes, as a bare ZipInfo holds no clock time."""
    with ZipFile(file, "w") as archive:
        archive.writestr(_entry(_DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(_entry(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)
        header = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "sha256": {name: _checksum(archive, name) for name in archive.namelist()},
        }
        archive.writestr(_entry(_HEADER), json.dumps(header, indent=1))


def read_archive(file: IO[bytes], name: str) -> tuple[Any, dict[str, Array]]:
    """Return the document and the arrays, once every size and checksum has been checked."""
    try:
        with _open(file, name) as archive:
            checksums = _read_header(archive, name)["sha256"]
            require_memory(
                sum(archive.getinfo(member).file_size for member in checksums)
                + archive.getinfo(_DOCUMENT).file_size * _JSON_GROWTH,
                f"opening {name}",
                "Open it on a larger machine, or fit the model on fewer rows.",
            )
            members = [member for member in checksums if member != _DOCUMENT]
            for member in _DOCUMENT, *members:
                if _checksum(archive, member) != checksums[member]:
                    raise damaged(name, f"{member} does not match its checksum")
            arrays = {member: _read_array(archive, member) for member in members}
            return _read_json(archive, _DOCUMENT), arrays
    except (ModelFileError, MemoryError):
        raise
    except _BAD_BYTES as error:
        raise damaged(name, error) from error


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name)
    entry.external_attr = 0o644 << 16  # The permissions that unzip gives it.
    return entry


def _checksum(archive: ZipFile, name: str) -> str:
    digest = hashlib.sha256()
    with archive.open(name) as member:
        while block := member.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _not_a_model(name: str) -> ModelFileError:
    return ModelFileError(
        f"{name} is not a steermap model file. Give a file that steermap.save wrote, "
        "or the model.steermap that `steermap map` wrote."
    )


def _open(file: IO[bytes], name: str) -> ZipFile:
    if file.read(2) != b"PK":
        raise _not_a_model(name)
    try:
        return ZipFile(file)
    except BadZipFile:
        raise damaged(name, "its end is missing or unreadable") from None


def _read_header(archive: ZipFile, name: str) -> Any:
    if _HEADER not in archive.namelist() or archive.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES:
        raise _not_a_model(name)
    header = _read_json(archive, _HEADER)
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _not_a_model(name)
    if header["version"] > VERSION:
        raise too_new(name, f"it has format {header['version']}, from {header.get('written_by')}")
    return header


def _read_json(archive: ZipFile, name: str) -> Any:
    with archive.open(name) as member:  # Unpack no more than the size that was checked.
        return json.loads(member.read(archive.getinfo(name).file_size))


def _read_array(archive: ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} is not of the size that it states")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
