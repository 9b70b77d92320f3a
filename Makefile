# Every target sets up .venv/ when it must: with conda where there is one, and else with venv.
# `make run CONDA=` does without conda, `make run CONDA= PYTHON=python3.15` also chooses the Python, and
# `make run ARGS="-p repeats 3"` passes arguments on.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3.14 python3 python3.15
BIN := .venv/bin
READY := .venv/.ready
export PYTHONNOUSERSITE := 1
# uv leaves compiling to a module's first import, so Python must be allowed to keep the result.
unexport PYTHONDONTWRITEBYTECODE

# pyenv refuses to start any Python beside a .python-version that it lacks, so each is also asked from elsewhere.
ASK := -c 'import sys; sys.version_info >= (3, 14) and print(sys.executable)' 2>/dev/null
NEW_PYTHON = $(shell for python in $(PYTHON); do $$python $(ASK) || (cd / && $$python $(ASK)); done | head -n 1)

.PHONY: run lab test lint bench

run: $(READY)
	$(BIN)/faceveil run $(ARGS)

lab: $(READY)
	$(BIN)/faceveil lab

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow" $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) .venv/peers
	$(BIN)/python tests/speed/run.py $(ARGS)

# The benchmarks' peers need a NumPy below 2, and so Python 3.12. Without it, their rows say so.
.venv/peers: $(READY)
	-$(BIN)/uv venv --quiet --python 3.12 $@
	-$(BIN)/uv pip install --quiet --python $@ bob.measure==6.1.1 pyeer==0.5.6 "setuptools<80"

# uv downloads side by side and keeps a cache. "lowest-direct" takes the very versions that pyproject.toml lists.
$(READY): environment.yml pyproject.toml
ifneq ($(CONDA),)
	rm -rf .venv
	sed '/- pip:/,$$d' environment.yml > .conda-part.yml
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/.venv" --file .conda-part.yml
	rm .conda-part.yml
else
	"$(or $(NEW_PYTHON),$(error faceveil needs Python 3.14 or newer: install that, or conda, and run make again))" -m venv --clear .venv
endif
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --resolution lowest-direct --editable ".[cluster,dev,homomorphic]" $(if $(CONDA),--editable ".[dlib]")
	touch $@
