#!/bin/sh
# Fetches the library that DuckDB's makers ship on npm, and checks it. Usage: fetch_duckdb.sh FOLDER
set -eu

version=2.0.0-r.1
case "$(uname -s)-$(uname -m)" in
    Linux-x86_64) platform=linux-x64 library=libduckdb.so sha=2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556 ;;
    Linux-aarch64) platform=linux-arm64 library=libduckdb.so sha=7beb1a3497a24a5ae4de0fbd530d369ef32c557e64fef2ccf332ae4e1308a2d5 ;;
    Darwin-arm64) platform=darwin-arm64 library=libduckdb.dylib sha=8a9423d21189b73bdff0436eebbf42aeaa2ae6b13fc97c0d9ca293e27ba06877 ;;
    *) echo "There is no prebuilt DuckDB for $(uname -s) on $(uname -m)." >&2; exit 1 ;;
esac

mkdir -p "$1"
work=$(mktemp -d "$1/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
(cd "$work" && npm pack --loglevel error "@duckdb/node-bindings-$platform@$version" > /dev/null)
found=$( (sha256sum "$work"/*.tgz 2> /dev/null || shasum -a 256 "$work"/*.tgz) | cut -d ' ' -f 1)
[ "$found" = "$sha" ] || { echo "DuckDB's archive has the checksum $found, not $sha." >&2; exit 1; }
tar -xzf "$work"/*.tgz -C "$work"
mv "$work/package/LICENSE" "$1/LICENSE"
touch "$work/package/$library"
mv "$work/package/$library" "$1/$library"
