PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SUITE_VENV ?= .venv-nengo
TARGET ?= reference
SITE = $$($(SUITE_VENV)/bin/python -c "import site; print(site.getsitepackages()[0])")
SUITE = $(SUITE_VENV)/bin/python -m pytest -q -c tests/nengo_suite/$(TARGET).ini --rootdir "$(SITE)"

.PHONY: demo test lint benchmarks nengo-suite nengo-quick

# A spiking delay network on Loihi cores. It writes out.csv and out.png.
demo: $(VENV)/runs
	$(BIN)/neurocompile run examples/delay.py -t loihi -o out.csv --plot out.png

test: $(VENV)/installed
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each exits with 1 if it misses a goal, and the rest still run. docs/figures.md lists further ones.
benchmarks: $(VENV)/installed
	-$(BIN)/python -m benchmarks.accuracy
	-$(BIN)/python -m benchmarks.speed
	-$(BIN)/python -m benchmarks.loihi_speed
	-$(BIN)/python -m benchmarks.nengo_speed
	-$(BIN)/python -m benchmarks.everything

# Nengo's own tests, run against nc.Simulator. TARGET is reference or loihi.
nengo-suite: $(SUITE_VENV)/installed
	$(SUITE) --pyargs nengo

nengo-quick: $(SUITE_VENV)/installed
	$(SUITE) -m "not slow" --pyargs @tests/nengo_suite/quick.txt

# They need an older pytest than the project's tests use.
$(SUITE_VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(SUITE_VENV)
	$(SUITE_VENV)/bin/python -m pip install --quiet --editable '.[nengo-suite]'
	touch $@

$(VENV)/runs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	@echo "Installing neurocompile and what it needs, which takes a minute or two."
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed: $(VENV)/runs
	@echo "Installing the tools for tests and checks."
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
