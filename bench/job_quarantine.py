"""A `run` with three quarantine rules, beside the same run with no checks and with the rules as constraints."""

import shutil

from harness import ROWS, agree, best, connect, fresh_folder, record, rowgate

ORDERS = ROWS // 2
CUSTOMERS = ORDERS // 10
RULES = ["compare(total, >=, 0)", "references(customer_id, customers, id)", "unique(id)"]

project = fresh_folder("quarantine")
(project / "models").mkdir()
database, loaded = project / "warehouse.duckdb", project / "loaded.duckdb"


def load_source(has_faults: bool) -> None:
    """With faults, each rule fails one row in 3,000."""
    loaded.unlink(missing_ok=True)
    with connect(loaded) as db:
        db.execute(f"""CREATE TABLE customers AS SELECT i AS id FROM range({CUSTOMERS}) r(i);
            CREATE TABLE source AS SELECT i - ({has_faults} AND i % 6000 = 1)::INT AS id,
                if({has_faults} AND i % 3000 = 7, -i, (hash(i) % {CUSTOMERS})::BIGINT) AS customer_id,
                if({has_faults} AND i % 3000 = 9, -1, hash(i, 1) % 50000 / 100)::DECIMAL(12, 2) AS total,
                TIMESTAMP '2026-01-01' + to_seconds(i) AS placed_at, 'note ' || hash(i, 2) % 9973 AS note
            FROM range({ORDERS}) r(i)""")


def timed(directive: str | None, query: str) -> tuple[float, float, int]:
    """The seconds of the model's first run and of a later one, and the rows that it published."""
    lines = [f"-- @{directive}: {rule}\n" for rule in RULES if directive]
    (project / "models" / "orders.sql").write_text("".join(lines) + query)
    first, _ = best(lambda: rowgate("run", cwd=project), 2, before=lambda: shutil.copy(loaded, database))
    later, report = best(lambda: rowgate("run", cwd=project), 2)
    return first, later, report["models"][0]["row_count"]


def measure(rows: str, floor: str, directive: str | None) -> None:
    with connect(loaded) as db:
        db.execute(f"COPY source TO '{project / 'source.csv'}'")
        good = db.execute("""SELECT count(*) FROM (SELECT id FROM source
            WHERE total >= 0 AND customer_id IN (FROM customers) GROUP BY id HAVING count(*) = 1)""").fetchall()
    for origin, query in {"a table": "FROM source", "CSV": "FROM 'source.csv'"}.items():
        first, later, published = timed("quarantine", query)
        agree(rows, {"rowgate": [(published,)], "SQL": good})
        floor_first, floor_later, _ = timed(directive, query)
        record(f"quarantine from {origin}, {rows}, first run", first, {}, {floor: floor_first})
        record(f"quarantine from {origin}, {rows}", later, {}, {floor: floor_later})


load_source(has_faults=True)
measure("0.1% bad", "no checks", None)
load_source(has_faults=False)
measure("none bad", "as constraints", "constraint")
shutil.rmtree(project)
