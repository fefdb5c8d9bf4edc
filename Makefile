PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
QUESTION ?= In which city is the team that operates the release train based?

.PHONY: demo test lint

demo: $(VENV)/.installed
	@$(BIN)/quco ask "$$QUESTION" --kb examples/kb
export QUESTION

test: $(VENV)/.installed
	$(BIN)/pytest

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "QuCo needs Python 3.11 or newer: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[local,bench,dev]'
	touch $@
