# Each target builds what it needs in .venv. Only Python 3.11 or later and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The photos reach the shell as variables, so that any file name works.
unexport A B
export PHOTO_A := $(value A)
export PHOTO_B := $(value B)
IN_PACKAGE := $(BIN)/python -c 'import importlib.resources as r, sys; print(r.files(sys.argv[1]) / sys.argv[2])'

.PHONY: run test lint clean

# Without A and B: the portraits of Grace Hopper and Eileen Collins. Statuses 1 and 3 are verdicts, not failures.
run: $(VENV)/.run
	@if [ -z "$$PHOTO_A$$PHOTO_B" ]; then \
		PHOTO_A=$$($(IN_PACKAGE) matplotlib mpl-data/sample_data/grace_hopper.jpg); \
		PHOTO_B=$$($(IN_PACKAGE) skimage data/astronaut.png); \
	elif [ -z "$$PHOTO_A" ] || [ -z "$$PHOTO_B" ]; then \
		echo "Give both photos: make run A=one.jpg B=other.jpg" >&2; exit 2; \
	fi; \
	printf 'A: %s\nB: %s\n' "$$PHOTO_A" "$$PHOTO_B"; \
	$(BIN)/mien verify $(ARGS) -- "$$PHOTO_A" "$$PHOTO_B"; \
	status=$$?; case $$status in 0|1|3) ;; *) exit $$status;; esac

test: $(VENV)/.dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf .venv build dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mien needs Python 3.11 or later; set PYTHON=")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 2; }

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run
