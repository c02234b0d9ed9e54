PYTHON ?= python3
VENV ?= .venv
UV := .uv/bin/uv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint install

demo: install
	$(BIN)/rgkeras train simulated_galaxies --labels 50 --out runs/demo

# A worker has one core, on which BLAS's threads would spin for each other at ten times the cost.
test: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# Without compiled bytecode, importing TensorFlow takes four times as long.
$(INSTALLED): .python-version setup.cfg constraints.txt | $(UV)
	$(UV) venv --quiet --clear --seed --python "$$(cat .python-version)" $(VENV)
	$(UV) pip install --quiet --python $(VENV) --compile-bytecode -c constraints.txt -e '.[dev]'
	touch $@

# Any Python can install uv, which finds or fetches the one that .python-version names.
# It starts outside the checkout, where pyenv would insist on that version.
$(UV):
	cd / && $(PYTHON) -m venv --clear "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --disable-pip-version-check uv
