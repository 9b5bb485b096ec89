"""Match the columns of new rows to those of the training data, by name."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.validation.matrix import Matrix
from steermap.validation.parameters import nearest_match

# With a smaller share than this in common, the names are of another kind, such as Ensembl ids
# against gene symbols, and the few matches say nothing about a row.
_MIN_SHARED = 0.1


def normalized(name: str) -> str:
    """Return a form of the name that ignores case, padding and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def by_name(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Match exactly, or else in any letter case if that is unambiguous."""
    exact = set(names)
    if exact.issuperset(wanted):
        return dict(zip(wanted, wanted, strict=True))
    by_normalized = {normalized(name): name for name in names}
    uses = Counter(map(normalized, names)) + Counter(map(normalized, set(wanted)))
    return {
        name: name if name in exact else by_normalized[normalized(name)]
        for name in wanted
        if name in exact or (normalized(name) in by_normalized and uses[normalized(name)] == 2)
    }


def require_all(wanted: Sequence[str], sources: dict[str, str], names: Sequence[str]) -> None:
    if absent := [name for name in wanted if name not in sources]:
        unused = set(names) - set(sources.values())
        raise ValueError(
            f"the table lacks {counted(len(absent), 'column')} that the model was fitted on: "
            f"{listed(absent)}.{nearest_match(absent[0], unused)} Add or rename the columns."
        )


def report_absent(
    wanted: Sequence[str], sources: dict[str, str], names: Sequence[str], noun: str, remedy: str
) -> None:
    """Warn of the genes or markers that new rows lack, or raise if they lack nearly all."""
    if not (absent := [name for name in wanted if name not in sources]):
        return
    found = f"the new rows lack {len(absent):,} of the model's {counted(len(wanted), noun)}"
    if len(wanted) - len(absent) < _MIN_SHARED * len(wanted):
        raise ValueError(
            f"{found}. The model has names such as {listed(absent[:3])}, and the new rows "
            f"{listed(names[:3])}. Name the {noun}s in the same way, with one in each column."
        )
    warn(f"{found}: {listed(absent, 8)}. {remedy}")


def in_wanted_order(
    matrix: Matrix, names: Sequence[str], wanted: Sequence[str], sources: dict[str, str]
) -> Matrix:
    """Return a column for each wanted name. One that has no source is zero."""
    position = {name: index for index, name in enumerate(names)}
    places = np.array([index for index, name in enumerate(wanted) if name in sources])
    present = matrix[:, [position[sources[wanted[index]]] for index in places]]
    if len(places) == len(wanted):
        return present
    shape = matrix.shape[0], len(wanted)
    if sparse.issparse(present):
        return sparse.csr_array((present.data, places[present.indices], present.indptr), shape)
    whole = np.zeros(shape, present.dtype)
    whole[:, places] = present
    return whole
