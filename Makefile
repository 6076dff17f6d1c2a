PYTHON ?= python3
BIN := .venv/bin
# uv installs in seconds what takes pip minutes. Compiled bytecode spares every worker a slow first import.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt
# This environment is ours alone, so it takes the much smaller CPU builds in place of the ordinary ones.
ifeq ($(shell uname -sm),Linux x86_64)
INSTALL := printf 'xgboost\ntensorflow\n' > .venv/replaced.txt && $(INSTALL) --excludes .venv/replaced.txt xgboost-cpu tensorflow-cpu
endif

.PHONY: demo test lint tools

demo: .venv/installed
	$(BIN)/python -m search run --space xgboost-grid --folds 10 --metric f1 --backend ray

test: lint tools
	$(BIN)/python -m pytest -q -rs --numprocesses 2 --dist loadfile

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests drive a real browser, watch system calls and build small networks.
tools:
	@command -v chromium >/dev/null && command -v strace >/dev/null && command -v ip >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  command -v apt-get >/dev/null && $$sudo apt-get update -qq && $$sudo apt-get install -y -qq chromium strace iproute2 >/dev/null; \
	} || echo "Install chromium, strace and iproute2 to run the tests that need them."

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: $(BIN)/uv pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/installed-for-tests: $(BIN)/uv pyproject.toml constraints.txt
	$(INSTALL) --editable '.[test]'
	touch $@
