# `make` builds, `make demo` shows the gate at work, and `make test` runs the tests. Nothing here compiles DuckDB.

FEATURES ?=
PYTHON ?= python3
CARGO_TARGET_DIR ?= target

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SO := $(if $(filter Darwin,$(shell uname -s)),dylib,so)
PLATFORM := $(if $(filter dylib,$(SO)),osx,linux)_$(if $(filter x86_64,$(shell uname -m)),amd64,arm64)
LIBRARY := .deps/duckdb/libduckdb.$(SO)
EXTENSION := build/rowgate.duckdb_extension
DUCKDB_SHELL := .deps/shell/duckdb_cli/duckdb
HOST_VERSIONS := 1.4.5 1.5.6 2.0.0 2.0.1
TOOLS := .deps/venv-tools/bin
BUILD_EXTENSION := cargo rustc --locked --package rowgate-extension --features loadable --crate-type cdylib
# With this link to build/, and python/ on its path, Python imports the package from the checkout.
NATIVE := python/rowgate/_native

# Stops with one line if a program is missing.
need = @command -v $(1) > /dev/null || { echo "rowgate needs $(1): $(2)" >&2; exit 1; }
need_python = @$(PYTHON) -c 'import sys, pip, ensurepip; sys.exit(sys.version_info < (3, 11))' 2> /dev/null \
	|| { echo "rowgate needs Python 3.11 or later, with pip and venv, for this target" >&2; exit 1; }
pip_unpack = $(PYTHON) -m pip install --quiet --no-deps --require-hashes --upgrade --root-user-action ignore --target $(1) -r $<

.PHONY: all deps program extension demo shell test test-rust test-hosts test-python test-writers test-docs lint docs clean
.NOTPARALLEL:

all: program extension

deps: $(LIBRARY)
	$(call need,cargo,install Rust 1.95 or later with rustup)
	$(call need,cc,install a C compiler to link with)

$(LIBRARY):
	$(call need,npm,it fetches the prebuilt DuckDB library)
	scripts/fetch_duckdb.sh $(@D)

# Each file is replaced and not overwritten, since a running program may have it mapped.
program: deps
	ROWGATE_RELOCATABLE=1 cargo build --locked --release --package rowgate $(if $(FEATURES),--features $(FEATURES))
	@mkdir -p build/bin build/lib/rowgate
	@cmp -s $(LIBRARY) build/lib/rowgate/libduckdb.$(SO) || install -m 644 $(LIBRARY) build/lib/rowgate/
	@install $(CARGO_TARGET_DIR)/release/rowgate build/bin/

extension: deps
	$(BUILD_EXTENSION) --release
	@mkdir -p build
	@scripts/package_extension.sh $(CARGO_TARGET_DIR)/release/librowgate_extension.$(SO) $(EXTENSION) $(PLATFORM) $(VERSION)

demo: all
	@scripts/demo.sh

shell: extension $(DUCKDB_SHELL)
	@$(DUCKDB_SHELL) -unsigned -cmd "LOAD '$(CURDIR)/$(EXTENSION)'; SET search_path = 'main,rowgate'" $(DB)

$(DUCKDB_SHELL): requirements/shell.txt
	$(need_python)
	$(call pip_unpack,.deps/shell)
	@chmod +x $@ && touch $@

.deps/duckdb-%/installed: requirements/duckdb-%.txt
	$(need_python)
	$(call pip_unpack,$(@D))
	@touch $@

.PRECIOUS: .deps/venv-%/installed
.deps/venv-%/installed: requirements/%.txt
	$(need_python)
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

test: test-rust test-hosts test-sql test-python test-writers test-docs

test-rust: deps
	cargo test --locked --workspace

# The one binary, loaded into each release of DuckDB and into the real shell.
test-hosts: extension $(DUCKDB_SHELL) .deps/venv-tools/installed $(HOST_VERSIONS:%=.deps/duckdb-%/installed)
	for version in $(HOST_VERSIONS); do PYTHONPATH=.deps/duckdb-$$version $(TOOLS)/pytest -q tests/hosts || exit 1; done

$(NATIVE):
	@ln -sfn ../../build $@

# The Python package on each release of DuckDB.
test-python: all $(NATIVE) .deps/venv-tools/installed $(HOST_VERSIONS:%=.deps/duckdb-%/installed)
	for version in $(HOST_VERSIONS); do PYTHONPATH=python:.deps/duckdb-$$version $(TOOLS)/pytest -q tests/python || exit 1; done

# Files as other libraries write them, through `check`, a model and the extension.
test-writers: all .deps/venv-tools/installed .deps/duckdb-2.0.1/installed
	PYTHONPATH=.deps/duckdb-2.0.1 $(TOOLS)/pytest -q tests/test_writers.py

test-docs: all $(DUCKDB_SHELL) .deps/venv-tools/installed
	$(TOOLS)/pytest -q tests/test_docs.py

lint: deps .deps/venv-tools/installed .deps/duckdb-2.0.1/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --package rowgate-extension --features loadable -- -D warnings
	$(TOOLS)/python scripts/import_cycles.py
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	PYTHONPATH=.deps/duckdb-2.0.1 $(TOOLS)/mypy

docs: deps
	UPDATE_DOCS=1 cargo test --locked --package rowgate-constraints --test reference

clean:
	rm -rf build $(CARGO_TARGET_DIR) .deps $(NATIVE)

include $(wildcard make/*.mk)
