"""Which of Isolet's spoken letters are taken for which, in the data itself."""

import numpy as np
import polars as pl

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, markdown
from benchmarks.reproduce.study import Study
from steermap.plots.canvas import new_axes

DATA_SETS = ("isolet5",)

# The rule, set before the first run: a light confusion is above 0, up to this.
LIGHT = 0.25
_PAIRS_LISTED = 8


def run(study: Study) -> Result:
    found = sm.confusion(*study.load("isolet5"))
    letters, sizes = found.classes.tolist(), found.matrix.sum(axis=1)
    study.save_figure("letters", sm.plot_confusion(found, ax=new_axes(1, (9.2, 8.2))[0]))
    counts = pl.DataFrame(found.matrix, letters, orient="row")
    study.save_table("letters", counts.insert_column(0, pl.Series("letter", letters)))

    swapped = found.matrix + found.matrix.T
    np.fill_diagonal(swapped, 0)
    shares = swapped / (sizes + sizes[:, None])
    pairs = {
        "".join(sorted(letters[a] + letters[b])): float(shares[a, b])
        for a, b in zip(*np.triu_indices(len(letters), 1), strict=True)
    }
    worst = sorted(pairs, key=pairs.__getitem__, reverse=True)[:_PAIRS_LISTED]
    table = markdown(
        ["letters", "taken for each other"], [(" and ".join(p), f"{pairs[p]:.1%}") for p in worst]
    )

    y = letters.index("Y")
    lost = sizes[y] - found.matrix[y, y]
    gained = swapped[y].sum() - lost
    never = [
        Check(lost == 0, f"{lost} of {sizes[y]} Ys are taken for another letter"),
        Check(gained == 0, f"{gained} other letters are taken for Y"),
    ]
    lightly = [
        Check(0 < pairs[pair] <= LIGHT, f"{' and '.join(pair)}: {pairs[pair]:.1%}")
        for pair in ("JK", "QU")
    ]
    return Result(
        {"Isolet's most confused letters": table},
        [
            Claim("Isolet: Y is never confused", never),
            Claim("Isolet: J is lightly confused with K, and Q with U", lightly),
        ],
    )
