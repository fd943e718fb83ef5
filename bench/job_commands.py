"""Whole commands on wide tables, many files and failing rows, beside the same counts in DuckDB's shell."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import ROWS, SHELL, THREADS, agree, best, connect, fresh_folder, record, rowgate

WIDE = 1500
ORDERS = """SELECT i AS id, 'user' || hash(i) % 1000000 || '@example.com' AS email, hash(i, 1) % 50000 / 100 AS total,
    DATE '2026-01-01' + (i % 365)::INT AS day, ['open', 'paid', 'sent'][1 + i % 3] AS status"""
TWO_RULES = ["unique(id)", "not_null(email)"]
THREE_COUNTS = "count(*) - count(DISTINCT id), count(*) - count(email), count_if(total NOT BETWEEN 0 AND {})"


def shell(folder: Path, sql: str, *options: str) -> list[str]:
    """The cells of all results."""
    command = [str(SHELL), *options, "-csv", "-noheader"]
    script = f"SET threads = {THREADS}; {sql}"
    done = subprocess.run(command, input=script, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.replace("\n", ",").strip(",").split(",")


def with_database(sql: str) -> Path:
    folder = fresh_folder("commands")
    with connect(folder / "warehouse.duckdb") as db:
        db.execute(sql)
    return folder


def violations(report: dict[str, Any]) -> list[str]:
    return [str(check["violations"]) for check in report["models"][0]["checks"]]


def compare_checks(job: str, folder: Path, relation: str, rules: Sequence[str], sql: str) -> None:
    """The query's first cells are the rules' violations."""
    options = ["-readonly", "warehouse.duckdb"] if (folder / "warehouse.duckdb").exists() else []
    arguments = [word for rule in rules for word in ("-c", rule)]
    ours, report = best(lambda: rowgate("check", relation, *arguments, cwd=folder, codes=(0, 1)))
    theirs, cells = best(lambda: shell(folder, sql, *options))
    agree(job, {"rowgate": violations(report), "SQL": cells[: len(rules)]})
    record(job, ours, {"SQL": theirs})


def top_five(key: str, table: str = "t") -> str:
    return f"""SELECT sum(n) OVER (), {key}, n FROM (SELECT {key}, count(*) AS n FROM {table} GROUP BY {key}
        HAVING n > 1) ORDER BY n DESC LIMIT 5"""


def wide_table() -> Path:
    columns = ", ".join(f"(hash(i, {at}) % 1000)::INT AS c{at}" for at in range(WIDE))
    return with_database(f"CREATE TABLE t AS SELECT i - (i % 1000 = 1)::INT AS id, {columns} FROM range(20000) r(i)")


def wide(job: str) -> None:
    folder = wide_table()
    compare_checks(f"{job}, a failing key", folder, "t", ["unique(id)"], top_five("id"))
    with connect(folder / "warehouse.duckdb") as db:
        db.execute("CREATE TABLE reloaded AS FROM t WHERE id % 1000 > 1 UNION ALL FROM t WHERE id % 1000 = 2")
    compare_checks(f"{job}, a reload", folder, "reloaded", ["unique(id)"], top_five("id", "reloaded"))
    counts = ", ".join(f"count(*) - count(c{at})" for at in range(WIDE))
    rules = [f"not_null(c{at})" for at in range(WIDE)]
    compare_checks(f"{job}, not_null on each", folder, "t", rules, f"SELECT {counts} FROM t")
    ours, _ = best(lambda: rowgate("profile", "t", cwd=folder), 1)
    # One query with so many distinct counts takes minutes.
    summary = "".join(f"SELECT count(c{at}), count(DISTINCT c{at}) FROM t;" for at in range(WIDE))
    theirs, _ = best(lambda: shell(folder, summary, "-readonly", "warehouse.duckdb"), 1)
    record(f"{job}, profile", ours, {"SQL": theirs})


def check_files(job: str, folder: Path, path: str, highest: int = 500) -> None:
    rules = [*TWO_RULES, f"between(total, 0, {highest})"]
    compare_checks(job, folder, path, rules, f"SELECT {THREE_COUNTS.format(highest)} FROM '{path}'")


def profile_file(job: str, folder: Path, name: str) -> None:
    ours, _ = best(lambda: rowgate("profile", name, cwd=folder), 2)
    theirs, _ = best(lambda: shell(folder, f"SELECT count(COLUMNS(*)), count(DISTINCT COLUMNS(*)) FROM '{name}'"), 2)
    record(job, ours, {"SQL": theirs})


def many_files(job: str) -> None:
    folder = fresh_folder("commands")
    with connect() as db:
        for day in range(3000):
            db.execute(f"COPY ({ORDERS} FROM range({day * 20}, {day * 20 + 20}) r(i)) TO '{folder}/{day}.csv'")
    check_files(job, folder, "*.csv")


def large_files(job: str) -> None:
    folder = fresh_folder("commands")
    with connect() as db:
        for name in ["t.csv", "t.jsonl"]:
            db.execute(f"COPY ({ORDERS} FROM range({ROWS // 10}) r(i)) TO '{folder / name}'")
    for kind, name in [("CSV", "t.csv"), ("JSON Lines", "t.jsonl")]:
        check_files(f"{job}, {kind}", folder, name)
        check_files(f"{job}, {kind}, one failing", folder, name, 400)
        profile_file(f"{job}, {kind}, profile", folder, name)

    (folder / "models").mkdir()
    lines = [f"-- @constraint: {rule}\n" for rule in [*TWO_RULES, "between(total, 0, 500)"]]
    (folder / "models" / "t.sql").write_text("".join(lines) + "FROM 't.csv'")

    def remove_database() -> None:
        (folder / "warehouse.duckdb").unlink(missing_ok=True)

    ours, _ = best(lambda: rowgate("run", cwd=folder), before=remove_database)
    load = "CREATE TABLE t AS FROM 't.csv'"
    theirs, _ = best(lambda: shell(folder, load, "warehouse.duckdb"), before=remove_database)
    record(f"{job}, CSV, run", ours, {"an unchecked load": theirs})


def failing(job: str) -> None:
    rows = f"SELECT * REPLACE (hash(id - (id % 1000 = 1)::INT) AS id) FROM ({ORDERS} FROM range({ROWS * 2 // 5}) r(i))"
    folder = with_database(f"CREATE TABLE t AS {rows}")
    compare_checks(f"{job} key", folder, "t", ["unique(id)"], top_five("id"))
    with_samples = "SELECT count(*) FROM t WHERE total > 499; SELECT DISTINCT total FROM t WHERE total > 499 LIMIT 5"
    compare_checks(f"{job} range", folder, "t", ["between(total, 0, 499)"], with_samples)


def failing_together(job: str) -> None:
    """Checks that compare rows with each other. The shell only counts."""
    rows = ROWS * 2 // 5
    folder = with_database(f"""CREATE TABLE p AS FROM range(1000000) r(id);
        CREATE TABLE t AS SELECT i + (i > {rows * 7 // 8})::INT AS id, (hash(i) % 1000003)::BIGINT AS parent,
          i * 10 AS s, s + 10 + (i % 500000 = 7)::INT AS e, i % 100000 AS g, hash(i, 1) % 1000 AS n
        FROM range({rows}) r(i)""")
    gaps = "SELECT count_if(step > 1) FROM (SELECT id - lag(id) OVER (ORDER BY id) AS step FROM t)"
    overlaps = "SELECT count_if(s < before) FROM (SELECT s, lag(e) OVER (ORDER BY s) AS before FROM t)"
    surplus = "SELECT sum(more) FROM (SELECT count(*) - count(DISTINCT n) AS more FROM t GROUP BY g)"
    for name, rule, sql in [
        ("reference", "references(parent, p, id)", "SELECT count(*) FROM t ANTI JOIN p ON parent = p.id"),
        ("sequence", "sequential(id)", gaps),
        ("overlap", "no_overlap(s, e)", overlaps),
        ("share in groups", "duplicate_percent(n, 5) per g", surplus),
    ]:
        compare_checks(f"{job} {name}", folder, "t", [rule], sql)


def small_batch(job: str) -> None:
    """1,000 rows for a large table whose key is text."""
    rows = "SELECT md5(i::VARCHAR) AS id, i % 97 AS n FROM range({}, {}) r(i)"
    repeats = "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY id HAVING count(*) > 1 OR id IS NULL)"
    kinds = {
        "append": ("append\n-- @constraint: primary_key(id)", "INSERT INTO t FROM source"),
        "merge": (
            "merge\n-- @unique_key: id",
            "MERGE INTO t USING source USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
        ),
    }
    folder = with_database(f"CREATE VIEW source AS {rows.format(0, ROWS)}")
    database, loaded = folder / "warehouse.duckdb", folder / "loaded.duckdb"
    (folder / "models").mkdir()
    (folder / "models" / "t.sql").write_text("-- @kind: append\nFROM source")
    rowgate("run", cwd=folder)
    with connect(database) as db:
        db.execute(f"CREATE OR REPLACE VIEW source AS {rows.format(ROWS, ROWS + 1000)}")
    shutil.copy(database, loaded)

    def measure(kind: str, directives: str, write: str) -> None:
        (folder / "models" / "t.sql").write_text(f"-- @kind: {directives}\nFROM source")
        ours, _ = best(lambda: rowgate("run", cwd=folder), 2, lambda: shutil.copy(loaded, database))
        sql = f"BEGIN; {write}; {repeats}; COMMIT"
        theirs, cells = best(lambda: shell(folder, sql, database.name), 2, lambda: shutil.copy(loaded, database))
        agree(job, {"repeated keys": cells, "expected": ["0"]})
        record(f"{job}, {kind}", ours, {"SQL": theirs})

    for kind, (directives, write) in kinds.items():
        measure(kind, directives, write)


JOBS: dict[str, Callable[[str], None]] = {
    "1,500 columns": wide,
    "3,000 CSV files": many_files,
    "a large file": large_files,
    "a failing": failing,
    "a broken": failing_together,
    "a small batch": small_batch,
}

for job_name, run_job in JOBS.items():
    if all(word in job_name for word in sys.argv[1:]):
        run_job(job_name)
shutil.rmtree(fresh_folder("commands"))
