"""python -m benchmarks DATA_FOLDER [SUITE ...]: time, memory and quality beside the peers'."""

import argparse
from pathlib import Path


def main() -> None:
    # Imported here, because every measuring process imports this file and must stay small.
    from benchmarks import commands, fits, guards, services, trust

    every = [
        *(trust.maps, trust.peer_maps, trust.invented_classes),
        *(trust.overlap, trust.genomes, trust.numbers),
        *(fits.isolet, fits.tsne, fits.umap, fits.classnerv, fits.student, fits.small),
        *(fits.supervised_umap, fits.pixels, fits.other_data, fits.growth),
        *(commands.commands, commands.cliff),
        *(services.neighbors, services.assess, services.transform),
        *(guards.stress, guards.random_labels, guards.calibration),
        *(guards.global_weight, guards.suspects),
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


if __name__ == "__main__":
    main()
