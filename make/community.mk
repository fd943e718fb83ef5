# What the CI of DuckDB's community repository calls. Its builders have Rust and Python, but neither npm nor DuckDB's
# library, and it names the platform in DUCKDB_PLATFORM.

.PHONY: release debug test_release test_debug configure_ci set_duckdb_version set_duckdb_tag set_duckdb_repository
.PHONY: test-sql descriptor

COMMUNITY_PLATFORM := $(or $(DUCKDB_PLATFORM),$(PLATFORM))
# Only macOS on Intel is built on another kind of machine.
CROSS_TARGET := $(if $(filter osx_amd64,$(COMMUNITY_PLATFORM)),x86_64-apple-darwin)
collected = build/$(1)/extension/rowgate/rowgate.duckdb_extension

# The stable C API needs no source of DuckDB, and one binary serves every release.
configure_ci set_duckdb_version set_duckdb_tag set_duckdb_repository:
	@:

release debug:
	$(call need,cargo,install Rust 1.95 or later with rustup)
	$(BUILD_EXTENSION) $(if $(filter release,$@),--release) $(CROSS_TARGET:%=--target %)
	@mkdir -p $(dir $(call collected,$@))
	@scripts/package_extension.sh $(CARGO_TARGET_DIR)/$(CROSS_TARGET)/$@/librowgate_extension.$(SO) \
		$(call collected,$@) $(COMMUNITY_PLATFORM) $(VERSION)

# That CI calls these inside its Linux container, and then again outside. They test the release of DuckDB that it builds
# for, if that is one of ours.
ifeq ($(LINUX_CI_IN_DOCKER),1)
test_release test_debug:
	@echo "The SQL logic tests run outside the container."
else
TESTED_HOST := $(or $(filter $(DUCKDB_GIT_VERSION:v%=%),$(HOST_VERSIONS)),$(lastword $(HOST_VERSIONS)))
# The builder may have any Python, so DuckDB is installed without the hashes of one wheel.
test_release test_debug:
	$(need_python)
	$(PYTHON) -m venv --clear .deps/venv-community
	.deps/venv-community/bin/pip install --quiet duckdb==$(TESTED_HOST)
	.deps/venv-community/bin/python tests/sql/run.py $(call collected,$(@:test_%=%))
endif

# The same tests on the same file, in each release of DuckDB.
test-sql: release $(HOST_VERSIONS:%=.deps/duckdb-%/installed)
	for version in $(HOST_VERSIONS); do \
		PYTHONPATH=.deps/duckdb-$$version $(PYTHON) tests/sql/run.py $(call collected,release) || exit 1; done

# REPOSITORY is OWNER/NAME on GitHub, and MAINTAINER a user there.
descriptor:
	$(if $(REPOSITORY),,$(error set REPOSITORY=OWNER/NAME))
	@mkdir -p build/community/extensions/rowgate
	@sed -e 1d -e 's|VERSION|$(VERSION)|' -e 's|REPOSITORY|$(REPOSITORY)|' -e "s|COMMIT|$$(git rev-parse HEAD)|" \
		-e 's|MAINTAINER|$(or $(MAINTAINER),$(firstword $(subst /, ,$(REPOSITORY))))|' \
		packaging/community/description.yml > build/community/extensions/rowgate/description.yml
	@echo "Wrote build/community/extensions/rowgate/description.yml"
