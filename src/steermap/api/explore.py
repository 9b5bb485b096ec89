"""`explore`: the report as a notebook widget, whose selection and labels reach Python."""

from typing import TYPE_CHECKING, Any

from steermap.api.report import report
from steermap.plots.targets import read_targets

if TYPE_CHECKING:
    from steermap.html.widget import View


def explore(X: Any, Z: Any, y: Any = None, **arguments: Any) -> "View":
    """Show a map in a notebook, to select rows and correct labels by hand.

    The widget is the page that `report` makes. It needs `pip install 'steermap[notebook]'`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    Z : array-like of shape (n_samples, n_components), or Comparison
        A map from any tool, or the result of `compare`.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each. Values may be missing.
    **arguments
        Any other argument of `report`, such as `ids`, `text`, `columns` or `images`.

    Returns
    -------
    widget
        Show it as the last value of a cell. Its `selection` is the list of the selected row
        numbers, and can be set to row numbers or a boolean mask. Its `labels` is an array of
        every row's label after the corrections, with None for an unlabelled row. Its `decisions`
        says which rows were "accepted", "kept", "relabelled" or "dropped", and its `clusters`
        gives each row the name of its cluster, after any cut, merge or new name.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> view = sm.explore(X, sm.PCA().fit_transform(X), y)
    >>> view.selection = X[:, 0] > 7.6
    >>> view.selection
    [117, 118, 122, 131, 135]
    """
    from steermap.html.widget import View  # It needs an extra.

    page = report(X, Z, y, **arguments)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    labels, _ = read_targets(Z, y, n_rows, arguments.get("target", "auto"))
    return View(page, labels, n_rows)
