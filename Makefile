PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest

# Tests that between them reach every kernel, and the checks on loaded files.
KERNEL_TESTS := tests/kernels/test_small_inputs.py tests/kernels/test_binning.py \
	tests/kernels/test_keys.py tests/prediction tests/growth/test_exact.py \
	tests/growth/test_sparse.py tests/growth/test_multiway_and_missing.py tests/learners/test_classic.py \
	tests/learners/forest/test_trees.py tests/learners/forest/test_votes.py tests/pruning/test_pruning.py \
	tests/probability/test_information.py tests/learners/test_neighbors.py tests/data/test_long_text.py \
	tests/learners/rule_lists tests/learners/optimal/test_search.py tests/probability/test_joint.py \
	tests/distributed/test_same_tree.py tests/saving/test_random_damage.py

.PHONY: run test test-bounds test-interpreted test-oldest lint bench ci first-half second-half

run: $(VENV)/.installed
	$(BIN)/python -m fasttree time $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest $(ARGS)

# Without the shared data, whose large sets reach nothing new. Less optimising compiles faster.
test-bounds: $(VENV)/.installed-dev
	FASTTREE_DATA= NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 $(BIN)/python -m pytest $(KERNEL_TESTS) $(ARGS)

# It fails if the kernels' coverage is under the floor in pyproject.toml.
test-interpreted: $(VENV)/.installed-dev
	NUMBA_DISABLE_JIT=1 $(BIN)/python -m pytest --cov=fasttree_kernels \
		tests/kernels/test_small_inputs.py tests/kernels/test_work.py $(ARGS)

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/python -m pytest $(ARGS)

# All tests, in two halves that can run side by side.
HALF := $(addprefix tests/,cli data distributed explain exports growth kernels)

ci: first-half second-half test-bounds test-interpreted lint

first-half: $(VENV)/.installed-dev
	$(MAKE) test ARGS="$(HALF)"

second-half: $(VENV)/.installed-dev
	$(MAKE) test ARGS="$(addprefix --ignore=,$(HALF))"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(VENV)/.installed-bench
	$(BIN)/python -m bench.report $(ARGS)

# pip learned dependency groups in 25.1.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable ".[files]"
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

# The lower bounds have wheels for Python 3.11. Unlike pip, uv can choose the lowest versions.
$(OLDEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST)/bin/python --resolution lowest-direct \
		--editable ".[dask,files,onnx,plot]" --group test
	touch $@
