# Each target sets up .venv and builds the extension first, if that is needed.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
RUN := $(VENV)/bin/python

.PHONY: demo test bench lint

demo: $(VENV)/built
	$(RUN) docs/demo.py

test: $(VENV)/built
	$(RUN) -m pytest $(ARGS)

bench: $(VENV)/built
	$(RUN) -m pip install --quiet matplotlib
	$(RUN) -m benchmarks $(ARGS)

lint: $(VENV)/built
	$(RUN) -m pip install --quiet --editable ".[lint]"
	PATH="$(abspath $(VENV))/bin:$$PATH" .ci/lint

$(VENV)/built: .python-version pyproject.toml setup.py $(wildcard csrc/*/*)
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet --editable ".[test]"
	touch $@
