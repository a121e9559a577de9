PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/pip install
LOWEST := build/lowest

.PHONY: demo test test-wide bounds lint docs pictures notebooks lowest

demo: $(VENV)/.with-
	@$(BIN)/slimpyomo demo

test: $(VENV)/.with-test
	$(BIN)/slimpyomo compile
	$(BIN)/pytest -q -n auto --dist worksteal

# Also runs the rest of the largest grids of cases. Use it after a change to a driver or a kernel.
test-wide: $(VENV)/.with-test
	$(BIN)/slimpyomo compile
	$(BIN)/pytest -q -n auto --dist worksteal --wide

# Runs the kernels' tests, and small solves of every family, with every array index checked.
bounds: $(VENV)/.with-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/slimpyomo compile
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto --ignore tests/kernels/test_compile.py --ignore tests/kernels/test_cache.py \
		tests/kernels tests/drivers/scores/logistic/test_twins.py tests/drivers/core/test_no_constraint_is_lost.py \
		-k "not constraint_is_lost or (blocks_on_features and auto)"

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual in build/site.
docs: $(VENV)/.with-docs
	$(BIN)/mkdocs build --strict

# Runs the manual's examples, and stores the pictures that they draw.
pictures: $(VENV)/.with-test
	$(BIN)/python -m tests.manual.pages

# Runs the notebooks, and stores their outputs in place.
notebooks: $(VENV)/.with-test
	$(BIN)/slimpyomo compile
	$(BIN)/python -m tests.manual.notebooks

# Runs the tests, or those in TESTS, at the lowest version of each dependency that pyproject.toml names.
lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[test,gurobi]'
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/slimpyomo compile
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/kernels $(LOWEST)/bin/pytest -q -n auto $(TESTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet uv

# Installs the package with the extra that follows the dash, if any.
$(VENV)/.with-%: pyproject.toml setup.cfg | $(BIN)/python
	$(INSTALL) --quiet --editable '.[$*]'
	@touch $@

$(VENV)/.with-: pyproject.toml setup.cfg | $(BIN)/python
	$(INSTALL) --quiet --editable .
	@touch $@
