PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint pins references agents

run: $(VENV)/installed
	$(BIN)/alembic serve $(ARGS)

test: $(VENV)/installed-dev $(VENV)/client/installed $(VENV)/oidc/installed $(VENV)/model/installed
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

agents: $(VENV)/agents/installed

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file client/pyproject.toml --platform win32 --cache-dir .mypy_cache/win32 client/alembic_client
	$(BIN)/mypy --config-file client/pyproject.toml --platform darwin --cache-dir .mypy_cache/darwin client/alembic_client
	$(BIN)/lint-imports
	ALEMBIC_HOME=$(VENV)/lint-home $(BIN)/python manage.py makemigrations --check --dry-run

references: $(VENV)/installed
	$(BIN)/python -m alembic_site.references

# Needs uv, which records no index address in what it writes.
pins:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		--constraint requirements.txt -o requirements-dev.txt
	printf '%s\n' 'oidc-provider-mock==0.3.4' 'authlib<1.7' | \
		uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate - -o requirements-oidc.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Alembic needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e .
	touch $@ $(VENV)/installed

# The identity provider of the browser tests, which needs an older Authlib than ours.
$(VENV)/oidc/installed: requirements-oidc.txt | $(BIN)/pip
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --disable-pip-version-check --no-deps --no-compile -r $<
	touch $@

# The client alone, as a laptop has it. It is a copy, so it is installed again when its source changes.
$(VENV)/client/installed: requirements.txt $(shell find client -type f -not -path '*/__pycache__/*') | $(BIN)/pip
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --disable-pip-version-check -c requirements.txt ./client
	touch $@

# The embedding model, fetched as a user's first `alembic index` does.
$(VENV)/model/installed: | $(VENV)/installed-dev
	ALEMBIC_HOME=$(@D) ALEMBIC_DATABASE_URL= ALEMBIC_EMBEDDING_MODEL= $(BIN)/alembic index
	touch $@

$(VENV)/agents/installed: Makefile | $(BIN)/pip
	mkdir -p $(@D)
	npm install --prefix $(@D) --silent --no-fund --no-audit @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
		@modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-everything@2026.8.31
	touch $@
