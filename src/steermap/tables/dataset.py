"""The record of data that is ready to be mapped."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.wording import counted
from steermap.tables.originals import Originals
from steermap.tables.preparation import Preparation
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix
from steermap.validation.targets import Measurements, Target


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Data that is ready to be mapped, as `read` returns it.

    Attributes
    ----------
    X : ndarray or sparse array of shape (n_samples, n_features)
        The features after preprocessing, or the distances between the rows.
    ids : polars.Series
        Each row's name, as text. Without an id column, it is the row number.
    labels : Labels or None
        The classes. `np.asarray(labels)` gives each row's, with None where it has none.
    kept : polars.DataFrame
        The other columns that the results hold: those in `keep`, and those of a few categories.
    preparation : Preparation or None
        The choice of columns and the fitted preprocessing, which a model replays on new rows.
    notes : list of str
        What was read and what was done to it, in sentences.
    target : Measurements or None
        A number for each row, in `target.values`. Like the labels, it steers a map.
    color : Labels, Measurements or None
        A column that only colours and scores a map.
    text : polars.Series or None
        The texts whose words describe groups of rows.
    study : polars.DataFrame
        Each row's `sample`, `batch`, `condition`, `block` and `split`, where it has them.
    blank_rows : ndarray of shape (n_samples,)
        True for a row that has no values, or no counts. Its position on a map means nothing.
    load_originals : callable or None
        Gives the features before preprocessing. `originals` calls it on first use.
    name : str
        The file's name, or words such as "a data frame".
    files : list of pathlib.Path
        The files that were read, which results never overwrite.
    warnings : list of str
        The warnings that reading gave.
    scored_labels : Labels or None
        The labels, or else the colour if it holds classes.
    scored_values : Measurements or None
        The target, or else the colour if it holds numbers.
    shown : Labels, Measurements or None
        The column that colours the figures: the colour, or else the labels, or else the target.
    precomputed : bool
        Whether `X` holds distances.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.read(load_iris(as_frame=True).frame, label="target")
    <Dataset from a data frame: 150 rows, 4 features, 3 classes>
    """

    X: Matrix
    ids: pl.Series
    _: KW_ONLY
    labels: Labels | None = None
    kept: pl.DataFrame = field(default_factory=pl.DataFrame)
    preparation: Preparation | None = None
    notes: list[str] = field(default_factory=list)
    target: Measurements | None = None
    color: Target | None = None
    text: pl.Series | None = None
    study: pl.DataFrame = field(default_factory=pl.DataFrame)
    blank_rows: Array = field(default_factory=lambda: np.zeros(0, bool))
    load_originals: Callable[[], Originals] | None = None
    name: str = "an array"
    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The column name for each role, where there is no preparation.
    _names: dict[str, str] = field(default_factory=dict)
    # The columns that no result holds, and that were not excluded. One may name image files.
    _unshown: pl.DataFrame = field(default_factory=pl.DataFrame)
    # Those that were excluded or hidden. They only serve to match the rows of another file.
    _withheld: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __post_init__(self) -> None:
        if not len(self.blank_rows):
            object.__setattr__(self, "blank_rows", np.zeros(len(self.ids), bool))

    def __repr__(self) -> str:
        sizes = [counted(len(self.ids), "row"), counted(self.X.shape[1], "feature")]
        if self.labels:
            sizes.append(counted(len(self.labels.classes), "class", "es"))
        return f"<Dataset from {self.name}: {', '.join(sizes)}>"

    @cached_property
    def originals(self) -> Originals:
        """The features before preprocessing. They may have to be read, so only on demand."""
        if self.load_originals is None:
            return Originals(self.X, None)
        return self.load_originals()

    @property
    def scored_labels(self) -> Labels | None:
        """The labels, or else the colour if it holds classes."""
        return self.labels or (self.color if isinstance(self.color, Labels) else None)

    @property
    def scored_values(self) -> Measurements | None:
        """The target, or else the colour if it holds numbers."""
        return self.target or (self.color if isinstance(self.color, Measurements) else None)

    @property
    def shown(self) -> Target | None:
        """The column that colours the figures."""
        return self.color or self.labels or self.target

    @property
    def _has_ids(self) -> bool:
        """Whether the ids are more than the rows' numbers."""
        return bool(self.preparation and self.preparation.id)

    def _keyed_like(self, ids: pl.Series | None) -> "Dataset":
        """For matching rows only: take as the ids a private column that holds most of `ids`."""
        if ids is None or self.preparation is None or self._has_ids:
            return self
        if not ids.cast(pl.Int64, strict=False).has_nulls():  # They may be the rows' numbers.
            return self
        for column in *self._unshown, *self._withheld:
            if column.dtype == pl.String and ids.is_in(column.implode()).sum() > len(ids) / 2:
                return replace(
                    self, ids=column, preparation=replace(self.preparation, id=column.name)
                )
        return self

    def _name_of(self, column: Target | None) -> str:
        role = "color" if column is self.color else "label" if column is self.labels else "target"
        return getattr(self.preparation, role, None) or self._names.get(role, role)

    @property
    def precomputed(self) -> bool:
        """Whether `X` holds distances."""
        return bool(self.preparation and self.preparation.options.precomputed)
