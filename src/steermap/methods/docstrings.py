"""Completes an estimator's docstring, so that text for shared parameters is written once.

Parameters and Attributes begin with the base class's entries, unless `$inherited` gives these
another place. `$perplexity` and the like stand for the entries below.
"""

import re
from inspect import cleandoc
from string import Template

# Fields that several estimators have, though no common base class does.
_SHARED = {
    "perplexity": """perplexity : float, default=30.0
    The effective number of neighbours of each point. Larger values keep more of the
    coarse structure and take longer. It is lowered, with a warning, on small data.""",
    "global_weight": """global_weight : float, default=0.0
    The strength of a pull towards the PCA layout, which keeps clusters where the data has
    them. 0.0005 costs little local detail.""",
    "n_landmarks": """n_landmarks : int, "auto" or None, default="auto"
    The number of random rows from which shortest paths are computed. None uses all rows.
    "auto" uses all rows up to 3,000, and 300 on larger data.""",
    "landmarks_": """landmarks_ : ndarray of shape (n_landmarks,)
    The indices of the rows that were used as landmarks.""",
    "n_neighbors_": """n_neighbors_ : int
    The number of neighbours used, which is below `n_neighbors` on very small data.""",
    "repulsion_weight_": """repulsion_weight_ : float
    The weight of absent edges in the loss.""",
}


def completed_docstring(cls: type, base: type) -> str | None:
    if not cls.__doc__:  # Python was run with -OO, or the class has none.
        return None
    paragraphs = cleandoc(cls.__doc__).split("\n\n")
    first = next((at for at, text in enumerate(paragraphs) if "\n---" in text), len(paragraphs))
    for at, heading in enumerate(("Parameters\n----------\n", "Attributes\n----------\n"), first):
        has_section = at < len(paragraphs) and paragraphs[at].startswith(heading)
        own = _entries(paragraphs.pop(at).removeprefix(heading) if has_section else "")
        section = cleandoc(base.__doc__ or "").partition(heading)[2].partition("\n\n")[0]
        entries = _entries(section)
        if "$inherited" in own:
            rest = "\n".join(entry for name, entry in entries.items() if name not in own)
            entries = own | {"$inherited": rest}
        else:  # An entry that is written anew keeps its inherited place.
            entries |= own
        text = Template("\n".join(entries.values())).safe_substitute(_SHARED)
        paragraphs.insert(at, heading + text)
    return "\n\n".join(paragraphs)


def _entries(section: str) -> dict[str, str]:
    return {entry.partition(" : ")[0]: entry for entry in re.split(r"\n(?=\S)", section) if entry}
