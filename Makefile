PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/harvest demo

# Most tests start programs, which must not compile anew each time, and wait for them. So there are two to a core.
test: .venv/installed-test
	$(BIN)/python -m compileall -q harvest
	$(BIN)/pytest -n $$((2 * $$(getconf _NPROCESSORS_ONLN))) --maxprocesses 12 --dist worksteal -ra

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# In an environment of its own, which holds the peers too. BENCH names the script and its arguments.
BENCH ?= crawl.py
bench: | $(BIN)/python
	$(PYTHON) -m venv .venv/bench
	.venv/bench/bin/pip install --quiet --disable-pip-version-check -e '.[bench]'
	.venv/bench/bin/python -m compileall -q harvest benchmarks
	.venv/bench/bin/python benchmarks/$(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[test]'
	touch $@ .venv/installed
