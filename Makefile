PYTHON ?= python3
BIN := .venv/bin

.PHONY: book lab test test-site lint benchmarks pins

book: .venv/installed
	$(BIN)/marrowbook build

lab: .venv/installed
	$(BIN)/marrowbook lab

test: .venv/installed
	$(BIN)/pytest
	$(BIN)/pytest --nbval-lax --nbval-current-env notebooks

test-site: book
	$(BIN)/pytest tests/site

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/installed
	for script in benchmarks/*.py; do echo "== $$script"; $(BIN)/python $$script || exit; done

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements.txt -e .
	touch $@
