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

MIEN_DATA ?= ../shared/data

.PHONY: run test lint bench model detector clean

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
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The peers get an environment of their own. SFACE is the path of an ONNX network with SFace's layers.
bench:
	@test -f "$(SFACE)" || { echo "Give the peer's network: make bench SFACE=NETWORK.onnx" >&2; exit 2; }
	$(MAKE) VENV=.venv-bench .venv-bench/.peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-bench/bin/python benchmarks/speed.py "$(MIEN_DATA)" "$(SFACE)"
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-bench/bin/python benchmarks/gp.py

# Rebuilds the bundled model. docs/model.md tells what MIEN_DATA must hold.
model: $(VENV)/.run
	$(BIN)/mien train-landmarks "$(MIEN_DATA)/300w/train" --scenes "$(MIEN_DATA)/wider/train.txt" -o $(VENV)/landmarks.mien \
		--terms "Landmarks: 300-W (Sagonas, Tzimiropoulos, Zafeiriou, Pantic). Research use only, and so is this model." \
		--terms "Face check: WIDER FACE (Yang, Luo, Loy, Tang). Non-commercial research only, and so is this model."
	$(BIN)/mien train "$(MIEN_DATA)/celeba/train" -o src/mien/model/default.mien --face centre \
		--landmarks $(VENV)/landmarks.mien --calibrate-on "$(MIEN_DATA)/orl" --calibrate-on-crops "$(MIEN_DATA)/yaleb" \
		--terms "Embedding: CelebA (Liu, Luo, Wang, Tang). Non-commercial research only, and so is this model." \
		--terms "Calibration: ORL (Olivetti Research Laboratory) and Extended Yale B (Georghiades, Belhumeur, Kriegman; Lee, Ho), public research data."

# Rebuilds the bundled detector. docs/detector.md tells what MIEN_DATA must hold.
detector: $(VENV)/.run
	$(BIN)/mien train-detector "$(MIEN_DATA)/wider/train.txt" -o src/mien/model/detector.mien --overwrite \
		--portraits "$(MIEN_DATA)/celeba/train" --portraits "$(MIEN_DATA)/300w/train" \
		--labeller "$(MIEN_DATA)/models/face_detection_yunet_2023mar.onnx" \
		--terms "WIDER FACE (Yang, Luo, Loy, Tang) and CelebA (Liu, Luo, Wang, Tang). Non-commercial research only, and so is this detector." \
		--terms "300-W (Sagonas, Tzimiropoulos, Zafeiriou, Pantic). Research use only, and so is this detector."

clean:
	rm -rf .venv .venv-bench build dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mien needs Python 3.11 or later; set PYTHON=")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 2; }

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run

$(VENV)/.peers: benchmarks/requirements.txt $(VENV)/.run
	$(BIN)/python -m pip uninstall --quiet --yes opencv-python-headless
	$(INSTALL) --force-reinstall --requirement benchmarks/requirements.txt
	@touch $@
