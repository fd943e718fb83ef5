"""Twenty constraints on TPC-H's lineitem: through `check`, the extension and `run`."""

import shutil
import sys
from typing import Any

from harness import agree, best, connect, fresh_folder, record, rowgate, tpch
from lineitem import COLUMNS, SUITE

DATABASE = tpch() / "tpch.duckdb"
FLAGS = [part for rule, _ in SUITE for part in ("-c", rule)]


def on_new_connection(queries: list[str]) -> list[Any]:
    """With nothing in DuckDB's own cache, as in a process that has just started."""
    with connect(DATABASE, read_only=True) as db:
        return [db.execute(query).fetchall() for query in queries]


def check() -> None:
    ours, report = best(lambda: rowgate("check", "lineitem", "--db", DATABASE, *FLAGS))
    rules = ", ".join("'" + rule.replace("'", "''") + "'" for rule, _ in SUITE)
    loaded, rows = best(lambda: on_new_connection([f"SELECT passed FROM rowgate.validate('lineitem', [{rules}])"]))
    plain, counts = best(lambda: on_new_connection([query for _, query in SUITE]), repeats=2)
    scan, _ = best(
        lambda: on_new_connection([f"SELECT {', '.join(f'max(hash({name}))' for name in COLUMNS)} FROM lineitem"])
    )
    verdicts = {
        "check": [check["status"] == "passed" for check in report["models"][0]["checks"]],
        "extension": [passed for (passed,) in rows[0]],
        "SQL": [count == [(0,)] for count in counts],
    }
    agree("lineitem", verdicts)
    record("lineitem, check", ours, {"SQL": plain}, {"scan": scan})
    record("lineitem, extension", loaded, {"SQL": plain}, {"scan": scan})


def run() -> None:
    project = fresh_folder("lineitem-run")
    (project / "models").mkdir()
    with connect(project / "parents.duckdb") as db:
        db.execute(f"CREATE TABLE orders AS SELECT o_orderkey FROM '{tpch()}/orders.parquet'")
        db.execute(f"CREATE TABLE part AS SELECT p_partkey FROM '{tpch()}/part.parquet'")

    def timed(annotations: str) -> float:
        (project / "models" / "lineitem.sql").write_text(f"{annotations}FROM '{tpch()}/lineitem.parquet'")
        seconds, _ = best(
            lambda: rowgate("run", cwd=project),
            repeats=1,
            before=lambda: shutil.copy(project / "parents.duckdb", project / "warehouse.duckdb"),
        )
        return seconds

    # In turns, so that a slow spell of the disk falls on both.
    pairs = [(timed(""), timed("".join(f"-- @constraint: {rule}\n" for rule, _ in SUITE))) for _ in range(3)]
    record(
        "lineitem, run", min(gated for _, gated in pairs), {}, {"run with no checks": min(bare for bare, _ in pairs)}
    )
    shutil.rmtree(project)


for job in (check, run):
    if all(word in job.__name__ for word in sys.argv[1:]):
        job()
