"""Sphinx's settings. `make docs` builds the manual in docs/_build/html."""

import sys
from pathlib import Path

import steermap

sys.path.insert(0, str(Path(__file__).parent / "_sphinx"))

project = "steermap"
release = steermap.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "contents", "reference"]
exclude_patterns = ["_build"]

myst_heading_anchors = 4
# Docstrings put the names of parameters in single backticks.
default_role = "literal"
# Dashes and quotes stay as typed, or a flag such as --label could not be copied.
smartquotes = False

# The docstrings state the types, in words.
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"steermap {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_sphinx/manual.css"]
html_css_files = ["manual.css"]
