PYTHON ?= python3
# Live tests mostly wait, so this many fit on two cores.
WORKERS ?= 4
BIN := .venv/bin
DEMO := --home .demo --lrms fork

BENCHMARKS ?= rest gram submission cancel scale database bes drmaa monitor info accounting pool_accounts

.PHONY: run test matrix lint bench clean

run: .venv/installed
	$(BIN)/gridce run $(DEMO) examples/hello.rsl
	$(BIN)/gridce info $(DEMO) --format table
	$(BIN)/gridce account ingest $(DEMO)
	$(BIN)/gridce account jobs $(DEMO)

test: lint
	tests/live/install
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

matrix: .venv/installed-for-tests
	MATRIX=1 tests/live/install
	CI=true $(BIN)/pytest -m 'matrix or versions'

lint: .venv/installed-for-tests
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-for-tests
	tests/live/install
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit; done

clean:
	rm -rf .venv .demo build dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-for-tests: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@
