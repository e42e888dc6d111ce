PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test lint bench drill

run: .venv/.run
	@exec $(BIN)/pulsvault serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

# Loading the settings makes keys, so the checks get a data folder of their own.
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
