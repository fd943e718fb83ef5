# The Spark engine. Its client needs protoc to build, and its tests and benchmark need Java for a server of their own.

SPARK := $(CURDIR)/.deps/venv-spark
FETCHED_PROTOC := .deps/venv-protoc/bin/protoc

.PHONY: test-spark bench-spark

# gRPC's own build of protoc, which is a Python module.
$(FETCHED_PROTOC): .deps/venv-protoc/installed
	@printf '#!/bin/sh\nexec "$$(dirname "$$0")/python" -m grpc_tools.protoc "$$@"\n' > $@
	@chmod +x $@

export PROTOC ?= $(CURDIR)/$(FETCHED_PROTOC)
NEEDED_PROTOC := $(if $(filter $(CURDIR)/$(FETCHED_PROTOC),$(PROTOC)),$(FETCHED_PROTOC))

program: $(if $(findstring spark,$(FEATURES)),$(NEEDED_PROTOC))

test-spark: deps $(NEEDED_PROTOC) .deps/venv-spark/installed
	cargo clippy --locked --package rowgate-engine --package rowgate --features spark --lib --bins --test on_spark --no-deps -- -D warnings
	cargo test --locked --package rowgate --features spark --test on_spark --no-run
	SPARK_STREAM_LIMIT=30s scripts/spark_server.sh $(SPARK) 'local-cluster[2,1,1024]' \
		cargo test --locked --package rowgate --features spark --test on_spark

bench-spark: .deps/venv-spark/installed .deps/venv-spark-bench/installed
	$(MAKE) all FEATURES=spark
	SPARK_DRIVER_MEMORY=6g SPARK_PARTITIONS=200 scripts/spark_server.sh $(SPARK) 'local[$(or $(BENCH_THREADS),*)]' \
		.deps/venv-spark-bench/bin/python bench/spark_lineitem.py
