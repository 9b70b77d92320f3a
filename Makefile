# Every target sets up .venv/ when it must: with conda where there is one, else with venv and pip.
# `make run CONDA=` takes the pip route regardless; `make run ARGS="-p repeats 3"` passes arguments on.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
export PYTHONNOUSERSITE := 1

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

# The benchmarks' peers need a NumPy below 2, and so Python 3.12 or older. Without them, their rows say so.
.venv/peers: $(READY)
	$(PYTHON) -m venv $@
	-$@/bin/python -m pip install --quiet --only-binary numpy bob.measure==6.1.1 pyeer==0.5.6 "setuptools<80"

$(READY): environment.yml pyproject.toml
	rm -rf .venv
ifneq ($(CONDA),)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/.venv" --file environment.yml
	$(BIN)/python -m pip install --quiet --no-deps --editable .
else
	$(PYTHON) -m venv .venv
	sed -n 's/pytorch-cpu>=\(.*\),.*/torch==\1/; s/matplotlib-base/matplotlib/; s/^ *- \(.*==.*\)/\1/p' environment.yml > .venv/pins.txt
	$(BIN)/python -m pip install --quiet --constraint .venv/pins.txt --editable ".[cluster,dev,homomorphic]"
endif
	touch $@
