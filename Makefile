PYTHON ?= python3
BIN := .venv/bin
TOOLS := chromium firefox-esr strace iproute2
# uv installs in seconds what takes pip minutes. Compiled bytecode spares every worker a slow first import.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt
# This environment is ours alone, so it takes the much smaller CPU builds in place of the ordinary ones.
ifeq ($(shell uname -sm),Linux x86_64)
INSTALL := printf 'xgboost\ntensorflow\n' > .venv/replaced.txt && $(INSTALL) --excludes .venv/replaced.txt xgboost-cpu tensorflow-cpu
endif

.PHONY: demo test lint tools

demo: .venv/installed
	$(BIN)/python -m search run --space xgboost-grid --folds 10 --metric f1 --backend ray

# The tests start hundreds of commands. Where Python is told to write no bytecode, each would compile the source again.
test: lint tools
	$(BIN)/python -m compileall -q search spaces objectives
	$(BIN)/python -m pytest -q -rs --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests drive real browsers, watch system calls and build small networks.
tools:
	@{ command -v chromium && command -v firefox-esr && command -v strace && command -v ip; } >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  command -v apt-get >/dev/null && $$sudo apt-get update -qq && $$sudo apt-get install -y -qq $(TOOLS) >/dev/null; \
	} || echo "Install $(TOOLS) to run the tests that need them."

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: $(BIN)/uv pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/installed-for-tests: $(BIN)/uv pyproject.toml constraints.txt
	$(INSTALL) --editable '.[test]'
	touch $@
