PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
INSTALLED := .venv/.installed-$(EXTRAS)
# Without npm, the tests that need a FHIR server are skipped.
FHIR_PEER := $(if $(shell command -v npm),tests/peers/node_modules/.package-lock.json)

.PHONY: install demo test lint models

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/embryonode demo

test: $(INSTALLED) $(FHIR_PEER)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

models: $(INSTALLED)
	$(BIN)/embryonode train --help

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

tests/peers/node_modules/.package-lock.json: tests/peers/package-lock.json
	npm ci --prefix tests/peers --ignore-scripts
