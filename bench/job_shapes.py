"""Operands, spread, reconciliations and columns through the extension, beside the best plain SQL for each verdict."""

import sys

from harness import ROWS, agree, best, connect, record

AMOUNTS = f"""t AS SELECT (hash(i) % 1000000 / 100)::DECIMAL(12, 2) AS d, (hash(i) % 1000000)::BIGINT AS k,
    hash(i) % 1000000 / 7 AS x, i % 1000 AS g FROM range({ROWS}) r(i)"""
SOURCE = "s AS FROM t"
NESTED = f"""t AS SELECT {{'id': hash(i), 'mail': 'User' || hash(i) || '@example.com'}} AS who
    FROM range({ROWS}) r(i)"""
LINES = f"""t AS SELECT i AS id, [{{'sku': (hash(i, n) % 100000)::BIGINT, 'qty': n + 1}} FOR n IN range(1 + i % 5)]
    AS lines FROM range({ROWS // 3}) r(i)"""


def no_repeats(key: str) -> list[str]:
    return [
        f"SELECT count(*) = 0 FROM (SELECT 1 FROM t GROUP BY {key} HAVING count(*) > 1)",
        f"SELECT count(*) = count(DISTINCT {key}) FROM t",
    ]


def same_in_groups(total: str) -> list[str]:
    own, theirs = (f"(SELECT g, {total} AS total FROM {table} GROUP BY g)" for table in "ts")
    return [f"SELECT bool_and(coalesce(a.total, 0) = coalesce(b.total, 0)) FROM {own} a FULL JOIN {theirs} b USING (g)"]


# Each job: its tables, the rule, and queries that give its verdict.
JOBS: dict[str, tuple[list[str], str, list[str]]] = {
    "median": ([AMOUNTS], "median(k, <, 500000)", ["SELECT median(k) < 500000 FROM t"]),
    "percentile": ([AMOUNTS], "percentile(x, 95, <, 140000)", ["SELECT quantile_cont(x, 0.95) < 140000 FROM t"]),
    "median per group": (
        [AMOUNTS],
        "median(k, <, 600000) per g",
        ["SELECT bool_and(m < 600000) FROM (SELECT median(k) AS m FROM t GROUP BY g)"],
    ),
    "stddev": ([AMOUNTS], "stddev(x, <, 50000)", ["SELECT stddev_samp(x) < 50000 FROM t"]),
    "reconcile_sum": (
        [AMOUNTS, SOURCE],
        "reconcile_sum(d, s, d)",
        ["SELECT (SELECT sum(d) FROM t) = (SELECT sum(d) FROM s)"],
    ),
    "reconcile_sum per group": ([AMOUNTS, SOURCE], "reconcile_sum(d, s, d) per g", same_in_groups("sum(d)")),
    "reconcile_count per group": ([AMOUNTS, SOURCE], "reconcile_count(s) per g", same_in_groups("count(*)")),
    "columns": (
        [AMOUNTS],
        "columns(d DECIMAL(12, 2), k BIGINT, x DOUBLE, g BIGINT)",
        [
            """SELECT list(column_name || ' ' || data_type ORDER BY column_name)
            = ['d DECIMAL(12,2)', 'g BIGINT', 'k BIGINT', 'x DOUBLE'] FROM duckdb_columns() WHERE table_name = 't'"""
        ],
    ),
    "unique, a struct's field": ([NESTED], "unique(who.id)", no_repeats("who.id")),
    "unique, an expression": ([NESTED], "unique(lower(who.mail))", no_repeats("lower(who.mail)")),
    "compare, a list's elements": (
        [LINES],
        "compare(lines[].qty, >, 0)",
        [
            "SELECT count(*) = 0 FROM (SELECT unnest(lines) AS line FROM t) WHERE line.qty <= 0",
            "SELECT count(*) = 0 FROM t WHERE len(list_filter(lines, lambda line: line.qty <= 0)) > 0",
        ],
    ),
    "references, a list's elements": (
        [LINES, "p AS SELECT range AS sku FROM range(100000)"],
        "references(lines[].sku, p, sku)",
        ["SELECT count(DISTINCT id) = 0 FROM (SELECT id, unnest(lines).sku AS sku FROM t) ANTI JOIN p USING (sku)"],
    ),
}


def measure(job: str, tables: list[str], rule: str, queries: list[str]) -> None:
    with connect() as db:
        for table in tables:
            db.execute(f"CREATE TABLE {table}")

        def timed(sql: str) -> tuple[float, object]:
            return best(lambda: db.execute(sql).fetchall()[0][0])

        ours, verdict = timed(f"SELECT passed FROM rowgate.validate('t', ['{rule}'])")
        plain = {query: timed(query) for query in queries}
    agree(job, {"rowgate": verdict} | {query: answer for query, (_, answer) in plain.items()})
    record(job, ours, {"SQL": min(seconds for seconds, _ in plain.values())})


for name, definition in JOBS.items():
    if all(word in name for word in sys.argv[1:]):
        measure(name, *definition)
