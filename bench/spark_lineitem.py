"""The lineitem suite on Spark: `rowgate check` against a Spark query for each check, on the same server."""

import os
import re
from importlib import import_module
from typing import Any

# Scale 3.34 has 20 million rows. The harness reads this as it is imported.
os.environ.setdefault("BENCH_TPCH_SCALE", "3.34")

from harness import agree, best, record, rowgate, tpch  # noqa: E402
from lineitem import SUITE  # noqa: E402

SERVER = os.environ["SPARK_REMOTE"]
FLAGS = [part for rule, _ in SUITE for part in ("-c", rule)]
QUERIES = [re.sub(r"regexp_full_match\((\w+), '(.*)'\)", r"\1 RLIKE r'\\A\2\\z'", query) for _, query in SUITE]

# By name, so that checking this file's types needs no Spark.
SparkSession = import_module("pyspark.sql").SparkSession


def in_new_session(queries: list[str]) -> list[Any]:
    """As any program that has just started, rowgate included."""
    spark = SparkSession.builder.remote(SERVER).create()
    rows = [row for query in queries for row in spark.sql(query).collect()]
    spark.stop()
    return [row[0] for row in rows]


TABLES = ("lineitem", "orders", "part")
in_new_session(
    [f"CREATE TABLE IF NOT EXISTS {name} USING parquet LOCATION '{tpch() / name}.parquet'" for name in TABLES]
)

# In turns, so that both meet a server that is as warm, and a machine that is as busy.
ours, plain = [], []
for _ in range(3):
    seconds, counts = best(lambda: in_new_session(QUERIES), repeats=1)
    plain.append(seconds)
    seconds, report = best(lambda: rowgate("check", "lineitem", "--engine", SERVER, *FLAGS), repeats=1)
    ours.append(seconds)
    passed = [check["status"] == "passed" for check in report["models"][0]["checks"]]
    agree("lineitem on Spark", {"check": passed, "SQL": [count == 0 for count in counts]})
record(f"lineitem on Spark, {report['models'][0]['row_count']:,} rows", min(ours), {"a query for each": min(plain)})
