# The targets set up all that they need under .venv. They need only Python 3.11 to 3.14.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --python $(BIN)/python
LOWEST := $(VENV)/lowest
INSTALL_LOWEST := $(BIN)/python -m uv pip install --quiet --python $(LOWEST)/bin/python
# The tests' second Sparkplug encoder needs an old paho, so it lives apart.
PEERS := pysparkplug==0.6.1

.PHONY: demo test test-lowest lint constraints

demo: $(VENV)/.demo
	$(BIN)/turbinewatch demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

test-lowest: $(LOWEST)/.dev
	$(LOWEST)/bin/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TensorFlow asks for a different h5py on each Python, which one list of pins cannot follow.
constraints: $(VENV)/.uv
	$(BIN)/python -m uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-emit-package h5py --no-header --no-annotate pyproject.toml -o constraints.txt

$(VENV)/.uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	touch $@

$(VENV)/.demo: $(VENV)/.uv pyproject.toml constraints.txt
	$(INSTALL) --constraint constraints.txt --editable '.[demo]'
	touch $@

$(VENV)/.dev: $(VENV)/.uv pyproject.toml constraints.txt
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	$(INSTALL) --target $(VENV)/peers $(PEERS)
	touch $@

# Without the gpu extra, which would lift onnxruntime above the plain install's minimum.
$(LOWEST)/.dev: $(VENV)/.uv pyproject.toml constraints.txt
	$(BIN)/python -m uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(INSTALL_LOWEST) --resolution lowest-direct --editable '.[cluster,demo]'
	$(INSTALL_LOWEST) --constraint constraints.txt \
		hypothesis pytest pytest-xdist pyyaml selenium uv xlsxwriter
	$(INSTALL_LOWEST) --target $(LOWEST)/peers $(PEERS)
	touch $@
