"""Find the files that make up a folder's Parquet table."""

from collections import Counter
from pathlib import Path

from natsort import natsorted

# These keep old versions of their rows in Parquet files, and a log that says which still count.
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake",
    "metadata/*.metadata.json*": "an Iceberg",
    ".hoodie": "a Hudi",
    "snapshot/snapshot-*": "a Paimon",
}


def parquet_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's data files in natural order: part.2, then part.10."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if _holds_rows(file, path))
    _refuse_versioned_table(path, files)
    if not files:
        suffixes = Counter(file.suffix for file in sorted(path.glob("[!.]*.*")))
        pattern = path / f"*{max(suffixes, key=suffixes.__getitem__, default='.csv')}"
        raise ValueError(
            f"{path} is a folder with no Parquet files in it. Name a file, or stack several by a "
            f"pattern such as '{pattern}'."
        )
    return natsorted(files, key=lambda file: file.relative_to(path).parts)


def _holds_rows(file: Path, root: Path) -> bool:
    names = file.relative_to(root).parts
    hidden = any(name[0] == "." or (name[0] == "_" and "=" not in name) for name in names)
    if hidden or not file.is_file():
        return False
    if file.suffix.lower() in (".parquet", ".pq", ".parq"):
        return True
    if file.suffix:  # Such as a backup, or a download that has not finished.
        return False
    with file.open("rb") as stream:  # Hive and Athena write files with no suffix.
        return stream.read(4) == b"PAR1"


def _refuse_versioned_table(root: Path, files: list[Path]) -> None:
    """The log may also be below `root`, or above it if `root` is a partition or a data folder."""
    folders = {root / folder for file in files for folder in file.relative_to(root).parents}
    above = root.resolve()
    while "=" in above.name or above.name == "data":
        folders.add(above := above.parent)
    for folder in sorted({root, *folders}):
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise ValueError(
                    f"{folder} is {kind} table, whose files also hold deleted and replaced rows. "
                    "Export the table to plain Parquet, and name that file or folder."
                )
