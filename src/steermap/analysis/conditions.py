"""The comparison of a study's conditions: whether it can be made, and what it found, in words."""

import polars as pl

from steermap.groups.abundance import Abundance
from steermap.groups.design import FALSE_DISCOVERY_RATE, Design
from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted

ABUNDANCE_FILE = "abundance.csv"
_NAMED_CLUSTERS = 4


def check_design(study: pl.DataFrame) -> Design | None:
    """Return the design, or None without a condition. Refuse one that cannot be tested."""
    if "condition" not in study:
        return None
    if "sample" not in study:
        raise ValueError(
            "conditions are compared between samples, because the rows of one sample are not "
            f"replicates. Name the column of samples with {argument('sample')}, or give one file "
            "for each sample."
        )
    block = study.get_column("block", default=None)
    if "batch" in study:
        runs = study.select("sample", "batch", "condition").drop_nulls().unique()
        # With a batch for each sample, the samples are still independent.
        if runs.select("sample", "batch").unique()["batch"].is_duplicated().any():
            if runs["batch"].n_unique() == runs.n_unique(["batch", "condition"]):
                raise ValueError(
                    "the condition is the batch: no batch holds more than one condition, so "
                    "nothing can tell a change from a batch effect, and the correction would "
                    f"remove both. Leave out {argument('condition')}, or add batches that hold "
                    "several conditions."
                )
            # What the correction leaves of a batch must not pass for a change.
            if block is None and runs["sample"].is_unique().all():
                block = study["batch"]
    return Design.of(study["sample"], study["condition"], block, len(study))


def condition_lines(change: Abundance | None) -> dict[str, str]:
    """The lines of the summary."""
    if change is None:
        return {}
    verdict = "differ" if change.p_value < FALSE_DISCOVERY_RATE else "no change found"
    lines = {"conditions": f"{verdict}: p = {change.p_value:.2g}, {_compared(change)}"}
    if change.p_value >= FALSE_DISCOVERY_RATE:
        return lines
    changed = _changed_clusters(change)
    lines["rows in changed regions"] = f"{change.called.mean():.1%}, at q < {FALSE_DISCOVERY_RATE}"
    lines["changed clusters"] = f"{len(changed):,} of {len(change.table):,}, in {ABUNDANCE_FILE}"
    return lines | {f"  cluster {at}": text for at, _, text in changed[:_NAMED_CLUSTERS]}


def condition_finding(change: Abundance) -> tuple[str, str]:
    """The lead and the detail of the report's sentence."""
    test = f"p = {change.p_value:.2g}, {_compared(change)}."
    if change.p_value >= FALSE_DISCOVERY_RATE:
        return "No change between the conditions was found.", f"{test} A small one may be missed."
    regions = f"{change.called.mean():.1%} of the rows lie in regions whose share changes."
    named = [f"{name}: {text}." for _, name, text in _changed_clusters(change)[:_NAMED_CLUSTERS]]
    return "The conditions differ.", " ".join([test, regions, *named])


def effect_name(change: Abundance) -> str:
    """What the effect is the ratio of."""
    first, *others, last = change._design.conditions.spellings
    if others and not change._design.is_trend:
        return "log2 ratio between the conditions that differ most"
    return f"log2 ratio, {last} over {first}"


def _compared(change: Abundance) -> str:
    design = change._design
    blocks = f" in {design.blocks.max() + 1:,} blocks" if design.blocks.any() else ""
    text = f"from {counted(len(design.blocks), 'sample')}{blocks}"
    if n_left_out := int((~design.samples.known).sum()):
        text += f"; not counted: {counted(n_left_out, 'row')} with no sample or condition"
    return text


def _changed_clusters(change: Abundance) -> list[tuple[int, str, str]]:
    """The number, the name and the change of each called cluster, the largest change first."""
    called = change.table.filter(pl.col("q_value") < FALSE_DISCOVERY_RATE)
    called = called.sort(-pl.col("effect").abs(), maintain_order=True)
    rows = called.select("group", "name", "effect", "most_in", "least_in", "q_value").rows()
    word = "at" if change._design.is_trend else "in"
    text = "{:.1f} times as common {word} {} as {word} {} (q = {:.2g})"
    return [
        (at, name, text.format(2 ** abs(effect), most, least, q, word=word))
        for at, name, effect, most, least, q in rows
    ]
