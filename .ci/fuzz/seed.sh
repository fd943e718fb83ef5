#!/bin/sh
# Starts each corpus from the examples in the repository.
set -eu
cd "$(dirname "$0")"
for target in targets/*.rs; do mkdir -p "corpus/$(basename "$target" .rs)"; done

# seeds TARGET TEXT…: each text is one input, in which \n is a line break.
seeds() {
    target=$1
    shift
    for text; do printf '%b' "$text" > "corpus/$target/seed$(printf '%s' "$text" | cksum | tr -d ' ')"; done
}

# files TARGET BYTE FILE…: the start of each file is one input, after the byte that says how it is read.
files() {
    target=$1 byte=$2
    shift 2
    for file; do
        { printf '%s' "$byte"; head -n 30 "$file"; } > "corpus/$target/seed$(cksum < "$file" | tr -d ' ')"
    done
}

n=0
sed -n 's/^-- @[a-z]*: //p' ../../docs/*.md | while IFS= read -r rule; do
    n=$((n + 1))
    printf '%s' "$rule" > "corpus/rule/seed$n"
done
cp ../../models/*.sql ../../models/*/*.sql ../../macros/*.sql corpus/model
echo 'PIVOT a ON b WHERE seen > (SELECT max(seen) FROM __rowgate_this) OR `x` <=> "y"' > corpus/model/seed
awk '/^```/ { file = (/sql|jinja/ ? "corpus/template/seed" NR : ""); next } file { print > file }' ../../docs/templates.md
printf '{%% macro m(a, b=[1]) %%}{{ return(a) }}{%% endmacro %%}\001{%% set l = [] %%}{%% do l.append(m(1)) %%}{{ l }}' > corpus/template/seed

# The first character picks the call: @ the first, A the second, and so on.
seeds python '@(?P<x>a+)(b)?\n\\g<x>\\2\naab' 'A(\\s)+|,\na b,c\n2' 'B(?P<x>\\w+)(?=!)\nhi!\nx' 'C(?<!b)a.\\Z\nAb\n2' \
    'D2026-03-01 10:00:00.5+01\n%Y-%m-%d %H:%M:%S.%f%z\n%j %Z %%' 'E2026-03-01T10:00\n%A %f %z' \
    'F2026-03-01T10:00:00Z\n3\n-70' 'G20260301\n2\n5' 'H2026-03-01\n1999-12-31 23:59:59+05:30' \
    'IEurope/Oslo\n1772359200\n2030' 'J2026-03-29 02:30\nEurope/Oslo\nAsia/Tokyo' 'KUTC\n2026\n3' 'L\n5\n2' \
    'M%5s %03d %.2f\n7\n8' 'M{:>5} {:03d} {k:.2f}\n7\n8' 'N-a,b\n,\n9' 'O[1.5, {"a": null}]\n16\n2'

files file 0 ../../data/*.csv
seeds file '0\0357\0273\0277a;b\r\n1,5;"x\r\n""y"\n  \nNA;01.02.2026' '1a\tb\n1\t\\N' '4n\ncaf\0351' '8a\0000\n\00001\0000' \
    '2[{"a": 1.50, "b": {"c": [null, "2026-03-01"]}}]' '3{"a": 1}\n{"a": "\\u00e9", "A": 1e400}'
seeds values '1\n-0.50\n1e9\nNA' '1.234,5\n7,25' '170141183460469231731687303715884105728\n007' 'true\nFALSE' \
    '2026-03-01\n2026-03-01T10:00:00.123456789+01:00' '01/02/2026\n13/02/2026 1:05 PM' '10:00:00\ninf'

seeds analysis "a < '10' AND n BETWEEN 1 AND 2 OR user IS NULL" 'n IN (WITH c AS (FROM s.p) SELECT t.n FROM c, q AS t)' \
    '[x + n FOR x IN [1] IF x > 0] = list_transform([1], lambda x: x)' "CASE WHEN t.a::INT > 1 THEN {'k': #1} END IS NULL" \
    "COLUMNS('a|n') > current_user"

seeds yaml 'p:\n  target: dev\n  outputs:\n    dev: &d\n      type: duckdb\n      path: "{{ 1 + 1 }}.db"\n      attach: [{path: a.db, read_only: yes}]\n    two: {<<: *d}' \
    'p: {outputs: {default: {type: duckdb, settings: {1: [0x1f, 0b1, 017, 1:30, 1_0.5e+3, .inf, !!str no, 2026-03-01, 2026-3-1t1:00:00.5 +1]}}}}' \
    '---\np:\n  target: >-\n    é\n  tests: [1]\n  tests: |\n    a\n? [k]\n: ~'

files dbt_project 0 $(find ../../tests/dbt/*/models ../../tests/dbt/*/seeds ../../tests/dbt/*/snapshots -name '*.yml')
files dbt_project 1 ../../tests/dbt/*/dbt_project.yml
files dbt_project 2 ../../tests/dbt/*/selectors.yml
seeds dbt_project '0models:\n- name: a\n  columns: &c\n  - name: id\n    tests: [unique, {accepted_values: {values: [no, 0x1f, 1:30, 2026-03-01]}}]\n- {name: b, columns: *c}' \
    '0models: [{name: a, versions: [{v: 1}, {v: 2}], config: {contract: {enforced: true}}, columns: [{name: id, data_type: int, constraints: [{type: unique}]}]}]' \
    "0unit_tests: [{name: u, model: b, given: [{input: \"ref('a')\", rows: [{id: 1}]}], expect: {format: csv, rows: id}}]" \
    "0sources: [{name: raw, meta: {external_location: '{name}.csv'}, tables: [{name: t, columns: [{name: id, tests: [not_null]}]}]}]"

seeds selector '1+b a+2\ntag:daily' '@a,path:models/mart' 'source:raw.*+ +exposure:board' 'selector:nightly selector:loop' \
    'p.mart.[a-c]? config.materialized:view\nresource_type:test test_name:unique'
seeds json_checks '{"rule": "unique", "fields": ["id"], "coverage": 0.995, "filter": "`a b` in (\\"x\\") and left(c, 2) <=> 1"}' \
    '[{"rule": "unique", "fields": [{"name": "a"}], "status": "Active", "tags": ["pii"], "container_id": 7, "additional_metadata": {"k": 1}},\n{"status": "Draft"}]'
