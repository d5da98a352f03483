PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BROWSER := dashboard/browser
BROWSER_SOURCES := $(shell find $(BROWSER)/src -type f ! -name schema.d.ts) $(BROWSER)/build.js $(BROWSER)/package-lock.json
BUNDLE := dashboard/overflight_dashboard/web/static/app.js
NPM := $(BIN)/python $(BROWSER)/hatch_build.py

.PHONY: demo test check format benchmarks install lock

demo: install
	$(BIN)/overflight demo $(ARGS)

test: install $(VENV)/share/cityjson
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m overflight_dashboard.web.description > $(BROWSER)/openapi.json
	$(NPM) run --silent types
	$(NPM) run --silent check

format: install
	$(BIN)/ruff format .
	$(NPM) run --silent format

benchmarks: install
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

install: $(VENV)/installed $(BUNDLE)

$(BUNDLE): $(BROWSER_SOURCES) | $(VENV)/installed
	$(BIN)/python $(BROWSER)/hatch_build.py

$(VENV)/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Overflight needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-deps $(PIP_OPTIONS) --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# CityJSON's schema, which a test reads out of the official validator. That has no build for Linux.
$(VENV)/share/cityjson: | install
	$(BIN)/python -m pip download --quiet --no-deps --platform win_amd64 --dest $@ cjvalpy==0.4.1

# After a change of dependencies. It needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.lock
