PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: build test docs

build: $(VENV)/.installed
	$(BIN)/lhmc build

test: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto

# Rewrites the generated references and every expected output. Read the diff before committing it.
docs: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --refresh

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed
