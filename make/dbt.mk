# Builds two projects with real dbt-duckdb and with rowgate, and compares their tables and verdicts.

.PHONY: test-dbt

test-dbt: program .deps/venv-dbt/installed
	.deps/venv-dbt/bin/python tests/dbt/compare_with_dbt.py build/bin/rowgate
	.deps/venv-dbt/bin/python tests/dbt/compare_features.py build/bin/rowgate
