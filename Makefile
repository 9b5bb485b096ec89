PYTHON ?= python3
VENV ?= .venv
DATA ?= data
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
# It lints the report's JavaScript and checks its format. npx comes with Node.js.
BIOME := npx --yes @biomejs/biome@2.6.12

# Few of the installed modules are ever imported, so Python compiles and keeps them on first use.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs benchmark reproduce clean

demo: $(VENV)/has-package
	$(BIN)/steermap demo

test: lint docs
	$(PYTEST)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIOME) ci --error-on-warnings

# The test extra includes the docs extra, so `make test` installs only once. Every page is read
# again, as Sphinx does not repeat the warnings of a page that it has cached.
docs: $(VENV)/has-$(if $(filter test,$(MAKECMDGOALS)),test,docs)
	$(BIN)/sphinx-build -M html docs docs/_build --quiet --fresh-env --fail-on-warning
	@echo "Open docs/_build/html/index.html in a browser."

# Compile every module first, so that no first run is charged for it. Some packages ship files
# that aren't meant to compile.
benchmark: $(VENV)/has-peers
	-$(BIN)/python -m compileall -qq -j 0 $(VENV) src
	$(BIN)/python -m benchmarks $(DATA) $(SUITES)

reproduce: $(VENV)/has-package
	$(BIN)/python -m benchmarks.reproduce $(DATA) -o docs

# Compiled code, of this and of earlier versions of the source.
clean:
	find src -name "*.nb[ic]" -delete

# A current pip resolves the dependencies much faster than the one that comes with Python 3.11.
$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv --upgrade-deps $(VENV)

$(VENV)/has-package: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

$(VENV)/has-docs $(VENV)/has-test $(VENV)/has-peers: $(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable ".[$*]"
	touch $@
