PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ifndef QUESTION
QUESTION := When was Team Marlin founded?
# The model first answers from memory, so that there is something to repair.
FLAGS := --entity-threshold 0
endif

.PHONY: demo demo-model test lint spacy-models opensearch

# The exit status 1 says that it has found the error.
demo: $(VENV)/.core
	@$(BIN)/quco check "Team Marlin is based in Porto. It was founded in 2013." --kb examples/kb; test $$? = 1

demo-model: $(VENV)/.installed
	@$(BIN)/quco ask "$$QUESTION" --kb examples/kb $(FLAGS)
export QUESTION

# One thread for each worker: PyTorch's threads spin while they wait for a busy core.
test: $(VENV)/.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# For the tests of the spaCy extractor. Outside the environment, so that they are not its default.
spacy-models: $(VENV)/.installed
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --no-deps --prefix "$$PWD/.spacy-models" --channel conda-forge \
			spacy-model-en_core_web_sm spacy-model-de_core_news_sm; \
	else \
		for model in en_core_web_sm de_core_news_sm; do \
			$(BIN)/python -m spacy download $$model --no-deps --target .spacy-models || exit; \
		done; \
	fi

# For the tests against a real node. Not in the checkout, which a user other than root may not reach.
opensearch:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$${TMPDIR:-/tmp}/quco-opensearch" \
			--channel conda-forge opensearch; \
	fi

$(VENV)/.core: EXTRAS := proxy,documents
$(VENV)/.installed: EXTRAS := local,bench,dev
$(VENV)/.core $(VENV)/.installed: pyproject.toml constraints.txt $(wildcard quco/infinigram/native/c/*)
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "This needs Python 3.11 to 3.14: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
