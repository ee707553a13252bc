PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
NODE_PACKAGES := examples/javascript/node_modules/.package-lock.json
RECORD := {"island": "Biscoe", "bill_length_mm": 47.5, "bill_depth_mm": 14.8, "flipper_length_mm": 215, "body_mass_g": 5100, "sex": null}

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-all lint reference benchmark gpu-test gpu-benchmark

demo: .venv/.train
	$(BIN)/seqdsl train specs/penguins.seq --out runs/demo --force
	$(BIN)/seqdsl predict runs/demo --record '$(RECORD)'

test: lint
	$(BIN)/pytest --quiet --numprocesses 2

# The empty expression also selects the tests that need Chromium, Node or Java.
test-all: lint .venv/.spark $(NODE_PACKAGES)
	$(BIN)/pytest --quiet --numprocesses 2 -m ""

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: .venv/.train
	$(BIN)/python tools/reference.py > docs/vocabulary.md

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.scoring
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.tuning
	$(BIN)/python -m benchmarks.streaming
	$(BIN)/python -m benchmarks.data_parallel
	$(BIN)/python -m benchmarks.spark

# These two install nothing: they use the Python that has your CUDA build of torch.
gpu-test:
	PYTHONPATH=exporters $(PYTHON) -m pytest tests/gpu/test_on_a_card.py

gpu-benchmark:
	$(PYTHON) -m benchmarks.training cuda

$(NODE_PACKAGES): examples/javascript/package-lock.json
	cd examples/javascript && npm ci --ignore-scripts --no-audit --no-fund

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.train: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[train,cpu]"
	touch $@

.venv/.dev: .venv/.train
	$(INSTALL) --editable ".[train,cpu,dev]"
	touch $@

.venv/.spark: .venv/.dev
	$(INSTALL) --editable ".[spark]"
	touch $@

.venv/.benchmark: .venv/.train
	$(INSTALL) --editable ".[train,cpu,benchmark]"
	touch $@
