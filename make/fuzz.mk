# Needs `cargo install --locked cargo-fuzz`. The parsers hold no unsafe code, so they run without a sanitizer.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= rule model template python file values analysis yaml dbt_project selector json_checks

.PHONY: fuzz test-valgrind

fuzz: deps
	$(call need,cargo-fuzz,run cargo install --locked cargo-fuzz)
	.ci/fuzz/seed.sh
	for target in $(FUZZ_TARGETS); do \
		LD_LIBRARY_PATH=$(CURDIR)/$(dir $(LIBRARY)) cargo fuzz run --fuzz-dir .ci/fuzz --sanitizer none --debug-assertions $$target \
			-- -max_total_time=$(FUZZ_SECONDS) -max_len=1024 -timeout=20 || exit 1; done

test-valgrind: deps
	$(call need,valgrind,install it from your package manager)
	CARGO_TARGET_$(shell rustc --print host-tuple | tr 'a-z-' 'A-Z_')_RUNNER='valgrind --quiet --error-exitcode=1 --fair-sched=yes' \
		cargo test --locked --package rowgate-extension --test sql -- --test-threads 1 ffi every_type different_types blank_text
