"""Uniqueness through the extension, beside DuckDB's best SQL, Polars and the bare scan."""

import os
import sys

from harness import ROWS, THREADS, agree, best, connect, fresh_folder, record

os.environ["POLARS_MAX_THREADS"] = str(THREADS)
import polars  # noqa: E402

NUMBERS = f"FROM range({ROWS}) r(i)"
SHUFFLED = f"{NUMBERS} ORDER BY hash(i)"
SHAPES = {
    "sorted ids": f"SELECT i AS k {NUMBERS}",
    "sorted ids with gaps": f"SELECT i + i // 3 AS k {NUMBERS}",
    "shuffled dense ids": f"SELECT i AS k {SHUFFLED}",
    "random 64-bit": f"SELECT (hash(i) >> 1)::BIGINT AS k {NUMBERS}",
    "sorted sparse 64-bit": f"SELECT i * 1000 + (hash(i) % 1000)::BIGINT AS k {NUMBERS}",
    "UUID text": f"SELECT md5(i::VARCHAR)::UUID::VARCHAR AS k {NUMBERS}",
    "UUID": f"SELECT md5(i::VARCHAR)::UUID AS k {NUMBERS}",
    "e-mail, 5% repeated": f"SELECT 'u' || hash(i % {ROWS * 19 // 20}) // 9999 || '@example.com' AS k {NUMBERS}",
    "two integers": f"SELECT i // 7 AS a, (i % 7)::INTEGER AS b {SHUFFLED}",
    "integer, text and date": (
        f"SELECT i // 50 AS a, 'sku-' || i % 5 AS b, DATE '2026-01-01' + (i // 5 % 10)::INT AS c {SHUFFLED}"
    ),
    "two texts": f"SELECT 'tenant-' || i % 100 AS a, 'order-number-' || i // 100 AS b {SHUFFLED}",
    "20 distinct integers": f"SELECT (hash(i) % 20)::INTEGER AS k {NUMBERS}",
    "20 distinct texts": f"SELECT 'status number ' || hash(i) % 20 AS k {NUMBERS}",
    "20 distinct texts, in a file": f"SELECT 'status number ' || hash(i) % 20 AS k {NUMBERS}",
    "100,000 distinct texts": f"SELECT 'city ' || hash(i) % 100000 AS k {NUMBERS}",
    "all rows equal": f"SELECT 7 AS k {NUMBERS}",
    "1,000 rows": "SELECT i AS k FROM range(1000) r(i)",
}


def measure(shape: str, query: str) -> None:
    with connect(fresh_folder("keys") / "t.duckdb" if "in a file" in shape else ":memory:") as db:
        db.execute(f"CREATE TABLE t AS {query}")
        types = {name: kind for name, kind, *_ in db.execute("DESCRIBE t").fetchall()}
        key = ", ".join(types)

        def timed(sql: str) -> tuple[float, object]:
            return best(lambda: db.execute(sql).fetchall()[0][0], repeats=30 if "1,000" in shape else 3)

        ours, distinct = timed(f"SELECT distinct_count FROM rowgate.composite_unique('t', '{key}')")
        plain = [
            timed(f"SELECT count(*) FROM (SELECT 1 FROM t GROUP BY {key})"),
            timed(f"SELECT count(DISTINCT ({key})) FROM t"),
        ]
        reads = [
            f"sum(strlen({name}))" if kind == "VARCHAR" else f"bit_xor(hash({name}))" for name, kind in types.items()
        ]
        reads = [
            f"bit_xor({name})" if "INT" in kind else read
            for (name, kind), read in zip(types.items(), reads, strict=True)
        ]
        scan, _ = timed(f"SELECT {', '.join(reads)} FROM t")
        frame = polars.DataFrame(db.sql("FROM t").to_arrow_table())
    frame = frame.rechunk()
    theirs, their_distinct = best(
        lambda: frame.n_unique() if frame.width > 1 else frame.to_series().n_unique(), repeats=2
    )
    agree(shape, {"rowgate": distinct, "GROUP BY": plain[0][1], "DISTINCT": plain[1][1], "Polars": their_distinct})
    record(shape, ours, {"SQL": min(seconds for seconds, _ in plain), "Polars": theirs}, {"scan": scan})


for name, sql in SHAPES.items():
    if all(word in name for word in sys.argv[1:]):
        measure(name, sql)
