#!/bin/sh
# Starts each corpus from the examples in the repository.
set -eu
cd "$(dirname "$0")"
mkdir -p corpus/rule corpus/model corpus/template

n=0
sed -n 's/^-- @[a-z]*: //p' ../../docs/*.md | while IFS= read -r rule; do
    n=$((n + 1))
    printf '%s' "$rule" > "corpus/rule/seed$n"
done
cp ../../models/*.sql ../../models/*/*.sql ../../macros/*.sql corpus/model
echo 'PIVOT a ON b WHERE seen > (SELECT max(seen) FROM __rowgate_this) OR `x` <=> "y"' > corpus/model/seed
awk '/^```/ { file = (/sql|jinja/ ? "corpus/template/seed" NR : ""); next } file { print > file }' ../../docs/templates.md
printf '{%% macro m(a, b=[1]) %%}{{ return(a) }}{%% endmacro %%}\001{%% set l = [] %%}{%% do l.append(m(1)) %%}{{ l }}' > corpus/template/seed
