"""Vectors that were computed before, kept in the user's cache folder by a digest of their text."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steermap.runtime.files import user_path
from steermap.runtime.notices import warn
from steermap.validation.matrix import Array

_WAIT_SECONDS = 60
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, cut, unread)"


class Encoded(NamedTuple):
    vector: Array
    # Whether the text is longer than the model reads, and whether it is in a script that it can't.
    is_cut: bool
    is_unread: bool


class VectorCache:
    """One SQLite file for each model, so runs can share it, and a killed one cannot damage it."""

    def __init__(self, fingerprint: str) -> None:
        from platformdirs import user_cache_dir

        folder = user_path(os.environ.get("STEERMAP_CACHE") or user_cache_dir("steermap"))
        self._path: Path | None = folder / "vectors" / f"{fingerprint}.sqlite"

    def get(self, texts: Iterable[str]) -> dict[str, Encoded]:
        found, query = {}, "SELECT vector, cut, unread FROM vectors WHERE key = ?"
        with self._database() as database:
            for text in texts:
                if row := database.execute(query, [_key(text)]).fetchone():
                    found[text] = Encoded(np.frombuffer(row[0], "<f4"), *map(bool, row[1:]))
        return found

    def add(self, encoded: Mapping[str, Encoded]) -> None:
        rows = [
            (_key(text), vector.astype("<f4").tobytes(), *flags)
            for text, (vector, *flags) in encoded.items()
        ]
        with self._database() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """A cache that fails costs only time: after a warning, an empty one stands in for it."""
        database = sqlite3.connect(":memory:")
        try:
            if self._path is not None:
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                (stored := sqlite3.connect(self._path, timeout=_WAIT_SECONDS)).execute(_TABLE)
                database = stored
        except (OSError, sqlite3.Error):
            self._give_up()
        try:
            with closing(database), database:
                database.execute(_TABLE)
                yield database
        except sqlite3.Error:
            self._give_up()

    def _give_up(self) -> None:
        self._path = None
        warn(
            "the cache of vectors cannot be used, so the next run will embed the texts again. "
            "Delete steermap's cache folder, or set STEERMAP_CACHE to one that can be written."
        )


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
