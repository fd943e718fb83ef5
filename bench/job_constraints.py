"""Single constraints through the extension, on in-memory tables, beside the best plain SQL for each."""

import sys

from harness import ROWS, agree, best, connect, record

NUMBERS = f"FROM range({ROWS}) r(i)"
SHUFFLED = f"{NUMBERS} ORDER BY hash(i)"
GROUPED = f"t AS SELECT i % 1000000 AS g, i // 1000000 AS k, 10 * k AS s, s + 10 AS e {SHUFFLED}"
EMAILS = f"t AS SELECT 'user' || hash(i) % 10000000000 || '@example.com' AS k {NUMBERS}"
ORPHANS = ["SELECT count(*) FROM t ANTI JOIN p ON k = id", "SELECT count(*) FROM t WHERE k NOT IN (FROM p)"]
SURPLUS = [
    "SELECT sum(n - d) FROM (SELECT count(*) AS n, count(DISTINCT k) AS d FROM t GROUP BY g)",
    "SELECT sum(s) FROM (SELECT sum(n - 1) s FROM (SELECT g, count(*) n FROM t GROUP BY g, k) GROUP BY g)",
]


def gaps(partition: str) -> str:
    return f"SELECT count_if(gap > 1) FROM (SELECT k - lag(k) OVER ({partition} ORDER BY k) AS gap FROM t)"


def overlaps(partition: str) -> str:
    # Cheaper than the running maximum that the constraint means, and equal to it on these rows.
    return f"SELECT count_if(s < before) FROM (SELECT s, lag(e) OVER ({partition} ORDER BY s, e) AS before FROM t)"


def failing(condition: str) -> list[str]:
    return [f"SELECT count(*) FROM t WHERE {condition}"]


def references(key: str, parents: int) -> list[str]:
    return [
        f"p AS SELECT {key.format('i')} AS id FROM range({parents}) r(i)",
        f"t AS SELECT {key.format(f'(hash(i) % {parents + 5})::BIGINT')} AS k {NUMBERS}",
    ]


# Each job: its tables, the rule, and queries that give its violations (or failing groups).
JOBS: dict[str, tuple[list[str], str, list[str]]] = {
    "references, dense ids": (references("{}", ROWS // 4), "references(k, p, id)", ORPHANS),
    "references, sparse ids": (references("hash({})", ROWS // 4), "references(k, p, id)", ORPHANS),
    "references, text": (references("md5({}::VARCHAR)", ROWS // 20), "references(k, p, id)", ORPHANS),
    "references, 1,000 parents": (references("{}", 1000), "references(k, p, id)", ORPHANS),
    "sequential, sorted": (
        [f"t AS SELECT i AS k {NUMBERS}"],
        "sequential(k)",
        [gaps(""), "SELECT max(k) - min(k) + 1 - count(DISTINCT k) FROM t"],
    ),
    "sequential, shuffled": (
        [f"t AS SELECT i AS k {SHUFFLED}"],
        "sequential(k)",
        [gaps(""), "SELECT max(k) - min(k) + 1 - count(DISTINCT k) FROM t"],
    ),
    "sequential per group": ([GROUPED], "sequential(k) per g", [gaps("PARTITION BY g")]),
    "no_overlap": ([f"t AS SELECT i * 10 AS s, s + 10 AS e {SHUFFLED}"], "no_overlap(s, e)", [overlaps("")]),
    "no_overlap per group": ([GROUPED], "no_overlap(s, e) per g", [overlaps("PARTITION BY g")]),
    "unique per group": (
        [GROUPED],
        "unique(k) per g",
        ["SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM t GROUP BY g, k HAVING n > 1)"],
    ),
    "unique, on 1% of the rows": (
        [f"t AS SELECT 'customer-' || i AS k, i // {ROWS // 100} AS day {NUMBERS}"],
        "unique(k) where day = 99",
        ["SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM t WHERE day = 99 GROUP BY k HAVING n > 1)"],
    ),
    "duplicate_percent per group": ([GROUPED], "duplicate_percent(k, 5) per g", SURPLUS),
    "duplicate_percent, 200 keys in 10 groups": (
        [f"t AS SELECT hash(i) % 10 AS g, hash(i, 1) % 20 AS k {NUMBERS}"],
        "duplicate_percent(k, 5) per g",
        SURPLUS,
    ),
    "matches": ([EMAILS], r"matches(k, [a-z]+\d+@[a-z.]+)", failing(r"NOT regexp_full_match(k, '[a-z]+\d+@[a-z.]+')")),
    "email": ([EMAILS], "email(k)", failing(r"NOT regexp_full_match(k, '[^@\s]+@[^@\s.]+(\.[^@\s.]+)+')")),
    "uuid": (
        [f"t AS SELECT md5(i::VARCHAR)::UUID::VARCHAR AS k {NUMBERS}"],
        "uuid(k)",
        failing("NOT regexp_full_match(k, '[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}')")
        + failing("TRY_CAST(k AS UUID) IS NULL OR k NOT LIKE '________-____-____-____-____________'"),
    ),
    "not_empty": (
        [EMAILS],
        "not_empty(k)",
        failing("k IS NULL OR trim(k) = ''") + failing("k IS NULL OR ltrim(k) = ''"),
    ),
}


def measure(job: str, tables: list[str], rule: str, queries: list[str]) -> None:
    with connect() as db:
        for table in tables:
            db.execute(f"CREATE TABLE {table}")

        def timed(sql: str, repeats: int) -> tuple[float, object]:
            return best(lambda: db.execute(sql).fetchall()[0][0], repeats)

        ours, violations = timed(f"SELECT violations FROM rowgate.validate('t', ['{rule}'])", 3)
        plain = {query: timed(query, 2) for query in queries}
    agree(job, {"rowgate": violations} | {query: answer for query, (_, answer) in plain.items()})
    record(job, ours, {"SQL": min(seconds for seconds, _ in plain.values())})


for name, definition in JOBS.items():
    if all(word in name for word in sys.argv[1:]):
        measure(name, *definition)
