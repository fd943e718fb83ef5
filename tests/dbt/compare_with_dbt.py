"""Builds the library project with real dbt and with rowgate, and compares their tables and verdicts."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb
from both_tools import DBT, ENVIRONMENT, dbt, rowgate

PROJECT = Path(__file__).with_name("library")

# A file, a line to add to it, how the name of the dbt test that then fails starts, and what rowgate stops.
FAULTS = [
    ("seeds/members.csv", "4,Dev,ada@example.com,2025-04-01,true,", "unique_stg_members_email", "stg_members"),
    ("seeds/members.csv", "4,Dev,,2025-04-01,true,9", "relationships_stg_members_sponsor", "stg_members"),
    ("seeds/members.csv", "0,Dev,,2025-04-01,true,", "relationships_stg_members_member", "member_totals"),
    ("seeds/loans.csv", "5,,10,2026-03-01 10:00:00,0,N", "not_null_stg_loans_member", "stg_loans"),
    ("seeds/loans.csv", "5,1,10,2026-03-01 10:00:00,0,y", "accepted_values_stg_loans", "stg_loans"),
    ("seeds/loans.csv", "5,1,10,2026-03-01 10:00:00,9,N", "at_most", "stg_loans"),
    ("seeds/loans.csv", "5,1,10,2026-03-01 10:00:00,1,N", "known_fees", "loan_history"),
    ("seeds/loans.csv", "5,1,10,2024-03-01 10:00:00,0,N", "lent_after_joining", "stg_loans"),
    ("files/books.csv", "10,Again,crime", "source_unique", "source:catalogue.titles"),
    ("files/books.csv", "13,Soup,cookery", "accepted_values_stg_books", "stg_books"),
]


def add_line(folders: tuple[Path, Path], name: str, line: str) -> None:
    for folder in folders:
        with (folder / name).open("a") as file:
            file.write(line + "\n")


def tables(folder: Path) -> dict[str, object]:
    """Each table's kind, columns, types and rows."""
    with duckdb.connect(str(folder / "warehouse.duckdb"), read_only=True) as db:
        listed = "SELECT table_schema || '.' || table_name, table_type FROM information_schema.tables"
        return {
            name: (kind, db.sql(f"DESCRIBE {name}").fetchall(), db.sql(f"FROM {name} ORDER BY ALL").fetchall())
            for name, kind in db.sql(f"{listed} WHERE table_schema <> '_rowgate'").fetchall()
        }


def copies(root: Path) -> tuple[Path, Path]:
    return shutil.copytree(PROJECT, root / "dbt"), shutil.copytree(PROJECT, root / "rowgate")


def compare_tables(root: Path) -> None:
    theirs, ours = folders = copies(root)
    for run in ("first", "incremental"):
        verdicts, report = dbt(theirs, "build"), rowgate(ours, "run")
        assert not verdicts["fail"] and report["status"] == "passed", (verdicts, report["errors"])
        warned = [check for model in report["models"] for check in model["checks"] if check["status"] == "warned"]
        assert len(warned) == len(verdicts["warn"]) == 2, (warned, verdicts)
        wanted, got = tables(theirs), tables(ours)
        assert wanted.keys() == got.keys(), (wanted.keys(), got.keys())
        for name in wanted:
            assert wanted[name] == got[name], f"{name}:\n{wanted[name]}\n{got[name]}"
        print(f"{run} run: the same {len(got)} tables and views")
        add_line(folders, "seeds/loans.csv", "7,3,11,2026-02-20 08:00:00,2,Y")


def compare_verdict(root: Path, name: str, line: str, test: str, model: str) -> None:
    theirs, ours = folders = copies(root)
    add_line(folders, name, line)
    failed, report = dbt(theirs, "build")["fail"], rowgate(ours, "run")
    assert len(failed) == 1 and failed[0].startswith(test), failed
    stopped = [entry["name"] for entry in report["models"] if entry["status"] == "failed"]
    assert report["status"] == "failed" and stopped == [model], (stopped, report["errors"])
    print(f"{failed[0]} fails in dbt, and stops {model}")


def compare_lint(root: Path) -> None:
    theirs, ours = folders = copies(root)
    start = "{{ config(materialized='incremental') }} select * from {{ ref('stg_loans') }} {% if is_incremental() %}"
    for name, operator in (("strict", ">"), ("loose", ">=")):
        watermark = f"where lent_at {operator} (select max(lent_at) from {{{{ this }}}})"
        add_line(folders, f"models/{name}.sql", f"{start} {watermark} {{% endif %}}")
    subprocess.run([DBT, "parse"], cwd=theirs, env=ENVIRONMENT, capture_output=True, check=True)
    for report in (rowgate(ours, "lint"), rowgate(root, "lint", "--manifest", theirs / "target/manifest.json")):
        found = {finding["model"]: finding["severity"] for finding in report["findings"]}
        assert found == {"strict": "medium", "loose": "high"} and not report["errors"], report
    print("the lint finds the same in the project and in dbt's manifest")


with tempfile.TemporaryDirectory() as scratch:
    compare_tables(Path(scratch, "tables"))
    compare_lint(Path(scratch, "lint"))
    for number, fault in enumerate(FAULTS):
        compare_verdict(Path(scratch, str(number)), *fault)
