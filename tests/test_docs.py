"""Every code block runs, every link leads somewhere, and every public name has its place."""

import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest

import steermap as sm
from benchmarks import page as benchmark_page
from steermap.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Those fenced as `python no-run` or `sh no-run` need outside data, a network or a cluster."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, command_on_path):
    monkeypatch.chdir(tmp_path)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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


def test_the_benchmark_page_is_what_the_raw_results_give():
    assert benchmark_page.PAGE.read_text("utf-8") == benchmark_page.render()
