ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
PYTEST := $(BIN)/python -m pytest

.PHONY: solve test test-slow test-flagship test-full test-browser test-release lint bench results tiny-tables

# Solve Rubik's Magic, and write its table to tables/.
solve: .venv/.core
	$(BIN)/solvox solve rubiks-magic

test: .venv/.dev
	$(PYTEST) -n auto --maxprocesses 4

# The tests that compile much or start processes.
test-slow: .venv/.dev
	$(PYTEST) -n auto --maxprocesses 4 -m slow

# The full-size solves: Rubik's Magic alone, or every one.
test-flagship: .venv/.dev
	$(PYTEST) -m flagship

test-full: .venv/.dev
	$(PYTEST) -m full

# Needs chromium and firefox-esr (or firefox) on the PATH.
test-browser: .venv/.dev
	$(PYTEST) -m browser

# Installs the package afresh, with the oldest dependencies too, and runs the notebooks.
test-release: .venv/.dev
	$(PYTEST) -m release

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Needs a C compiler with OpenMP. For options: make bench ARGS=--help
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# Write docs/results.md.
results: .venv/.core
	$(BIN)/python -m docs.make_results

# Solve again the tables that are kept in git.
tiny-tables: .venv/.core
	for game in $$($(BIN)/python -c "from tests.tiny_tables import TINY; print(*TINY)"); do \
		$(BIN)/solvox solve $$game --force --tables tables || exit; done

.venv/pyvenv.cfg:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('solvox needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/.core
