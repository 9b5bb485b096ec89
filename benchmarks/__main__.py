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
        density,
        drift,
        fits,
        guards,
        layouts,
        page,
        pages,
        recipes,
        scale,
        schedules,
        search,
        services,
        texts,
        topics,
        trust,
        unseen,
        updates,
    )

    every = [
        *(trust.maps, trust.peer_maps, trust.invented_classes),
        *(trust.overlap, trust.numbers, schedules.schedules),
        *(layouts.flat_data, layouts.distances, layouts.sizes),
        *(fits.tsne, fits.steermap, fits.umap, fits.embeddings, fits.small, fits.other_peers),
        *(fits.growth, cores.cores, commands.commands, commands.cliff),
        *(scale.whole_command, scale.ten_million, scale.atlas),
        *(clusters.clusters, clusters.no_clusters, clusters.rare_clusters, clusters.cluster_times),
        *(answers.valleys, answers.audit, answers.answer_times),
        *(updates.updates, updates.update_times, updates.ten_updates, updates.changed_labels),
        *(updates.new_groups, updates.small_models, unseen.unseen_types),
        *(density.density, density.inverse),
        *(recipes.counts, recipes.counts_growth),
        *(batches.batches, batches.batch_times),
        *(conditions.abundance, conditions.abundance_times),
        *(texts.text_maps, texts.embedding_times, topics.topics),
        *(copies.planted_texts, copies.chance_copies, copies.copy_times),
        *(drift.drift_false_alarms, drift.drift_power, drift.drift_time),
        *(search.wide_search, search.search_growth, search.other_metrics),
        *(services.reading, services.assess, pages.pages, services.transform),
        *(guards.stress, guards.calibration, guards.global_weight, guards.suspects),
        *(guards.supervised_umap, guards.other_data, guards.extreme_cells),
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
