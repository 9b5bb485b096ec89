"""Run the papers' experiments, print the results, and write them up as one page."""

import argparse
import sys
import time
from pathlib import Path

from jinja2 import StrictUndefined, Template

from benchmarks.reproduce import ablation, clusters, letters, priors, rivals, starts, sweep
from benchmarks.reproduce.results import Result, claims_table
from benchmarks.reproduce.study import Study
from steermap.runtime.files import whole_file

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (rivals, ablation, sweep, letters, priors, clusters, starts)
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of .npz data sets")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("out"), help="where to write (default: out)"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument(
        "--seeds", type=int, default=30, help="for stochastic methods (default: 30)"
    )
    options = parser.parse_args(arguments)
    if options.seeds < 1:
        parser.error(f"--seeds must be at least 1; got {options.seeds}")

    study = Study(options.data, options.output / "reproduction", options.seeds)
    parts = {name: part for name, part in PARTS.items() if name in options.parts}
    try:
        for part in parts.values():
            for name in part.DATA_SETS:
                study.locate(name)
        study.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(str(error))

    results: dict[str, Result] = {}
    for name, part in parts.items():
        start = time.perf_counter()
        results[name] = part.run(study)
        print(results[name].as_text(), flush=True)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    page = options.output / "reproduction.md"
    with whole_file(page) as temporary:
        temporary.write_text(render(results, study), encoding="utf-8")
    print(f"Wrote {page}, with its figures and numbers in {study.folder}")


def render(results: dict[str, Result], study: Study) -> str:
    source = Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")
    template = Template(
        source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    claims = [claim for result in results.values() for claim in result.claims]
    return template.render(
        results=results, parts=PARTS, seeds=study.seeds, claims=claims, claims_table=claims_table
    )


if __name__ == "__main__":
    main()
