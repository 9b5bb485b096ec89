"""Text for shared parameters is written once, and shown by every estimator that has them."""

import subprocess
import sys
from dataclasses import dataclass, field

from steermap.methods.docstrings import with_shared_docs


@dataclass
class Base:
    """A base.

    Parameters
    ----------
    size : int, default=1
        First paragraph.

        Second paragraph.
    shade : str, default="red"
        The old text.

    Attributes
    ----------
    total_ : int
        The total.
    """

    size: int = 1
    shade: str = "red"


def test_entries_are_inherited_overridden_and_shared():
    @with_shared_docs
    @dataclass
    class Child(Base):
        """A child.

        Parameters
        ----------
        shade : str, default="red"
            The new text.
        size : int, default=2

        Notes
        -----
        A note.
        """

        size: int = 2
        perplexity: float = 30.0
        n_neighbors_: int = field(init=False)

    text = Child.__doc__
    assert text.startswith(
        "A child.\n\nParameters\n----------\n"
        "size : int, default=2\n    First paragraph.\n\n    Second paragraph.\n"
        'shade : str, default="red"\n    The new text.\n'
        "perplexity : float, default=30.0\n    The effective number"
    )
    assert "\n\nAttributes\n----------\ntotal_ : int\n    The total.\nn_neighbors_ : int\n" in text
    assert text.endswith("\n\nNotes\n-----\nA note.\n") and "landmarks" not in text


def test_estimators_can_be_imported_without_docstrings():
    script = "import steermap as sm; print(sm.ClassNeRV(tau=0.3), sm.PCA())"
    printed = subprocess.check_output([sys.executable, "-OO", "-c", script], text=True)
    assert printed.strip() == "ClassNeRV(tau=0.3) PCA()"
