PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

# Without byte code on disk, each of pytest's processes compiles the tests and its plugins anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-postgresql lint bench drill

run: .venv/.run
	@exec $(BIN)/pulsvault serve $(ARGS)

demo: .venv/.run
	@exec $(BIN)/pulsvault demo $(ARGS)

test: .venv/.dev
	$(PYTEST) $(ARGS)

test-postgresql: .venv/.dev
	$(BIN)/python -m tests.support.postgresql $(PYTEST) --ignore tests/browser $(ARGS)

# The checks get a data folder of their own, so that they never open a developer's database.
lint: export PULSVAULT_DATA_DIR := $(CURDIR)/.venv/lint-data
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pulsvault makemigrations --check --dry-run

bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

drill: .venv/.dev
	$(BIN)/python -m tests.drill $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.run
