"""200 models with three checks each, built by `rowgate run` and by SQLBuild, which also audits before it publishes."""

import json
import subprocess

from harness import ROOT, THREADS, agree, best, connect, fresh_folder, record, rowgate

JOB = "200 models"
MODELS = 200
CHAINS = 10
SQLBUILD = ROOT / ".deps" / "venv-sqlbuild" / "bin" / "sqb"
FIRST = "SELECT i AS id, 'name ' || i AS name, ['a', 'b'][1 + i % 2] AS state FROM range(1000) r(i)"
NEXT = "SELECT id, name, state FROM {}"
CONSTRAINTS = "".join(f"-- @constraint: {rule}\n" for rule in ["unique(id)", "not_null(name)", "in_list(state, 'a,b')"])
HEADER = """MODEL (
  description "One link of a chain",
  materialized table,
  columns (id (audits [unique]), name (audits [not_null]), state (audits [accepted_values (values ["a", "b"])])),
);
"""
SETTINGS = """name = "bench"
adapter = "duckdb"
default_target = "dev"
connections.local.database = "warehouse.duckdb"
settings.default_audit_severity = "error"
targets.dev = { connection = "local", schema = "main" }
"""

names = [f"m{n:03}" for n in range(MODELS)]
our_project, their_project = fresh_folder("rowgate-project"), fresh_folder("sqlbuild-project")
(their_project / "sqlbuild_project.toml").write_text(SETTINGS)
for project, header, reference in [(our_project, CONSTRAINTS, "{}"), (their_project, HEADER, '__ref("{}")')]:
    (project / "models").mkdir()
    for n, name in enumerate(names):
        query = FIRST if n < CHAINS else NEXT.format(reference.format(names[n - CHAINS]))
        (project / "models" / f"{name}.sql").write_text(header + query)


def clear() -> None:
    """SQLBuild keeps its analysis of the project, so its later runs are its fastest."""
    for file in [*our_project.glob("*.duckdb*"), *their_project.glob("*.duckdb*")]:
        file.unlink()


def sqlbuild(concurrency: int) -> int:
    """Builds the project, and gives the number of audits that passed."""
    command = [str(SQLBUILD), "build", "--json", "--concurrency", str(concurrency)]
    report = json.loads(subprocess.run(command, cwd=their_project, capture_output=True, check=True).stdout)
    return sum(check["status"] == "pass" for check in report["checks"])


def rows(database: str) -> object:
    with connect(database, read_only=True) as db:
        return db.execute("SELECT count(*), sum(hash(t)) FROM query_table(?) AS t", [names]).fetchall()


def timed(concurrency: int) -> tuple[float, int]:
    return best(lambda: sqlbuild(concurrency), 3, before=clear)


theirs, their_passes = min(timed(1), timed(THREADS))
their_answer = (their_passes, rows(f"{their_project}/warehouse.duckdb"))
ours, report = best(lambda: rowgate("run", cwd=our_project), 5, before=clear)
our_passes = sum(check["status"] == "passed" for model in report["models"] for check in model["checks"])
agree(JOB, {"rowgate": (our_passes, rows(f"{our_project}/warehouse.duckdb")), "SQLBuild": their_answer})
record(JOB, ours, {"SQLBuild": theirs})
