"""Read the two embeddings that `compare --spaces` names."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from steermap.cli.console import log
from steermap.runtime.arguments import argument_style
from steermap.runtime.notices import held_back, warn
from steermap.tables.dataset import Dataset
from steermap.tables.formats.detection import file_format
from steermap.tables.reading import read
from steermap.tables.sample_names import input_paths

# In these a space is a named matrix. In any other format it is a column of vectors.
_FORMATS_OF_MATRICES = ("hdf5", "zarr", "npz", "matlab")
_OTHER_CHOICES_OF_FEATURES = {"columns", "use_rep", "categorical", "transpose", "embed", "embedder"}


def space_names(typed: str, methods: list[str], reading: dict[str, Any]) -> list[str]:
    names = [name.strip() for name in typed.split(",") if name.strip()]
    if len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"--spaces takes two different names, such as old,new; got {typed!r}")
    if methods:
        raise ValueError(
            "--spaces compares two embeddings under the default method, and --methods compares "
            "methods on one embedding. Give one of the two."
        )
    for option in sorted(reading.keys() & _OTHER_CHOICES_OF_FEATURES):
        flag = f"--{option.replace('_', '-')}"
        raise ValueError(f"--spaces says what the features are, so leave out {flag}.")
    return names


def read_spaces(paths: list[Path], names: list[str], reading: dict[str, Any]) -> dict[str, Dataset]:
    """Return each space as a data set. The first has the notes and warnings of both."""
    is_named = file_format(input_paths(paths)[0]) in _FORMATS_OF_MATRICES
    # Standardising an embedding would change the very neighbours that are compared.
    reading = {"scale": "none", "precomputed": False} | reading
    spaces = {name: _read_space(paths, name, is_named, reading) for name in names}
    notes = _merged({name: data.notes for name, data in spaces.items()})
    warnings = _merged({name: data.warnings for name, data in spaces.items()})
    for note in notes:
        log(note)
    for warning in warnings:
        warn(warning)
    return spaces | {names[0]: replace(spaces[names[0]], notes=notes, warnings=warnings)}


def _read_space(paths: list[Path], name: str, is_named: bool, reading: dict[str, Any]) -> Dataset:
    option, usual = "use_rep" if is_named else "columns", argument_style.get()

    def style(argument: str, value: object) -> str:
        """Messages name the flag that the user typed."""
        if argument == option:
            return usual("spaces", None if is_named else name)
        return usual(argument, value)

    token = argument_style.set(style)
    try:
        with held_back():
            data = read(paths, **reading, **{option: name})
    finally:
        argument_style.reset(token)
    if data.X.shape[1] == 1 and "pca" not in reading:
        raise ValueError(f"--spaces: {name!r} holds one number for each row. Name the vectors.")
    return data


def _merged(sentences: dict[str, list[str]]) -> list[str]:
    """What holds for both spaces is said once, and the rest under its space's name."""
    first, second = sentences.values()
    shared = [text for text in first if text in second]
    own = [(name, text) for name, texts in sentences.items() for text in texts]
    return shared + [f"{name}: {text}" for name, text in own if text not in shared]
