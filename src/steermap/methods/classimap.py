"""ClassiMap (Lespinats, Aupetit and Meyer-Baese, 2015)."""

from dataclasses import dataclass
from typing import ClassVar

from steermap.methods.ddhds import DDHDS


@dataclass(kw_only=True, repr=False, eq=False)
class ClassiMap(DDHDS):
    """DD-HDS that avoids tears within classes, and false neighbours between them.

    It minimises Σ |δ - d| · F(u), where u is δ within a class and d between classes. A pair with
    an unlabelled row is judged as DD-HDS judges it. The formula has not been checked against the
    authors' text or code.

    It starts from the DD-HDS map, so it takes twice `max_iter` steps. The parameters and
    attributes are those of DDHDS.
    """

    uses_labels: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    unsupervised_twin: ClassVar[str | None] = "DDHDS"
