"""python -m benchmarks DATA_FOLDER [SUITE ...]: measure, and write docs/benchmarks.md anew."""

import argparse
from pathlib import Path


def main() -> None:
    # Imported here, because every measuring process imports this file and must stay small.
    from benchmarks import (
        answers,
        batches,
        clusters,
        commands,
        conditions,
        copies,
        cores,
        drift,
        fits,
        layouts,
        page,
        pages,
        recipes,
        scale,
        texts,
        topics,
        trust,
        unseen,
        updates,
    )

    every = [
        *(fits.steermap, fits.tsne, fits.umap, fits.embeddings, fits.small),
        *(commands.commands, scale.whole_command, scale.ten_million, scale.atlas),
        *(scale.checks_at_scale, cores.cores, pages.pages, recipes.counts),
        *(
            trust.maps,
            trust.peer_maps,
            trust.invented_classes,
            trust.overlap,
            trust.numbers,
            trust.stress,
        ),
        *(layouts.flat_data, layouts.distances, layouts.sizes),
        *(clusters.clusters, clusters.no_clusters, clusters.rare_clusters),
        *(answers.valleys, answers.audit),
        *(batches.batches, batches.batch_times, conditions.abundance, conditions.abundance_times),
        *(texts.text_maps, texts.embedding_times, topics.topics),
        *(copies.planted_texts, copies.chance_copies, drift.drift_false_alarms, drift.drift_power),
        *(updates.updates, updates.new_groups, updates.small_models, unseen.unseen_types),
    ]
    suites = {suite.__name__: suite for suite in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds arrays/ and tables/")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    for name in arguments.suites or suites:
        suites[name](arguments.folder)
    page.write()


if __name__ == "__main__":
    main()
