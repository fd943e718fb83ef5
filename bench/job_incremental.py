"""A gated load of 100,000 rows into a large table, beside the same write and a GROUP BY test after it."""

import shutil

from harness import ROWS, agree, best, connect, fresh_folder, record, rowgate

BATCH = 100_000
COLUMNS = "i AS id, (hash(i) % 1000)::INTEGER AS amount, 'note ' || i % 97 AS note"
TEST = "SELECT count(*) FROM (SELECT id FROM events GROUP BY id HAVING count(*) > 1 OR id IS NULL)"
# Each kind: its directives, the ids of its batch, and the plain write.
KINDS = {
    "append": (
        "-- @kind: append\n-- @constraint: primary_key(id)",
        f"{ROWS} + n",
        "INSERT INTO events FROM source",
    ),
    "merge": (
        "-- @kind: merge\n-- @unique_key: id",
        f"CASE WHEN n % 2 = 0 THEN {ROWS} + n ELSE n * {ROWS // BATCH} END",
        "MERGE INTO events USING source USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
    ),
}


def measure(kind: str, directives: str, ids: str, write: str) -> None:
    project = fresh_folder("incremental")
    (project / "models").mkdir()
    (project / "models" / "events.sql").write_text(f"{directives}\nFROM source")
    database, loaded = project / "warehouse.duckdb", project / "loaded.duckdb"
    with connect(database) as db:
        db.execute(f"CREATE VIEW source AS SELECT {COLUMNS} FROM range({ROWS}) r(i)")
    rowgate("run", cwd=project)
    with connect(database) as db:
        db.execute(
            "DROP VIEW source;"
            f"CREATE TABLE source AS SELECT {COLUMNS} FROM (SELECT {ids} AS i FROM range({BATCH}) r(n))"
        )
    shutil.copy(database, loaded)

    def plain() -> None:
        with connect(database) as db:
            db.execute(write)
            agree(kind, {"repeated keys": db.execute(TEST).fetchall(), "expected": [(0,)]})

    def contents() -> object:
        with connect(database) as db:
            return db.execute("SELECT count(*), bit_xor(hash(id, amount, note)) FROM events").fetchall()

    ours, _ = best(lambda: rowgate("run", cwd=project), before=lambda: shutil.copy(loaded, database))
    gated = contents()
    theirs, _ = best(plain, before=lambda: shutil.copy(loaded, database))
    agree(kind, {"rowgate": gated, "SQL": contents()})
    record(f"gated {kind}", ours, {"SQL": theirs})
    shutil.rmtree(project)


for name, definition in KINDS.items():
    measure(name, *definition)
