"""200 small models with three checks each, beside the bare statements that build and test them."""

from harness import agree, best, connect, fresh_folder, record, rowgate

MODELS = 200
RULES = ["unique(id)", "not_null(name)", "between(score, 0, 100)"]
TESTS = [
    "SELECT count(*) FROM (SELECT id FROM {} GROUP BY id HAVING count(*) > 1)",
    "SELECT count(*) FROM {} WHERE name IS NULL",
    "SELECT count(*) FROM {} WHERE score NOT BETWEEN 0 AND 100",
]
FIRST = "SELECT i AS id, 'name ' || i AS name, i % 100 AS score FROM range(1000) r(i)"


def measure(job: str, chains: int) -> None:
    project = fresh_folder("models")
    (project / "models").mkdir()
    queries = {f"m{n:03}": FIRST if n < chains else f"FROM m{n - chains:03}" for n in range(MODELS)}
    for name, query in queries.items():
        (project / "models" / f"{name}.sql").write_text("".join(f"-- @constraint: {rule}\n" for rule in RULES) + query)

    def clear() -> None:
        for path in project.glob("*.duckdb*"):
            path.unlink()

    def bare(tests: list[str]) -> int:
        held = 0
        with connect(project / "bare.duckdb") as db:
            for name, query in queries.items():
                db.execute(f"CREATE OR REPLACE TABLE {name} AS {query}")
                held += sum(db.execute(test.format(name)).fetchall() == [(0,)] for test in tests)
        return held

    ours, report = best(lambda: rowgate("run", cwd=project), 5, before=clear)
    tested, held = best(lambda: bare(TESTS), 5, before=clear)
    untested, _ = best(lambda: bare([]), 5, before=clear)
    ours_held = sum(check["status"] == "passed" for model in report["models"] for check in model["checks"])
    agree(job, {"rowgate": ours_held, "SQL": held, "expected": MODELS * len(RULES)})
    record(job, ours, {}, {"bare statements": tested, "CREATE TABLE alone": untested})


measure("200 models, 10 chains", chains=10)
measure("200 models, one chain", chains=1)
