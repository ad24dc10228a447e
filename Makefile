# Each target sets up what it needs in a virtual environment of its own.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
GOAL ?= test

ifeq ($(wildcard src/extgen/codegen/__init__.py),)
$(error this clone has plain files in place of the symlinks in src/extgen. Get them with \
`git config core.symlinks true && git checkout -- src/extgen`; on Windows, turn on Developer Mode first)
endif

.PHONY: example test test-frameworks test-oldest lint bench migrations

example: $(VENV)/.has-core
	$(BIN)/extgen build example_specs
	$(BIN)/python example_specs/masked_array/run.py

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --dist worksteal --ignore tests/frameworks

test-frameworks: $(VENV)/.has-frameworks
	$(BIN)/pytest -n 2 --dist loadfile tests/frameworks

# The core tests, on the lowest versions that pyproject.toml allows. GOAL may name
# another target to make there.
test-oldest:
	$(MAKE) $(GOAL) VENV=.venv-oldest PINS="$$($(PYTHON) .ci/oldest_versions.py)"

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/black --check .
	$(BIN)/mypy
	$(BIN)/extgen build --check

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks

# In an environment of its own, since these packages hold back the versions of others.
migrations:
	$(MAKE) .venv-migrations/.has-migrations VENV=.venv-migrations
	.venv-migrations/bin/python -m migrations $(MIGRATED)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-test: EXTRAS = [test]
$(VENV)/.has-frameworks: EXTRAS = [test,test-frameworks]
$(VENV)/.has-frameworks: INCLUDED = $(VENV)/.has-test
$(VENV)/.has-migrations: EXTRAS = [migrations]
$(VENV)/.has-bench: EXTRAS = [test-frameworks,bench]
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	.ci/install $(BIN)/python --editable ".$(EXTRAS)" $(PINS)
	touch $(VENV)/.has-core $(INCLUDED) $@
