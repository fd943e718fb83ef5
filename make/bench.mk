# Each file in bench/ whose name starts with `job_` or `peer_` is one benchmark. ONLY=keys picks by name.

ONLY ?=

.PHONY: bench bench-peers bench-chart

bench: all $(NATIVE) .deps/venv-bench/installed $(DUCKDB_SHELL)
	@for job in bench/job_*$(ONLY)*.py; do .deps/venv-bench/bin/python $$job || exit 1; done

# SQLBuild needs Python 3.12 to 3.14. If there is none, micromamba fetches one.
FETCHED_PYTHON := .deps/python-3.12/bin/python
SQLBUILD_PYTHON ?= $(or $(firstword $(foreach minor,14 13 12,$(shell python3.$(minor) -V > /dev/null 2>&1 && echo python3.$(minor)))),$(FETCHED_PYTHON))

$(FETCHED_PYTHON):
	$(call need,micromamba,or else install Python 3.12 for SQLBuild)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@:%/bin/python=%) --channel conda-forge python=3.12 pip

.deps/venv-sqlbuild/installed: override PYTHON = $(SQLBUILD_PYTHON)

# dbt, Soda and SQLBuild each need an environment of their own.
bench-peers: all $(NATIVE) $(addsuffix /installed,$(addprefix .deps/venv-,bench dbt soda))
	@$(MAKE) --no-print-directory $(filter $(FETCHED_PYTHON),$(SQLBUILD_PYTHON)) .deps/venv-sqlbuild/installed
	@for job in bench/peer_*$(ONLY)*.py; do PYTHONPATH=python .deps/venv-bench/bin/python $$job || exit 1; done

# Draws docs/performance.svg from the results that the other targets have kept.
bench-chart: .deps/venv-bench/installed
	.deps/venv-bench/bin/python bench/chart.py
