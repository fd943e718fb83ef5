#!/bin/sh
# Runs a copy of the example shop: a good batch is published, a bad one is refused, and a row waits in quarantine.
set -eu
cd "$(dirname "$0")/.."
PATH="$PWD/build/bin:$PATH"

rm -rf build/demo
mkdir -p build/demo
cp -R rowgate.toml models macros data build/demo
cd build/demo

step() {
    printf '\n== %s\n$ %s\n' "$1" "$2"
}

step "A good batch passes every check." "rowgate run"
rowgate run

step "The next export repeats one order, and names a customer who does not exist." "rowgate run"
cp data/bad_batch/orders.csv data/orders.csv
code=0
rowgate run || code=$?
[ "$code" = 1 ] || { echo "The bad batch ended with code $code, not 1." >&2; exit 1; }

step "The tables still hold the good batch, and all their checks hold." "rowgate check"
rowgate check

step "A payment arrives before its order. It is set aside, and the other one is published." "rowgate run +payments"
cp ../../data/orders.csv data/early_payment/payments.csv data/
rowgate run +payments

step "The order arrives, and the waiting payment is released." "rowgate run +payments"
echo '5005,1002,paid,31.00,2026-03-04,' >> data/orders.csv
head -n 1 data/early_payment/payments.csv > data/payments.csv
rowgate run +payments
