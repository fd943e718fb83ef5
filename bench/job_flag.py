"""`rowgate.flag` with a row rule, a reference and a key, beside the same verdicts in DuckDB's best SQL."""

from harness import ROWS, agree, best, connect, record

ORDERS = ROWS // 2
CUSTOMERS = ORDERS // 10
POSITIVE, KNOWN, UNIQUE = RULES = ["compare(total, >=, 0)", "references(customer_id, customers, id)", "unique(id)"]
KEYS = {"integer keys": "{}", "text keys": "'key-' || hash({})"}

ROW_RULES = {
    "IN": "SELECT *, total < 0 AS negative, customer_id NOT IN (SELECT id FROM customers) AS orphan FROM orders",
    "join": """SELECT o.*, total < 0 AS negative, c.id IS NULL AS orphan
        FROM orders o LEFT JOIN customers c ON c.id = o.customer_id""",
}
REPEATS = {
    "window": "count(*) FILTER (NOT negative AND NOT orphan) OVER (PARTITION BY id) > 1",
    "GROUP BY": "id IN (SELECT id FROM judged WHERE NOT negative AND NOT orphan GROUP BY id HAVING count(*) > 1)",
}


def plain(row_rules: str, repeats: str) -> str:
    return f"""(WITH judged AS NOT MATERIALIZED ({row_rules})
        SELECT id, customer_id, total, CASE WHEN negative OR orphan OR repeats THEN list_filter(
            [if(negative, '{POSITIVE}', NULL), if(orphan, '{KNOWN}', NULL), if(repeats, '{UNIQUE}', NULL)],
            lambda rule: rule IS NOT NULL) ELSE [] END AS _failed_rules
        FROM (SELECT *, NOT negative AND NOT orphan AND {repeats} AS repeats FROM judged))"""


def measure(shape: str, key: str) -> None:
    with connect() as db:
        # Each rule fails one row in 3,000.
        order = key.format("i - (i % 6000 = 1)::INT")
        customer = key.format(f"if(i % 3000 = 7, -i, (hash(i) % {CUSTOMERS})::BIGINT)")
        db.execute(f"""CREATE TABLE customers AS SELECT {key.format("i")} AS id FROM range({CUSTOMERS}) r(i);
            CREATE TABLE orders AS SELECT {order} AS id, {customer} AS customer_id,
                if(i % 3000 = 9, -1, i % 500) AS total FROM range({ORDERS}) r(i)""")

        def timed(flagged: str) -> tuple[float, object]:
            summary = f"""SELECT count(*), sum(total), count(id), count(customer_id), sum(len(_failed_rules)),
                sum(if(len(_failed_rules) > 0, hash(id, customer_id, _failed_rules), 0)) FROM {flagged}"""
            return best(lambda: db.execute(summary).fetchall())

        ours, answer = timed(f"rowgate.flag('orders', {RULES})")
        theirs = {
            f"{first} and {second}": timed(plain(row_rules, repeats))
            for first, row_rules in ROW_RULES.items()
            for second, repeats in REPEATS.items()
        }
        verdict, _ = best(lambda: db.execute(f"FROM rowgate.validate('orders', {RULES})").fetchall())
    agree(shape, {"rowgate": answer} | {name: result for name, (_, result) in theirs.items()})
    record(f"flag, {shape}", ours, {"SQL": min(seconds for seconds, _ in theirs.values())}, {"validate": verdict})


for name, template in KEYS.items():
    measure(name, template)
