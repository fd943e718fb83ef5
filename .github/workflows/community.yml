# Builds the extension on every platform as DuckDB's community repository will. Run it before a submission.
name: Community build

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    uses: duckdb/extension-ci-tools/.github/workflows/_extension_distribution.yml@v1.5-variegata
    with:
      extension_name: rowgate
      duckdb_version: v1.5.6
      ci_tools_version: v1.5-variegata
      extra_toolchains: rust
      exclude_archs: "wasm_mvp;wasm_eh;wasm_threads;windows_amd64;windows_amd64_mingw;windows_amd64_rtools;windows_arm64;linux_amd64_musl;linux_arm64_musl"
