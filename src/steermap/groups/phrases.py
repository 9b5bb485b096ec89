"""The words and phrases that name groups of texts, in any script.

A phrase is a run of tokens that many of a group's texts share. In a script without spaces a token
is a character, so the same search finds its words.
"""

from difflib import SequenceMatcher
from itertools import pairwise, product

import numpy as np
import polars as pl
from scipy.special import betainc, entr

from steermap.groups.words import FUNCTION_WORDS
from steermap.validation.matrix import Array

_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[\p{{L}}--[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}{_SOUTHEAST_ASIAN}]]"
_PICTURE = r"[\p{Extended_Pictographic}--[©®™]][\p{Emoji_Modifier}\uFE0F]*"
# Each kind of token, with about how many words it is worth. Anything else ends a phrase.
_TOKENS = {
    rf"{_LETTER}[{_LETTER}\p{{M}}\d\u200c\u200d]+(?:['’]{_LETTER}+)?": 1.0,
    r"\p{Katakana}[\p{Katakana}ー]*|\p{Hiragana}+": 1.0,
    rf"{_PICTURE}(?:\u200d{_PICTURE})*|\p{{Regional_Indicator}}{{2}}": 1.0,
    r"\p{Han}": 0.5,
    # A consonant keeps the vowels and marks that are written around it.
    rf"[เ-ไເ-ໄ]?[{_SOUTHEAST_ASIAN}&&\p{{L}}][\p{{M}}ะาำະາຳ]*": 0.25,
}
_JOINT = "\0"  # Stands between tokens that no space parts.
_MAX_WORDS, _MAX_TERM_LENGTH = 3, 40
# A phrase of two words outranks one of them if it is in about 60% as many texts.
_LENGTH_BONUS = 0.7

_MAX_CHARACTERS = 1000  # Of one text. Its start says what it is about.
_READ_CHARACTERS = 2_000_000  # Shared equally among the groups.
_MIN_READ_TEXTS = 30  # Of a group, however long they are.

# A name is saved and shown, so it must not give away what one person wrote.
_MIN_TEXTS, _MIN_SHARE = 3, 0.04
_MIN_RATIO, _MAX_P_VALUE = 1.5, 0.01  # Of a term's share of its group, against that of the rest.
# A stop word's spread over the groups has at least this share of the greatest possible entropy.
_STOP_WORD_EVENNESS = 0.85
# English words that say something only within a phrase, such as "top up" or "not working".
_PARTICLES = """
    again back both down get getting got many more much need no not off one only other out over
    please same someone something still through too up very want without yet
"""
_MAX_CANDIDATES = 200  # Of a group. Templates can give thousands, nearly all fragments.
_SAME_STEM = 0.8  # Two forms of a word have this share of the shorter in common.


def telling_terms(texts: pl.Series, groups: Array, n_groups: int, n_terms: int) -> list[list[str]]:
    """Return each group's terms, the most telling first, and none that repeats an earlier one."""
    sample = _sampled_texts(texts, groups, n_groups)
    if sample.is_empty():
        return [[] for _ in range(n_groups)]
    sizes = np.bincount(sample["group"], sample["weight"], n_groups)
    totals = np.bincount(sample["group"], sample["weight"] * sample["stands_for"], n_groups)
    counts = _term_counts(sample, sizes)
    stop_words = _stop_words(counts, sizes)
    edges_say_something = ~pl.col("first").is_in(stop_words) & ~pl.col("last").is_in(stop_words)
    counts = counts.filter(edges_say_something, ~pl.col("term").is_in(_PARTICLES.split()))
    ranked = _ranked(counts, sizes, totals)
    terms = dict(ranked.group_by("group").agg(pl.col("term").head(_MAX_CANDIDATES)).rows())
    ignored = set(stop_words)
    return [_without_repeats(terms.get(group, []), ignored, n_terms) for group in range(n_groups)]


def _sampled_texts(texts: pl.Series, groups: Array, n_groups: int) -> pl.DataFrame:
    """Choose different texts of each group by their hash, so that row order has no say.

    A text weighs the root of its number of copies: a form letter counts, but cannot drown the rest.
    """
    read_before = pl.col("text").str.len_chars().cum_sum().shift(fill_value=0)
    has_room = read_before < _READ_CHARACTERS / n_groups
    is_read = has_room | (pl.int_range(pl.len()) < _MIN_READ_TEXTS)
    return (
        pl.LazyFrame({"group": groups.astype(np.int64), "text": texts.str.head(_MAX_CHARACTERS)})
        .filter(pl.col("text").str.contains(r"[\p{L}\p{So}]"))
        .group_by("group", "text")
        .agg(weight=pl.len().sqrt())
        .sort(pl.col("text").hash(), "group")
        .with_columns(is_read=is_read.over("group"))
        .with_columns(stands_for=1 / pl.col("is_read").mean().over("group"))
        .filter("is_read")
        .collect()
    )


