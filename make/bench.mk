# Each file in bench/ whose name starts with `job_` or `peer_` is one benchmark. ONLY=keys picks by name.

ONLY ?=

.PHONY: bench bench-peers bench-chart

bench: all .deps/venv-bench/installed $(DUCKDB_SHELL)
	@for job in bench/job_*$(ONLY)*.py; do .deps/venv-bench/bin/python $$job || exit 1; done

# dbt and Soda each need an environment of their own.
bench-peers: all $(NATIVE) .deps/venv-bench/installed .deps/venv-dbt/installed .deps/venv-soda/installed
	@for job in bench/peer_*$(ONLY)*.py; do PYTHONPATH=python .deps/venv-bench/bin/python $$job || exit 1; done

# Draws docs/performance.svg from the results that the other targets have kept.
bench-chart: .deps/venv-bench/installed
	.deps/venv-bench/bin/python bench/chart.py
