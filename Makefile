PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
# The tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE
INSTALLED := .venv/.installed-$(EXTRAS)
# Without npm, the tests that need a FHIR server are skipped.
FHIR_PEER := $(if $(shell command -v npm),tests/peers/node_modules/.package-lock.json)

TRAIN := $(BIN)/embryonode train
PLUGINS := plugins/embryonode_plugins
# The tests and benchmarks need these unseen.
UNSEEN := --hold-out embpred --hold-out AA83-7 --hold-out stork-v
# The published phases of these do not fit their later images. They are scored, and not learnt.
MISLABELLED := --hold-out RC545-2-5 --hold-out RM126-6

.PHONY: install demo test lint models

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/embryonode demo

# The tests keep every core busy, so the libraries' own threads would only spin.
test: $(INSTALLED) $(FHIR_PEER)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The localiser goes first: every other model learns from its crops.
models: $(INSTALLED)
	$(if $(DATA),,$(error Name the public collection: make models DATA=FOLDER. See docs/training.md))
	$(TRAIN) localiser "$(DATA)" --out node/embryonode/imaging/localiser $(UNSEEN) \
		--simulated 4000 --steps 1400 --batch-size 32
	$(TRAIN) staging "$(DATA)" --out $(PLUGINS)/staging/model $(UNSEEN) $(MISLABELLED) \
		--folds 3 --pretraining-steps 400
	$(TRAIN) gardner "$(DATA)" --out $(PLUGINS)/gardner/model --folds 5
	$(TRAIN) blastocyst "$(DATA)" --out $(PLUGINS)/blastocyst/model
	$(TRAIN) quality "$(DATA)/hung-vuong" "$(DATA)/sfu" "$(DATA)/stork" --out $(PLUGINS)/quality/model

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

tests/peers/node_modules/.package-lock.json: tests/peers/package-lock.json
	npm ci --prefix tests/peers --ignore-scripts
