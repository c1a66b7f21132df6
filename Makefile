PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-gpu bench lint install

run: .venv/.app
	$(BIN)/itiviz app

test: install
	$(BIN)/pytest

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
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/.dev: .venv/.app
	$(BIN)/pip install -e ".[dev]"
	touch $@

.venv/.bench: .venv/.app
	$(BIN)/pip install -e ".[bench]"
	touch $@
