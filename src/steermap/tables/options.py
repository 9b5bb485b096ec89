"""The options for reading a file."""

import os
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from steermap.runtime.arguments import argument
from steermap.runtime.files import user_path
from steermap.runtime.wording import listed
from steermap.validation.parameters import check_choice, check_whole, nearest_match

Scale = Literal["auto", "standard", "none"]
Missing = Literal["median", "error"]
Recipe = Literal["auto", "counts", "cytometry", "none"]
ROLES = ("label", "target", "color", "id", "text")
# The roles that lay out a study. Only the batch may be several columns.
STUDY_ROLES = ("sample", "batch", "condition", "block", "split")
COLUMN_LISTS = ("columns", "exclude", "keep", "categorical", "batch")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. None means "detect it". Columns are given by name or by position."""

    label: str | None = None
    target: str | None = None
    color: str | None = None
    id: str | None = None
    text: str | None = None
    # The column to embed, and the model's name, its folder, or a function. No file stores that.
    embed: str | None = None
    embedder: Any = None
    sample: str | None = None
    batch: list[str] = field(default_factory=list)
    condition: str | None = None
    block: str | None = None
    split: str | None = None
    # A file with a row for each sample.
    samples: str | None = None
    # The start and the end to cut from a file's name to name its sample.
    shared_name: list[str] | None = None
    columns: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    # True or False, or the header's line, counted from 1.
    header: bool | int | None = None
    # A space stands for any run of spaces and tabs.
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    # The decimal mark to assume if the file's numbers could be read with either.
    usual_decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    scale: Scale = "auto"
    missing: Missing = "median"
    # A file of labels, files of corrections, or the first and then the others.
    labels: str | list[str] | None = None
    use_rep: str | None = None
    recipe: Recipe = "auto"
    # Of the cytometry recipe's arcsinh, and whether an FCS file's spill matrix is applied.
    cofactor: float | None = None
    compensate: bool | None = None
    # The number of principal components to keep.
    pca: int | None = None
    categorical: list[str] = field(default_factory=list)
    # Whether the file holds a row for each feature, and a column for each sample.
    transpose: bool = False
    # Labels that mean "no label".
    unlabelled: list[str] = field(default_factory=list)
    # Whether the numbers are distances between the rows.
    precomputed: bool | None = None

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "ReadOptions":
        """Accept what Python code would write: a Path, a position, or one name for a list."""
        known = [option.name for option in fields(cls)]
        for name in keywords.keys() - known:
            raise ValueError(
                f"there is no keyword {name!r} for reading.{nearest_match(name, known)} "
                f"The keywords are: {listed(known, len(known))}."
            )
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, value in given.items():
            if name in (*COLUMN_LISTS, "unlabelled"):
                given[name] = list(map(str, [value] if np.isscalar(value) else value))
            elif name in (*ROLES, *STUDY_ROLES, "embed", "sheet"):
                if not np.isscalar(value):
                    raise ValueError(f"{argument(name)} must be one name or position.")
                given[name] = str(value)
            elif name == "labels":
                paths = value if isinstance(value, list | tuple) else [value]
                if not all(isinstance(path, str | os.PathLike) for path in paths):
                    raise ValueError(f"{argument(name)} must be the path of a file of labels.")
                given[name] = [str(user_path(path)) for path in paths]
            elif name == "samples":
                if not isinstance(value, str | os.PathLike):
                    raise ValueError(f"{argument(name)} must be the path of a table of samples.")
                given[name] = str(user_path(value))
        return cls(**given)

    @property
    def roles(self) -> dict[str, str]:
        """The column that was given for each of `ROLES`, as it was typed."""
        return {role: typed for role in ROLES if (typed := getattr(self, role))}

    @property
    def study_roles(self) -> dict[str, list[str]]:
        """The columns that were given for each of `STUDY_ROLES`, as they were typed."""
        given = {role: typed for role in STUDY_ROLES if (typed := getattr(self, role))}
        return {role: typed if role == "batch" else [typed] for role, typed in given.items()}

    @property
    def named_columns(self) -> list[str]:
        """Every column that was given a role. Such a column is read as it is written."""
        study = [name for typed in self.study_roles.values() for name in typed]
        parts = [part.strip() for item in self.batch for part in item.split(",")]
        implied = ["sample"] if self.samples or self.condition else []
        return [*self.roles.values(), *study, *parts, *implied, *filter(None, [self.embed])]

    @property
    def label_files(self) -> list[str]:
        return [self.labels] if isinstance(self.labels, str) else self.labels or []

    def __post_init__(self) -> None:
        check_choice(argument("scale"), self.scale, get_args(Scale))
        check_choice(argument("missing"), self.missing, get_args(Missing))
        check_choice(argument("recipe"), self.recipe, get_args(Recipe))
        if not isinstance(self.compensate, bool | None):
            yes, no = argument("compensate", True), argument("compensate", False)
            raise ValueError(f"give {yes} or {no}; got {self.compensate!r}")
        if self.cofactor is not None:
            if not (isinstance(self.cofactor, Real) and 0 < self.cofactor < np.inf):
                raise ValueError(f"{argument('cofactor')} must be above 0; got {self.cofactor!r}")
            if self.recipe not in ("auto", "cytometry"):
                raise ValueError(f"{argument('cofactor')} needs {argument('recipe', 'cytometry')}.")
            object.__setattr__(self, "recipe", "cytometry")
        if self.columns and (self.embed or self.embedder is not None):
            raise ValueError(
                f"{argument('columns')} maps numbers, and {argument('embed')} and "
                f"{argument('embedder')} map texts. Choose one or the other."
            )
        if self.pca is not None:
            check_whole(argument("pca"), self.pca)
        if not isinstance(self.header, bool | None):
            check_whole(f"{argument('header')}, unless it is True or False,", self.header)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{argument('decimal')} must be '.' or ','; got {self.decimal!r}")
        if self.sep is not None and (len(self.sep.encode()) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"{argument('sep')} must be one ASCII character; got {self.sep!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError(
                f"{argument('encoding')} must name a text encoding, such as shift_jis or cp1251; "
                f"got {self.encoding!r}"
            ) from None
