"""Every code block runs, every link leads somewhere, and every public name has its place."""

import re
import runpy
import shlex
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import steermap as sm
from benchmarks import page as benchmark_page
from steermap.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("tutorials/*.md"))]
INTENTS = [
    "card_arrival", "card_delivery_estimate", "pin_blocked",
    "age_limit", "apple_pay_or_google_pay", "passcode_forgotten",
]  # fmt: skip


def page_name(page):
    return page.relative_to(DOCS if DOCS in page.parents else ROOT).as_posix()


def write_banking_stand_ins():
    """Small made-up tables with the file names, columns and some classes of Banking77."""
    X, y = make_blobs(390, 16, centers=len(INTENTS), random_state=0)
    y[:3] = (y[:3] + 1) % len(INTENTS)
    table = pl.DataFrame({"intent": np.array(INTENTS)[y], "embedding": X}).with_columns(
        text=pl.format("Please answer question {} about {}", pl.int_range(pl.len()), "intent")
    )
    for part, rows in ("train", table[:270]), ("test", table[270:]):
        rows.with_row_index("id").write_parquet(f"banking77_{part}.parquet")
        rows.with_row_index("id").drop("embedding").write_csv(f"banking77_{part}.csv")


def blocks(page):
    """Those fenced as `python no-run` or `sh no-run` need outside data, a network or a cluster."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=page_name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, command_on_path, request):
    if page.name == "texts.md":
        request.getfixturevalue("text_model")
    monkeypatch.chdir(tmp_path)
    if page.parent.name == "tutorials":
        write_banking_stand_ins()
    if page.name == "README.md":
        X, y = make_blobs(100, 5, random_state=0)
        pl.DataFrame(X).with_columns(cell_type=y).write_csv("cells.csv")
    script = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", script)
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(script))
            continue
        for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
            status = (
                main(arguments) if program == "steermap" else subprocess.call([program, *arguments])
            )
            assert status == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    for path, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if section:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert section in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_api_page_names_all_that_is_public():
    named = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert {*sm.__all__, *sm.coupling.__all__, *sm.datasets.__all__, *sm.tl.__all__} <= named


def test_the_contents_list_every_page():
    listed = re.findall(r"^- \[.*?\]\((.*?)\)", (DOCS / "index.md").read_text("utf-8"), re.M)
    assert sorted([*listed, "index.md"]) == sorted(map(page_name, PAGES[1:]))


def test_every_public_name_has_a_reference_page_of_its_own(tmp_path):
    write_pages = runpy.run_path(str(DOCS / "_sphinx" / "reference.py"))["write_pages"]
    write_pages(types.SimpleNamespace(srcdir=tmp_path))
    files = list((tmp_path / "reference").iterdir())
    assert len({file.name.lower() for file in files}) == len(files)

    pages = {text.partition("\n")[0]: text for text in (file.read_text("utf-8") for file in files)}
    modules = ["coupling", "datasets", "tl"]
    names = [f"{module}.{name}" for module in modules for name in getattr(sm, module).__all__]
    for name in {*sm.__all__, *names} - set(modules):
        assert re.search(rf"auto(class|function):: {name.split('.')[-1]}\b", pages[name])
    methods = set(re.findall(r"automethod:: (\w+)", pages["SteerMap"]))
    assert {"fit", "transform", "update", "inverse_transform"} <= methods


def test_the_benchmark_page_is_what_the_raw_results_give():
    assert benchmark_page.PAGE.read_text("utf-8") == benchmark_page.render()
