"""Text for shared parameters is written once, and shown by every estimator that has them."""

import subprocess
import sys

import pytest

import steermap as sm
from steermap.methods.docstrings import completed_docstring
from steermap.methods.registry import METHODS


class Base:
    """A base.

    Parameters
    ----------
    size : int, default=1
        The size.
    shade : str, default="red"
        The old
        text.

    Attributes
    ----------
    total_ : int
        The total.
    """


def test_entries_are_inherited_overridden_and_shared():
    class Child(Base):
        """A child, for $5.

        Parameters
        ----------
        shade : str, default="blue"
            The new text.

        Attributes
        ----------
        $repulsion_weight_
        """

        shade: str = "blue"

    assert completed_docstring(Child, Base) == (
        "A child, for $5.\n\nParameters\n----------\n"
        "size : int, default=1\n    The size.\n"
        'shade : str, default="blue"\n    The new text.\n\n'
        "Attributes\n----------\ntotal_ : int\n    The total.\n"
        "repulsion_weight_ : float\n    The weight of absent edges in the loss."
    )


@pytest.mark.parametrize("name", METHODS.values())
def test_no_placeholder_is_left(name):
    assert "$" not in getattr(sm, name).__doc__


def test_estimators_can_be_imported_without_docstrings():
    script = "import steermap as sm; print(sm.ClassNeRV(tau=0.3), sm.PCA())"
    printed = subprocess.check_output([sys.executable, "-OO", "-c", script], text=True)
    assert printed.strip() == "ClassNeRV(tau=0.3) PCA()"
