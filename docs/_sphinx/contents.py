"""Make the sidebar from the lists in index.md, so that the page can stay plain Markdown."""

import re

from sphinx.application import Sphinx


def add_tables_of_contents(app: Sphinx, name: str, source: list[str]) -> None:
    if name != app.config.root_doc:
        return
    _, *parts = re.split(r"^## (.*)", source[0], flags=re.M)
    for caption, text in zip(parts[::2], parts[1::2], strict=True):
        links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", text, re.M)
        entries = [f"{title} <{page}>" for title, page in links]
        if any(page == "api" for _, page in links):
            entries.append("reference/index")
        lines = ["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```", ""]
        source[0] += "\n".join(lines)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", add_tables_of_contents)
    return {"parallel_read_safe": True}
