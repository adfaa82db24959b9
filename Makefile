BIN := .venv/bin
UV := .uv/bin/uv

.PHONY: setup demo test generated starter heads gate worthiness

setup: .venv/.installed
	$(BIN)/factstream prepare

demo: setup
	$(BIN)/python examples/demo.py

# The tests start hundreds of processes, which share the cores: none may compile the package, or wait by spinning.
test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q streams
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# Rewrites the files that are made from code. Tests fail while they are out of date.
generated: .venv/.installed
	for name in post label-event queue-item queue-removal decision; do \
		$(BIN)/factstream schema $$name > schemas/$$name.json; done
	$(BIN)/python -m deploy.generate

# Rebuilds the bundle that the package ships. docs/measurements.md says what DATA holds.
starter: .venv/.installed
	$(if $(DATA),,$(error name the data folder: make starter DATA=folder))
	$(BIN)/factstream train "$(DATA)/mediaeval2016/train.jsonl" "$(DATA)/fakeddit/train.jsonl" \
		--valid "$(DATA)/fakeddit/valid.jsonl" --notes benchmarks/starter-notes.md --out streams/fndclip/starter

# Rebuilds the matching heads that the package ships.
heads: .venv/.installed
	$(if $(DATA),,$(error name the data folder: make heads DATA=folder))
	$(BIN)/python -m benchmarks.known_claims.fit "$(DATA)"

# Rebuilds the gate that spares OCR the images without words.
gate: .venv/.installed
	$(if $(DATA),,$(error name the data folder: make gate DATA=folder))
	$(BIN)/python -m benchmarks.images.fit_gate "$(DATA)"

# Rebuilds the check-worthiness score.
worthiness: .venv/.installed
	$(if $(DATA),,$(error name the data folder: make worthiness DATA=folder))
	$(BIN)/python -m benchmarks.trends.fit "$(DATA)"

# uv installs quickly, and fetches the Python of .python-version if this machine lacks it.
$(UV):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

.venv/.installed: pyproject.toml .python-version | $(UV)
	$(BIN)/python -V 2>/dev/null | grep -qF " $$(cat .python-version)." || $(UV) venv --clear .venv
	$(UV) pip install --python $(BIN)/python --compile-bytecode --editable . --group dev
	touch $@
