PYTHON ?= python3.15
VENV ?= .venv
PEERS := .venv-peers
# EnvPool's one release for 3.15 needs a version of its assets that could not be installed.
PEERS_PYTHON ?= python3.14
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all install lint format docs benchmark

demo: $(VENV)/.core
	$(BIN)/sensorimotor demo

test: install
	$(PYTEST) -m "not slow"

test-all: install
	$(PYTEST)

install: $(VENV)/.all

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: install
	$(BIN)/python -m docs.tables

benchmark: install $(PEERS)/.all
	$(BIN)/python -m benchmarks --peers $(PEERS)/bin/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,cluster,dev]"
	touch $@ $(VENV)/.core

$(PEERS)/.all: benchmarks/peers.txt constraints.txt
	$(PEERS_PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --constraint constraints.txt --requirement benchmarks/peers.txt
	touch $@
