"""What the page of two spaces adds: the overlap, each space's neighbours, and what changed most."""

import numpy as np

from steermap.analysis.changes import Changes
from steermap.html.columns import number_column
from steermap.html.findings import Finding
from steermap.html.packing import Json, pack_counts
from steermap.plots.palette import Scale, ramp

OVERLAP = "neighbour overlap"
_LISTED_ROWS = 500  # As many as a person is likely to read.


def overlap_column(changes: Changes) -> Json:
    first, second = changes.comparison.maps
    meaning = f"The share of a row's {changes.comparison.k} neighbours that {first} and {second} "
    column = number_column(OVERLAP, changes.overlap, Scale(0, 1), 4)
    # As with the other scores, dark is what needs a look.
    return column | {"key": "overlap", "meaning": f"{meaning}agree on.", "ramp": ramp()[::-1]}


def packed_changes(changes: Changes) -> Json:
    rows = changes.order[:_LISTED_ROWS]
    return {
        "kind": changes.kind,
        "groups": changes.groups.drop(changes.kind).fill_nan(None).rows(),
        "rows": pack_counts(rows[changes.overlap[rows] < 1]),
    }


def change_findings(changes: Changes) -> list[Finding]:
    comparison = changes.comparison
    first, second = comparison.maps
    findings = [
        Finding(
            f"{first} and {second} agree on {changes.mean:.0%} of a point's {comparison.k} "
            "nearest neighbours.",
            f"Unrelated spaces would agree on {changes.chance:.1%}. "
            f"{np.mean(changes.overlap < 0.5):.0%} of the points keep fewer than half.",
            is_answer=True,
        )
    ]
    for score, words, style in [
        ("data_knn_accuracy", "Neighbours predict a point's class {} of the time", ".1%"),
        ("data_knn_r2", "Neighbours predict the target with R² {}", ".2f"),
    ]:
        if score in comparison.medians and not comparison.medians[score].has_nulls():
            before, after = (format(value, style) for value in comparison.medians[score])
            lead = f"{words.format(before)} in {first}, and {after} in {second}."
            findings.append(Finding(lead, "This is measured in the spaces, not in their maps."))
    apart = (
        "Neither saw the other, or any label. The second is only turned, mirrored and scaled to "
        "match, so a group may lie elsewhere and still have the same neighbours. Clusters, "
        f"features, gaps and the checks of labels are those of {first}."
    )
    return [*findings, Finding("Each map is made from its own space, and scored on it.", apart)]
