"""ClassiMap (Lespinats, Aupetit and Meyer-Baese, 2015)."""

from dataclasses import dataclass

from steermap.methods.ddhds import DDHDS


@dataclass(kw_only=True, repr=False, eq=False)
class ClassiMap(DDHDS, unsupervised_alternative="DDHDS"):
    """ClassiMap, a supervised form of `DDHDS`.

    It avoids missed neighbours within a class, and false neighbours between classes. With δ
    the distance in the data and d that on the map, it minimises Σ |δ - d| F(u), where u is δ
    within a class and d between classes. A pair with an unlabelled row is weighted as in
    DD-HDS. The formula has not been checked against the authors' text or code.

    It starts from the DD-HDS map, so it takes twice `max_iter` steps.

    References
    ----------
    .. [1] Lespinats, Aupetit and Meyer-Baese, "ClassiMap: A New Dimension Reduction Technique
       for Exploratory Data Analysis of Labeled Data", International Journal of Pattern
       Recognition and Artificial Intelligence, 2015.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.ClassiMap().fit_transform(X, y).shape
    (150, 2)
    """
