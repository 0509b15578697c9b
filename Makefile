PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/core.stamp
	$(BIN)/jigsaw3d demo -o out/demo.glb

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

# Without npm, the tests that need Khronos's validator are skipped.
.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	if command -v npm >/dev/null; then npm install --silent --no-save --no-package-lock --prefix . gltf-validator; fi
	touch $@
