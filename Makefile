PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-gpu bench lint install

run: .venv/.app
	$(BIN)/itiviz app

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-gpu: install
	$(BIN)/pytest -m gpu

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.dev

.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_FLAGS) -r requirements.txt
	touch $@

.venv/.dev: .venv/.app
	$(BIN)/pip install $(PIP_FLAGS) -e ".[dev]"
	touch $@

.venv/.bench: .venv/.app
	$(BIN)/pip install $(PIP_FLAGS) -e ".[bench]"
	touch $@
