#!/bin/sh
# Appends the footer that DuckDB looks for to a shared library. Usage: package_extension.sh LIBRARY OUTPUT PLATFORM VERSION
set -eu

padded() {
    printf '%s' "$1"
    head -c $(($2 - ${#1})) /dev/zero
}

{
    cat "$1"
    # A WebAssembly custom section's header, which every platform's footer starts with.
    printf '\000\223\004\020duckdb_signature\200\004'
    for field in "" "" "" C_STRUCT "v$4" v1.2.0 "$3" 4; do padded "$field" 32; done
    padded "" 256
} > "$2.part"
# A new file, since a running DuckDB may have the old one mapped.
mv "$2.part" "$2"
