"""Find the column of texts, whose words describe groups of rows."""

import polars as pl

# Sentences have several words and seldom repeat, unlike names, places and categories.
_MIN_WORDS, _MIN_DISTINCT_SHARE = 4, 0.5
_SAMPLED_ROWS = 1000


def prose_columns(frame: pl.DataFrame) -> list[str]:
    sample = frame.select(pl.col(pl.String)).gather_every(1 + len(frame) // _SAMPLED_ROWS)
    return [column.name for column in sample if _is_prose(column)]


def _is_prose(column: pl.Series) -> bool:
    n_words = column.str.count_matches(r"(^|\s)\p{L}{2}").fill_null(0).to_numpy()
    is_varied = column.n_unique() >= _MIN_DISTINCT_SHARE * len(column)
    return bool(is_varied and n_words.mean() >= _MIN_WORDS)
