"""The name and meaning of each score, as the command, the figures and the report show them."""

from typing import NamedTuple


class Term(NamedTuple):
    title: str
    meaning: str
    # The column heading in the terminal, for the scores that the table of a comparison shows.
    abbreviation: str | None = None


TERMS = {
    "trustworthiness": Term(
        "Trustworthiness", "Are neighbours in the map also near in the data? 1 is perfect.", "T"
    ),
    "continuity": Term(
        "Continuity", "Are neighbours in the data also near in the map? 1 is perfect.", "C"
    ),
    "between_class_trustworthiness": Term(
        "Between-class trustworthiness",
        "Do classes that meet in the map meet in the data?",
        "T between",
    ),
    "within_class_continuity": Term(
        "Within-class continuity", "Does the map keep each class together?", "C within"
    ),
    "recall": Term(
        "Recall", "The share of neighbours in the data that are neighbours in the map.", "recall"
    ),
    "r_nx": Term("R_NX", "Neighbours kept beyond chance: 0 is random, 1 is perfect."),
    "knn_gain": Term(
        "kNN gain", "Above 0, classes look purer in the map than in the data.", "kNN gain"
    ),
    "knn_accuracy": Term(
        "Map accuracy", "How often neighbours in the map predict a point's class.", "map acc."
    ),
    "data_knn_accuracy": Term("Data accuracy", "The same in the data.", "data acc."),
    "knn_r2": Term("Map R²", "How well neighbours in the map predict a point's value.", "map R²"),
    "data_knn_r2": Term("Data R²", "The same in the data.", "data R²"),
    "seconds": Term("Seconds", "The time of the fit, without the shared search.", "seconds"),
    "false_neighbors": Term(
        "False neighbours",
        "How many times farther, in the data, a point's map neighbours are than its true ones. "
        "Dark points lie among points that are unlike them.",
    ),
    "missed_neighbors": Term(
        "Missed neighbours",
        "How many times farther, in the map, a point's true neighbours are than its map ones. "
        "Dark points were placed far from their true neighbours.",
    ),
    "label_suspicion": Term(
        "Label suspicion",
        "The share of a point's neighbourhood in the data that is of other classes.",
    ),
}
