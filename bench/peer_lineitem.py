"""The lineitem suite as whole processes: `rowgate check` beside real `dbt test` and Soda, with their telemetry off."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import ROOT, THREADS, agree, best, fresh_folder, record, rowgate, tpch
from lineitem import SUITE

DATABASE = tpch() / "tpch.duckdb"
QUIET = os.environ | {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "0",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
}
MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]

# Soda's own checks, which it can batch, wherever it has one.
SODA_COLUMNS: dict[str, list[dict[str, Any]]] = {
    "l_orderkey": [{"missing": None}],
    "l_partkey": [{"missing": None}],
    "l_shipdate": [{"missing": None}],
    "l_quantity": [{"missing": None}, {"invalid": {"valid_min": 1, "valid_max": 50}}],
    "l_discount": [{"invalid": {"valid_min": 0, "valid_max": 0.1}}],
    "l_extendedprice": [{"invalid": {"valid_min": 0.01}}],
    "l_returnflag": [{"invalid": {"valid_values": ["A", "N", "R"]}}],
    "l_shipmode": [{"invalid": {"valid_values": MODES}}],
    "l_shipinstruct": [{"invalid": {"valid_format": {"name": "capitals", "regex": "^[A-Z ]+$"}}}],
    "l_comment": [
        {"invalid": {"valid_min_length": 1, "valid_max_length": 44}},
        {"missing": {"threshold": {"metric": "percent", "must_be_less_than_or_equal": 1}}},
        {"duplicate": {"threshold": {"metric": "percent", "must_be_less_than_or_equal": 90}}},
    ],
}
SODA_TABLE: list[dict[str, Any]] = [
    {"duplicate": {"columns": ["l_orderkey", "l_linenumber"]}},
    {"failed_rows": {"qualifier": "blank", "expression": "l_comment IS NULL OR trim(l_comment) = ''"}},
    {"failed_rows": {"qualifier": "dates", "expression": "NOT (l_receiptdate > l_shipdate)"}},
    *(
        {"metric": {"qualifier": f"query{number}", "query": query, "threshold": {"must_be": 0}}}
        for number, (rule, query) in enumerate(SUITE)
        if rule.startswith(("references", "distinct_count", "not_constant"))
    ),
]


def passes(tool: str, arguments: list[str], folder: Path, pattern: str) -> int:
    """Runs the tool, and reads the number of passed checks from its output."""
    program = ROOT / ".deps" / f"venv-{tool}" / "bin" / tool
    done = subprocess.run([str(program), *arguments], cwd=folder, env=QUIET, capture_output=True, text=True)
    found = re.search(pattern, done.stdout + done.stderr)
    if done.returncode or not found:
        raise SystemExit(f"{tool} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return int(found[1])


def write(folder: Path, files: dict[str, object]) -> Path:
    """JSON is YAML too."""
    for name, contents in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(contents if isinstance(contents, str) else json.dumps(contents, indent=1))
    return folder


def dbt() -> tuple[float, int]:
    # Each test is the best plain query, which is no slower than what dbt's generic tests write.
    tests = {f"tests/t{n}.sql": f"FROM ({query}) v(n) WHERE n > 0" for n, (_, query) in enumerate(SUITE)}
    target = {"type": "duckdb", "path": str(DATABASE), "threads": THREADS, "settings": {"threads": THREADS}}
    project = {
        "dbt_project.yml": {"name": "lineitem", "profile": "lineitem"},
        "profiles.yml": {"lineitem": {"target": "bench", "outputs": {"bench": target}}},
    }
    folder = write(fresh_folder("lineitem-dbt"), {**project, **tests})
    return best(lambda: passes("dbt", ["test"], folder, r"PASS=(\d+)"), repeats=2)


def soda() -> tuple[float, int]:
    connection = {"database": str(DATABASE), "read_only": True, "configuration": {"threads": str(THREADS)}}
    columns = [{"name": name, "checks": checks} for name, checks in SODA_COLUMNS.items()]
    files: dict[str, object] = {
        "source.yml": {"type": "duckdb", "name": "tpch", "connection": connection},
        "contract.yml": {"dataset": "tpch/main/lineitem", "columns": columns, "checks": SODA_TABLE},
    }
    folder, arguments = write(fresh_folder("lineitem-soda"), files), ["-ds", "source.yml", "-c", "contract.yml"]
    return best(lambda: passes("soda", ["contract", "verify", *arguments], folder, r"Passed\W+(\d+)"), repeats=2)


flags = [part for rule, _ in SUITE for part in ("-c", rule)]
ours, report = best(lambda: rowgate("check", "lineitem", "--db", DATABASE, *flags))
peers = {"dbt test": dbt(), "Soda": soda()}
held = sum(check["status"] == "passed" for check in report["models"][0]["checks"])
agree("lineitem", {"expected": len(SUITE), "rowgate": held} | {name: passed for name, (_, passed) in peers.items()})
record("lineitem, beside dbt and Soda", ours, {name: seconds for name, (seconds, _) in peers.items()})
