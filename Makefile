# Each target sets up what it needs in a virtual environment of its own.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

ifeq ($(wildcard src/extgen/codegen/__init__.py),)
$(error this clone has plain files in place of the symlinks in src/extgen. Get them with \
`git config core.symlinks true && git checkout -- src/extgen`; on Windows, turn on Developer Mode first)
endif

.PHONY: example test test-frameworks test-oldest test-oldest-frameworks lint bench migrations

example: $(VENV)/.has-core
	$(BIN)/extgen build example_specs
	$(BIN)/python example_specs/masked_array/run.py

# The tests start many processes, and each would compile extgen again.
PYTEST = $(BIN)/python -m compileall -q codegen runtime src && $(BIN)/pytest

test: $(VENV)/.has-test
	$(PYTEST) -n auto --dist worksteal --ignore tests/frameworks

test-frameworks: $(VENV)/.has-frameworks
	$(PYTEST) -n 2 --dist loadfile tests/frameworks

# The lowest versions that pyproject.toml allows: first of what is quick to install,
# then of the rest, which is 7 GB. tests/versions.py lists the tests that need more.
OLDEST_TESTS = $(patsubst %,tests/frameworks/%.py,test_jax test_optree \
	$(addprefix tables/test_,faults format1 round_trip))
OLDEST_FRAMEWORK_TESTS = $(patsubst %,tests/frameworks/test_%.py,batch_updates \
	checkpoints dask guards jax_integers jax_saving keras paths1 per_sample release2 \
	storage tensor_fields tensorflow tensorflow_twins to to_framework torch torch_training) \
	$(patsubst %,tests/frameworks/tables/test_%.py,commits finding images views)
# Such a JAX does not read the variable by which the tests ask for two devices.
test-oldest test-oldest-frameworks: export XLA_FLAGS = --xla_force_host_platform_device_count=2

test-oldest: BIN = .venv-oldest/bin
test-oldest:
	$(MAKE) .venv-oldest/.has-oldest VENV=.venv-oldest
	$(PYTEST) -n auto --dist worksteal -m "not slow" --ignore tests/frameworks
	$(PYTEST) -n 2 --dist loadfile -m "not slow" $(OLDEST_TESTS)

# Hugging Face's datasets needs a newer pyarrow.
test-oldest-frameworks: BIN = .venv-oldest-frameworks/bin
test-oldest-frameworks:
	$(MAKE) .venv-oldest-frameworks/.has-oldest-frameworks VENV=.venv-oldest-frameworks
	$(PYTEST) -n 2 --dist loadfile -k "not datasets" $(OLDEST_FRAMEWORK_TESTS)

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
$(VENV)/.has-oldest $(VENV)/.has-oldest-frameworks: EXTRAS = [test]
$(VENV)/.has-oldest: OTHERS = $(call oldest,jax optree pydantic tables) optax
$(VENV)/.has-oldest-frameworks: OTHERS = $(call oldest,dask images jax keras tensorflow torch) \
	duckdb equinox flax optax orbax-checkpoint pandas polars
oldest = $(shell $(PYTHON) .ci/oldest_versions.py $(1))
$(VENV)/.has-migrations: EXTRAS = [migrations]
$(VENV)/.has-bench: EXTRAS = [test-frameworks,bench]
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	.ci/install $(BIN)/python --editable ".$(EXTRAS)" $(OTHERS)
	touch $(VENV)/.has-core $(INCLUDED) $@
