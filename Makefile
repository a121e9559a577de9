PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.with-
	@$(BIN)/slimpyomo demo

test: $(VENV)/.with-test
	$(BIN)/python -m tests.compile
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the package with the extra that follows the dash, if any.
$(VENV)/.with-%: pyproject.toml setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

$(VENV)/.with-: pyproject.toml setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@
