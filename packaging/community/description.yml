# The descriptor for duckdb/community-extensions. `make descriptor` fills in the words in capitals.
extension:
  name: rowgate
  description: Checks keys, references and other constraints on tables and files, and keeps bad rows out
  version: VERSION
  language: Rust
  build: cargo
  license: MIT
  requires_toolchains: rust
  # The kernels need threads, and spill to files through Unix calls. A static musl target builds no shared library.
  excluded_platforms: "wasm_mvp;wasm_eh;wasm_threads;windows_amd64;windows_amd64_mingw;windows_amd64_rtools;windows_arm64;linux_amd64_musl;linux_arm64_musl"
  maintainers:
    - MAINTAINER

repo:
  github: REPOSITORY
  ref: COMMIT

docs:
  hello_world: |
    CREATE TABLE orders AS FROM (VALUES (1, 20), (2, -5), (2, 30)) v(id, total);
    FROM rowgate.validate('orders', ['primary_key(id)', 'between(total, 0, 1000)']);
    FROM rowgate.flag('orders', ['between(total, 0, 1000)', 'unique(id)']);
  extended_description: |
    rowgate judges many constraints in one query, with native kernels for keys, references and patterns.

    - `rowgate.validate(relation, rules)` gives a verdict for each rule, and `rowgate.violations` the offending rows.
    - `rowgate.flag` gives every row with the rules that it fails.
    - `rowgate.enforce` and `rowgate.checked` raise an error if a rule fails, which guards a transaction or an `INSERT`.
    - `rowgate.profile` counts the NULLs and distinct values of each column.

    A relation is a table, a view, or a CSV, JSON or Parquet file. A macro called `constraint_NAME` is a constraint of
    your own. `LOAD` attaches an in-memory database called `rowgate`, which holds these functions.