def _tokens(sample: pl.DataFrame) -> pl.DataFrame:
    """Return the tokens in order. Those that end a phrase, as each text's last does, are null."""
    text = pl.col("text").str.normalize("NFC").str.to_lowercase().str.replace_all("’", "'")
    text = text.str.replace_all(r"(\p{L})-(\p{L})", "$1 $2") + "."  # "Top-up" is "top up".
    token = pl.col("token")
    found = (
        sample.with_row_index("source")
        .select(
            *("source", "group", "weight"),
            token=text.str.extract_all(rf"\s*(?:{'|'.join(_TOKENS)}|\d+|\S)"),
        )
        .explode("token")
        .with_columns(
            token.str.strip_chars_start(),
            joint=pl.when(token.str.contains(r"^\s")).then(pl.lit(" ")).otherwise(pl.lit(_JOINT)),
        )
    )
    widths = (pl.when(token.str.contains(f"^(?:{kind})$")).then(n) for kind, n in _TOKENS.items())
    kinds = found.select(token.unique()).with_columns(words=pl.coalesce(widths))
    found = found.join(kinds, "token", maintain_order="left")
    return found.with_columns(pl.when(pl.col("words").is_not_null()).then(token))


def _term_counts(sample: pl.DataFrame, sizes: Array) -> pl.DataFrame:
    """Count, in every group, the texts that hold each term that is frequent in some group.

    Only a frequent term can start a frequent phrase, so phrases grow a token at a time.
    """
    tokens = _tokens(sample)
    tables: list[pl.DataFrame] = []
    runs = tokens.with_row_index("end").with_columns(term="token", first="token", last="token")
    needed = pl.lit(pl.Series(np.maximum(_MIN_SHARE * sizes, _MIN_TEXTS))).gather(pl.col("group"))
    fits = (pl.col("words") <= _MAX_WORDS) & (pl.col("term").str.len_chars() <= _MAX_TERM_LENGTH)
    while not tables or len(runs):
        runs = runs.filter(fits)
        counts = (
            runs.unique(["source", "term"])
            .group_by("group", "term")
            # Rounded, because the order of a sum must not break a tie.
            .agg(pl.col("first", "last", "words").first(), count=pl.col("weight").sum().round(6))
            .with_columns(is_frequent=pl.col("count") >= needed)
            .filter(pl.col("is_frequent").any().over("term"))
        )
        tables.append(counts)
        runs = runs.join(counts, "term", "semi")
        after = tokens[runs["end"] + 1]
        runs = runs.with_columns(
            end=pl.col("end") + 1,
            term=pl.col("term") + after["joint"] + after["token"],
            last=after["token"],
            words=pl.col("words") + after["words"],
        )
    return pl.concat(tables)


def _stop_words(counts: pl.DataFrame, sizes: Array) -> list[str]:
    """Return the words that all groups use alike, in any language, and English function words.

    The list is still needed, because "why" or "how" may well mark a group, yet name nothing.
    """
    words = counts.filter(pl.col("term") == pl.col("first"), words=1)
    vocabulary, at = np.unique(words["term"].to_numpy(), return_inverse=True)
    shares = words["count"].to_numpy() / sizes[words["group"].to_numpy()]
    entropies = np.bincount(at, entr(shares / np.bincount(at, shares)[at]))
    says_nothing = entropies >= _STOP_WORD_EVENNESS * np.log(np.count_nonzero(sizes))
    return [*vocabulary[says_nothing], *FUNCTION_WORDS.split()]


def _ranked(counts: pl.DataFrame, sizes: Array, totals: Array) -> pl.DataFrame:
    """Rank terms as `WordCounts` ranks words, but for a bonus for length.

    `sizes` are those of the groups in the sample, and `totals` those in the data.
    """
    group, own = counts["group"].to_numpy(), counts["count"].to_numpy()
    term = counts["term"].rank("dense").to_numpy()
    share = own / sizes[group]
    held = share * totals[group]
    rest = (np.bincount(term, held)[term] - held) / (totals.sum() - totals[group]).clip(1)
    smoothing = 1 / np.minimum(sizes[group], sizes.sum() - sizes[group]).clip(1)
    scores = share * np.log((share + smoothing) / (rest + smoothing))
    scores *= counts["words"].to_numpy() ** _LENGTH_BONUS
    # The binomial chance that so many of the texts with the term fall in this group.
    p_values = betainc(own, np.bincount(term, own)[term] - own + 1, sizes[group] / sizes.sum())
    is_telling = (share >= _MIN_RATIO * rest) & (p_values <= _MAX_P_VALUE)
    telling = counts.with_columns(score=scores.round(9)).filter(is_telling, "is_frequent")
    return telling.sort("score", "term", descending=[True, False])


def _without_repeats(ranked: list[str], stop_words: set[str], n_terms: int) -> list[str]:
    chosen: list[str] = []
    used: list[str] = []
    for rank, term in enumerate(ranked):
        is_fragment = any(term + _JOINT in each or _JOINT + term in each for each in ranked[:rank])
        parts = [part for word in term.split() if word not in stop_words for part in _parts(word)]
        if not (is_fragment or any(_are_alike(a, b) for a, b in product(parts, used))):
            chosen.append(term.replace(_JOINT, ""))
            used += parts
        if len(chosen) == n_terms:
            break
    return chosen


def _parts(word: str) -> list[str]:
    """Return what another term would share if it overlapped this word, or this run of tokens."""
    tokens = word.split(_JOINT)
    return list({tokens[0], tokens[-1], *map(_JOINT.join, pairwise(tokens))})


def _are_alike(a: str, b: str) -> bool:
    """Whether these are forms of one word, as "verify" and "verification" are."""
    if _JOINT in a + b:
        return a == b
    needed = max(3, _SAME_STEM * min(len(a), len(b)))
    may_match = any(a[at : at + 3] in b for at in range(len(a) - 2))  # Saves most of the time.
    return a == b or (may_match and SequenceMatcher(None, a, b).find_longest_match().size >= needed)
