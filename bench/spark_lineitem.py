"""The lineitem suite on Spark: `rowgate check` against a Spark query for each check, on the same server."""

import os
import re
from importlib import import_module

# Scale 3.34 has 20 million rows. The harness reads this as it is imported.
os.environ.setdefault("BENCH_TPCH_SCALE", "3.34")

from harness import agree, best, record, rowgate, tpch  # noqa: E402
from lineitem import SUITE  # noqa: E402

SERVER = os.environ["SPARK_REMOTE"]
FLAGS = [part for rule, _ in SUITE for part in ("-c", rule)]
QUERIES = [re.sub(r"regexp_full_match\((\w+), '(.*)'\)", r"\1 RLIKE r'\\A\2\\z'", query) for _, query in SUITE]

# By name, so that checking this file's types needs no Spark.
spark = import_module("pyspark.sql").SparkSession.builder.remote(SERVER).getOrCreate()
for table in ("lineitem", "orders", "part"):
    spark.sql(f"CREATE TABLE IF NOT EXISTS {table} USING parquet LOCATION '{tpch() / table}.parquet'")

# In turns, so that both meet a server that is as warm, and a machine that is as busy.
ours, plain = [], []
for _ in range(3):
    seconds, counts = best(lambda: [spark.sql(query).collect()[0][0] for query in QUERIES], repeats=1)
    plain.append(seconds)
    seconds, report = best(lambda: rowgate("check", "lineitem", "--engine", SERVER, *FLAGS), repeats=1)
    ours.append(seconds)
    passed = [check["status"] == "passed" for check in report["models"][0]["checks"]]
    agree("lineitem on Spark", {"check": passed, "SQL": [count == 0 for count in counts]})
record(f"lineitem on Spark, {report['models'][0]['row_count']:,} rows", min(ours), {"a query for each": min(plain)})
