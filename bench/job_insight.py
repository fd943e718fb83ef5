"""The commands that explain data: profile, the diagnosis of a failed key, --failures, history and report."""

import sys

from harness import ROWS, agree, best, connect, fresh_folder, record, rowgate, tpch

# Five of the sketch's standard errors.
TOLERANCE = 5 * 1.04 / 128
MODELS = 200
RUNS = 10


def profile() -> None:
    database = tpch() / "tpch.duckdb"

    def query(sql: str) -> list[int]:
        with connect(database, read_only=True) as db:
            return [count for row in db.execute(sql).fetchall() for count in row]

    plain, exact = best(lambda: query("SELECT count(DISTINCT COLUMNS(*)) FROM lineitem"), repeats=2)
    scan, _ = best(lambda: query("SELECT max(hash(COLUMNS(*))) FROM lineitem"))
    loaded, estimates = best(lambda: query("SELECT distinct_count FROM rowgate.profile('lineitem')"))
    ours, report = best(lambda: rowgate("profile", "lineitem", "--db", database))
    found = report["models"][0]["profile"]
    for counts in (estimates, [column["distinct_count"] for column in found["columns"]]):
        is_near = all(abs(count / truth - 1) < TOLERANCE for count, truth in zip(counts, exact, strict=True))
        agree("profile", {"near the exact counts": is_near, "expected": True})
    agree("profile", {"key": found["keys"][0], "expected": ["l_orderkey", "l_linenumber"]})
    record("profile lineitem, with key search", ours, {"count(DISTINCT)": plain}, {"scan": scan})
    record("profile lineitem, extension", loaded, {"count(DISTINCT)": plain}, {"scan": scan})


def failed_key() -> None:
    folder, repeats = fresh_folder("failed-key"), ROWS // 100
    database = folder / "warehouse.duckdb"
    with connect(database) as db:
        db.execute(
            f"""CREATE TABLE t AS SELECT i % {ROWS - repeats} AS id, i AS serial, 'name ' || i % 1000 AS name,
            TIMESTAMP '2026-01-01' + to_seconds(i) AS updated_at FROM range({ROWS}) r(i)"""
        )

    def by_hand() -> int:
        with connect(database, read_only=True) as db:
            rows = "FROM t SEMI JOIN (SELECT id FROM t GROUP BY id HAVING count(*) > 1) USING (id)"
            return int(db.execute(f"COPY ({rows}) TO '{folder}/by_hand.parquet'").fetchall()[0][0])

    held, _ = best(lambda: rowgate("check", "t", "-c", "unique(serial)", cwd=folder))
    failed, report = best(lambda: rowgate("check", "t", "-c", "unique(id)", cwd=folder, codes=[1]))
    listed, _ = best(lambda: rowgate("check", "t", "-c", "unique(id)", "--failures", "out", cwd=folder, codes=[1]))
    plain, rows = best(by_hand)
    (check,) = report["models"][0]["checks"]
    agree("diagnosis", {"found": (check["diagnosis"]["cause"], check["violations"]), "SQL": ("wrong_merge_key", rows)})
    record("failed key, with diagnosis", failed, {}, {"a key that holds": held, "listing its rows in SQL": plain})
    record("failed key, with --failures", listed, {}, {"without": failed, "listing its rows in SQL": plain})


def history() -> None:
    project = fresh_folder("history")
    (project / "models").mkdir()
    rules = "-- @constraint: unique(id)\n-- @constraint: not_null(id)\n-- @audit: row_count(>, 0)\n"
    for n in range(MODELS):
        query = f"FROM m{(n - 1) // 3:03}" if n else "FROM range(1000) r(id)"
        (project / "models" / f"m{n:03}.sql").write_text(rules + query)
    for _ in range(RUNS):
        rowgate("run", cwd=project)
    start, _ = best(lambda: rowgate("lint", cwd=project))
    shown, report = best(lambda: rowgate("history", cwd=project))
    agree("history", {"records": len(report["history"]), "expected": MODELS * RUNS})
    record(f"history, {MODELS} models x {RUNS} runs", shown, {}, {"lint": start})
    written, _ = best(lambda: rowgate("report", cwd=project))
    record(f"report, {MODELS} models x {RUNS} runs", written, {}, {"lint": start})


for job in (profile, failed_key, history):
    if all(word in job.__name__ for word in sys.argv[1:]):
        job()
