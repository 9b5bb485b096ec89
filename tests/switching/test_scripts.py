"""Scripts written for umap-learn run with their import changed, and reach their own conclusions."""

from pathlib import Path

import pytest

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
IMPORTS = {
    "\nimport umap\n": "\nimport steermap as umap\n",
    "\nfrom umap import UMAP\n": "\nfrom steermap import SupervisedUMAP as UMAP\n",
}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_it_runs_with_only_the_import_changed(script):
    text = script.read_text("utf-8")
    [theirs] = [line for line in IMPORTS if line in text]
    exec(compile(text.replace(theirs, IMPORTS[theirs]), script, "exec"), {"__name__": "__main__"})
