# Each target creates what it needs, so it works alone in a fresh clone.
PYTHON ?= python3
BIN := .venv/bin
PYTEST_OPTIONS ?= --numprocesses=auto --maxprocesses=4 --dist=worksteal

NPX := npx --yes --package=typescript@7.1.2 --package=@biomejs/biome@2.6.11

.PHONY: demo test docs lint lint-web check-wheel

demo: .venv/installed
	mkdir -p out
	$(BIN)/bnlab compare wine --draw out/graphs.svg --report out/report.html
	$(BIN)/bnlab fit wine -m nb -o out/nb.json
	$(BIN)/bnlab fit wine -m tan -o out/tan.json
	$(BIN)/bnlab explore out/nb.json out/tan.json --rows wine -o out/explorer.html

test: .venv/installed-test
	$(BIN)/pytest $(PYTEST_OPTIONS)

# The manual and the reference, as a site in out/site. A warning fails the build.
docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . out/site

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The explorer's front end. This alone needs Node.js.
lint-web:
	$(NPX) tsc --project bnlab/explorer/web
	cd bnlab/explorer/web && $(NPX) biome check --error-on-warnings .

check-wheel:
	PYTHON=$(PYTHON) bash .ci/check-wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed
