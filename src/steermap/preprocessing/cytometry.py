"""The usual preparation of flow and mass cytometry: compensation, then arcsinh."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steermap.preprocessing.channels import are_isotopes, is_marker
from steermap.preprocessing.intensities import (
    NARROW_COFACTOR,
    likely_cofactor,
    look_raw,
    look_transformed,
)
from steermap.preprocessing.spillover import compensated, look_compensated, unmixing_matrix
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array


class CytometryRecipe(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Compensate flow or mass cytometry data, and transform it by arcsinh(x / cofactor).

    The columns stay the same, and a row's result does not depend on the other rows of its batch.

    Parameters
    ----------
    spillover : array-like of shape (n_features, n_features), optional
        The spill matrix, in the order of the columns. Row i is the signal that dye i gives in
        each channel, as in an FCS header. Without it, nothing is compensated.
    cofactor : float or "auto", default="auto"
        Values below it stay about linear. "auto" is 150, or 5 for ion counts and other data of
        a narrow range, which are recognised by isotopes in the column names or by the values.
    compensate : bool or "auto", default="auto"
        "auto" compensates unless the values are transformed, or lack the matrix's spillover.
    arcsinh : bool or "auto", default="auto"
        "auto" transforms unless the markers look transformed: fractions, nearly all within ±20.
    linear : list of int, optional
        The positions of columns that are not markers, such as scatter. They are only scaled to
        the markers' mean standard deviation. By default they are found by a data frame's names.

    Attributes
    ----------
    unmixing_ : ndarray of shape (n_features, n_features) or None
        The inverse of the spill matrix, or None if nothing is compensated.
    arcsinh_ : bool
        Whether the markers are transformed.
    cofactor_ : float
        The cofactor.
    markers_ : ndarray of shape (n_features,)
        True for each column that is a marker.
    scale_ : ndarray of shape (n_features,)
        What each column is finally divided by. It is 1 for a marker.
    notes_ : list of str
        What is done to the data, in sentences.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` has any.

    Examples
    --------
    >>> from steermap import CytometryRecipe
    >>> recipe = CytometryRecipe(spillover=[[1, 0.2], [0, 1]], cofactor=150)
    >>> recipe.fit_transform([[1500, 450], [0, 3000]]).round(2).tolist()
    [[3.0, 0.88], [0.0, 3.69]]
    """

    def __init__(
        self,
        *,
        spillover: Any = None,
        cofactor: float | Literal["auto"] = "auto",
        compensate: bool | Literal["auto"] = "auto",
        arcsinh: bool | Literal["auto"] = "auto",
        linear: Sequence[int] | None = None,
    ) -> None:
        self.spillover = spillover
        self.cofactor = cofactor
        self.compensate = compensate
        self.arcsinh = arcsinh
        self.linear = linear

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide which steps the data still needs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            One row for each event, and one column for each channel.
        y : array-like, optional
            Ignored.

        Returns
        -------
        CytometryRecipe
            This transformer.
        """
        self._check_parameters()
        values = self._validated(X, reset=True)
        names = list(getattr(self, "feature_names_in_", []))
        self.markers_ = np.ones(values.shape[1], bool)
        self.markers_[not_markers(names) if self.linear is None else list(self.linear)] = False
        markers = values[:, self.markers_]
        done = look_transformed(markers)
        self.arcsinh_ = not done if self.arcsinh == "auto" else bool(self.arcsinh)
        if self.cofactor == "auto":
            self.cofactor_ = NARROW_COFACTOR if are_isotopes(names) else likely_cofactor(markers)
        else:
            self.cofactor_ = float(self.cofactor)
        self.unmixing_ = self._unmixing(values, done)
        self.scale_ = np.ones(values.shape[1])
        if self.markers_.any() and not self.markers_.all():
            spreads = np.nanstd(self._prepared(values), axis=0)
            usual = spreads[self.markers_].mean()
            np.divide(spreads, usual, out=self.scale_, where=~self.markers_ & (spreads * usual > 0))
        self.notes_ = self._notes()
        return self

    def transform(self, X: Any) -> Array:
        """Apply the steps that `fit` chose.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Events on the same scale as those given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The prepared values.
        """
        check_is_fitted(self)
        values = self._validated(X, reset=False)
        if self.arcsinh == "auto" and not self.arcsinh_ and look_raw(values[:, self.markers_]):
            warn(
                "these values look raw, but the training data was already transformed. Transform "
                "them in the same way first."
            )
        return self._prepared(values).astype(values.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_parameters(self) -> None:
        for name, value in ("compensate", self.compensate), ("arcsinh", self.arcsinh):
            if value not in (True, False, "auto"):
                raise ValueError(f"{name} must be True, False or 'auto'; got {value!r}")
        positive = isinstance(self.cofactor, Real) and 0 < float(self.cofactor) < np.inf
        if not positive and self.cofactor != "auto":
            raise ValueError(f"cofactor must be a positive number or 'auto'; got {self.cofactor!r}")
        if self.compensate is True and self.spillover is None:
            raise ValueError("compensate=True needs a spill matrix. Pass it as spillover.")

    def _validated(self, X: Any, reset: bool) -> Array:
        dtypes = [np.float64, np.float32]
        return np.asarray(
            validate_data(self, X, reset=reset, dtype=dtypes, ensure_all_finite="allow-nan")
        )

    def _unmixing(self, values: Array, transformed: bool) -> Array | None:
        if self.spillover is None or not self.compensate:
            return None
        spillover, width = np.asarray(self.spillover, float), values.shape[1]
        if spillover.shape != (width, width):
            raise ValueError(
                f"spillover must have a row and a column for each of the {width} columns; got "
                f"shape {spillover.shape}. Compensate all channels, then choose among them."
            )
        unmixing = unmixing_matrix(spillover)
        if self.compensate == "auto" and (transformed or look_compensated(values, spillover)):
            warn("the values look compensated, so spillover is not applied. Set compensate.")
            return None
        return unmixing

    def _prepared(self, values: Array) -> Array:
        # Always contiguous float64, so that NumPy takes the same loop for any batch.
        result = np.array(values, np.float64, order="C")
        if self.unmixing_ is not None:
            result = compensated(result, np.asarray(self.unmixing_))
        if self.arcsinh_:
            result = np.where(self.markers_, np.arcsinh(result / self.cofactor_), result)
        result /= self.scale_
        return result

    def _notes(self) -> list[str]:
        notes = [] if self.unmixing_ is None else ["Compensated with the spill matrix."]
        n_markers = int(np.sum(self.markers_))
        if self.arcsinh_:
            markers = counted(n_markers, "marker")
            notes.append(f"Transformed {markers} by arcsinh with cofactor {self.cofactor_:g}.")
        else:
            notes.append("The markers are taken as already transformed, so arcsinh is not applied.")
        if n_markers and (n_linear := len(self.markers_) - n_markers):
            channels = counted(n_linear, "time or scatter channel")
            notes.append(f"Kept {channels} linear, scaled to the markers' spread.")
        return notes


def not_markers(names: Sequence[str]) -> list[int]:
    return [position for position, name in enumerate(names) if not is_marker(name)]
