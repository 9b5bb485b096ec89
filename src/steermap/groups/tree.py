"""Every cut of the clusters, from one group to many, with a name for each group of each cut."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from steermap.groups.clusters import Clusters
from steermap.groups.levels import MIN_MEAN_SIZE, STEP
from steermap.validation.matrix import Array

_MAX_LEAVES = 255
_FEW_CLUSTERS = 4  # Data with fewer is cut as finely as data with so many.


@dataclass(frozen=True, eq=False)
class ClusterTree:
    """A leaf is a group of the finest cut. A branch is a group that one or more cuts have."""

    leaves: Array  # Each row's leaf.
    groups: dict[int, Array]  # By the number of groups: each leaf's group in that cut.
    branches: dict[int, list[int]]  # Likewise, the branch of each group.
    names: list[str]  # Of the branches. No two are equal.
    named_cuts: list[int]  # The cuts whose groups were named from their rows.

    @classmethod
    def of(cls, found: Clusters) -> "ClusterTree":
        hierarchy, n_own = found._hierarchy, len(found.names)
        most = max(n_own, min(len(hierarchy.clusters) // MIN_MEAN_SIZE, _MAX_LEAVES))
        finer = [min(STEP**power * max(n_own, _FEW_CLUSTERS), most) for power in (1, 2)]
        fewest = 1 if n_own <= _MAX_LEAVES else n_own
        cuts = list(hierarchy.cuts(fewest, finer[-1]))
        node_of_leaf = np.unique(cuts[-1], return_index=True)[1]
        groups = {n: cut[node_of_leaf] for n, cut in enumerate(cuts, fewest)}
        leaves = cuts[-1].astype(np.int32)[hierarchy.nodes]

        named = {n_own: found.names}
        named |= {
            len(each.names): each.names for each in found._levels if len(each.names) in groups
        }
        for n in sorted(set(finer) - named.keys()):
            named[n] = _numbered_by_cut(found, groups[n][leaves], n)
        numbers: dict[bytes, int] = {}
        branches = {
            n: [numbers.setdefault((cut == group).tobytes(), len(numbers)) for group in range(n)]
            for n, cut in groups.items()
        }
        return cls(leaves, groups, branches, _branch_names(groups, branches, named), sorted(named))


def _branch_names(
    groups: dict[int, Array], branches: dict[int, list[int]], named: dict[int, list[str]]
) -> list[str]:
    """A branch that no named cut has is called after its largest part that one has."""
    names: dict[int, str] = {}
    uses: Counter[str] = Counter()
    for n in *named, *groups:
        for group, branch in enumerate(branches[n]):
            if branch in names:
                continue
            below = min(each for each in named if each >= n)
            first, *others = np.unique(groups[below][groups[n] == group])
            name = (
                f"{names[branches[below][first]]} + {len(others)} more"
                if others
                else named[n][group]
            )
            uses[name] += 1
            names[branch] = name if uses[name] == 1 else f"{name} [{uses[name]}]"
    return [names[branch] for branch in sorted(names)]


def _numbered_by_cut(found: Clusters, labels: Array, n_groups: int) -> list[str]:
    """A group that nothing marks must not be taken for the cluster of the same number."""
    names = found._traits.describe(labels, "part")[0]["name"].to_list()
    return [
        f"{name} of {n_groups}" if name == f"part {at}" else name for at, name in enumerate(names)
    ]
