"""One dbt project of 200 models with three tests each, built by `dbt build` and by `rowgate run`."""

import json
import os
import subprocess

from harness import ROOT, THREADS, agree, best, connect, fresh_folder, record, rowgate

JOB = "dbt project of 200 models"
MODELS = 200
CHAINS = 10
DBT = os.environ.get("BENCH_DBT", ROOT / ".deps" / "venv-dbt" / "bin" / "dbt")
FIRST = "select i as id, 'name ' || i as name, ['a', 'b'][1 + i % 2] as state from range(1000) r(i)"
COLUMNS = [
    {"name": "id", "data_tests": ["unique"]},
    {"name": "name", "data_tests": ["not_null"]},
    {"name": "state", "data_tests": [{"accepted_values": {"arguments": {"values": ["a", "b"]}}}]},
]

project = fresh_folder("dbt-project")
names = [f"m{n:03}" for n in range(MODELS)]
target = {"type": "duckdb", "path": "warehouse.duckdb", "threads": THREADS}
# JSON is YAML.
files = {
    "dbt_project.yml": json.dumps({"name": "bench", "profile": "bench", "models": {"+materialized": "table"}}),
    "profiles.yml": json.dumps({"bench": {"target": "dev", "outputs": {"dev": target}}}),
    "models/schema.yml": json.dumps({"models": [{"name": name, "columns": COLUMNS} for name in names]}, indent=1),
}
for n, name in enumerate(names):
    files[f"models/{name}.sql"] = FIRST if n < CHAINS else f"select * from {{{{ ref('{names[n - CHAINS]}') }}}}"
(project / "models").mkdir()
for path, text in files.items():
    (project / path).write_text(text)


def clear() -> None:
    """dbt keeps its parse of the project, so its later runs are its fastest."""
    for file in project.glob("*.duckdb*"):
        file.unlink()


def dbt_build() -> None:
    environment = {**os.environ, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    subprocess.run([str(DBT), "build", "--quiet"], cwd=project, env=environment, check=True)


def rows() -> object:
    with connect(project / "warehouse.duckdb", read_only=True) as db:
        return db.execute("SELECT count(*), sum(hash(t)) FROM query_table(?) AS t", [names]).fetchall()


theirs, _ = best(dbt_build, 2, before=clear)
results = json.loads((project / "target" / "run_results.json").read_text())["results"]
their_answer = (sum(result["status"] == "pass" for result in results), rows())
ours, report = best(lambda: rowgate("run", cwd=project), 5, before=clear)
our_answer = (sum(check["status"] == "passed" for model in report["models"] for check in model["checks"]), rows())
agree(JOB, {"rowgate": our_answer, "dbt": their_answer})
record(JOB, ours, {"dbt build": theirs})
