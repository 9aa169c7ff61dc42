# PYTHON names the Python that makes .venv, as in `make book PYTHON=/opt/bin/python3.14`.
BIN := .venv/bin
# Tests run in two processes, whose libraries would otherwise each spin on every core.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1

.PHONY: book pdf lab test test-site test-install test-environments lint benchmarks pins install venv

book: install
	$(BIN)/marrowbook build

pdf: install
	$(BIN)/marrowbook build --pdf

lab: install
	$(BIN)/marrowbook lab

test: install
	$(ONE_THREAD) $(BIN)/pytest -n 2 --dist worksteal
	$(ONE_THREAD) MARROWBOOK_CORES=1 $(BIN)/pytest -n 2 --dist loadscope --nbval-lax --nbval-current-env notebooks

test-site: book
	$(BIN)/pytest -n 2 --dist worksteal tests/site

test-install: install
	$(BIN)/pytest tests/install

test-environments: install
	$(BIN)/pytest tests/install/environments

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: install
	for script in benchmarks/*.py; do echo "== $$script"; $(BIN)/python $$script || exit; done

# TensorFlow's wheels for Python 3.14 ask for a later h5py than its others do,
# and a universal resolution reads only one wheel of a release.
pins: venv
	echo 'h5py==3.15.*' | $(BIN)/uv pip compile --quiet --upgrade --universal --all-extras \
		--python-version $$(cat .python-version) --overrides - \
		--no-header --no-annotate pyproject.toml --output-file requirements.txt

venv:
	@sh .ci/venv $(PYTHON)

# A second make, because this one would not notice that `venv` has deleted the stamp.
install: venv
	@$(MAKE) --silent --no-print-directory .venv/installed

.venv/installed: requirements.txt pyproject.toml
	echo "Installing the pinned packages"
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements.txt -e .
	touch $@
