PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
QUESTION := Design a sustainable urban transportation system for a city of 2 million people that \
halves carbon emissions and stays economically viable

.PHONY: help demo serve studio test test-cluster test-live format snapshots screenshot bench soak

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-14s%s\n", $$1, $$2}' Makefile

demo: .venv/.local  ## Watch a panel decide: on Gemini if GOOGLE_API_KEY is set, else on a local model
	$(BIN)/moot ask "$(QUESTION)"

serve: .venv/.local  ## Serve the web page and the APIs
	$(BIN)/moot serve

studio: .venv/.dev  ## Open the graphs in LangGraph Studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 $(BIN)/langgraph dev

test: .venv/.dev  ## Lint, types and tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-cluster: .venv/.dev  ## The tests that start Postgres and Temporal
	$(BIN)/pytest -m cluster

test-live: .venv/.dev  ## One cheap panel on each provider whose key is set. This spends money
	$(BIN)/pytest -m live -rs

format: .venv/.dev  ## Fix what ruff can
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

snapshots: .venv/.dev  ## Accept changes to prompts, help and wire shapes; then read the diff
	$(BIN)/pytest tests/test_snapshots.py --inline-snapshot=create,fix || $(BIN)/pytest tests/test_snapshots.py

screenshot: .venv/.dev  ## Retake the README's picture from a stored run: RUN=RUN_ID
	$(BIN)/python -m tests.web.screenshot $(RUN)

bench: .venv/.dev  ## Speed and memory. ONLY="peers local" picks some; DATA=folder adds public data
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ONLY)

soak: .venv/.dev  ## Kill runs at random moments, and check that none is lost
	$(BIN)/python -m tests.soak

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "moot needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.local .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing moot[$*] into .venv, which takes a few minutes the first time."
	$(INSTALL) --editable '.[$*]'
	@touch $@
