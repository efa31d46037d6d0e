PYTHON ?= python3
BIN = .venv/bin

.PHONY: install demo test lint bench

install: .venv/installed

demo: .venv/installed
	$(BIN)/streamd demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py $(MANIFEST)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]' --editable plugins/eyelink --editable plugins/screen-lock
	touch $@
