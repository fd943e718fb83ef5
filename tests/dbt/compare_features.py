"""Builds the workshop project, which uses each of dbt's larger features once, with dbt and with rowgate."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb
from both_tools import DBT, ENVIRONMENT, dbt, rowgate

PROJECT = Path(__file__).with_name("workshop")
# The first part gets a new price and name, the second is deleted, and the fourth is new.
NEXT_PARTS = """id,name,kind,price,changed_at
1,screw,metal,0.3,2026-02-01 08:00:00
3,nail,metal,0.05,2026-01-03 08:00:00
4,beam,wood,40.5,2026-02-02 08:00:00
"""
# These hold the time of the run.
QUERIES = {
    "main.by_value": "SELECT * EXCLUDE (dbt_scd_id, dbt_updated_at, dbt_valid_from, dbt_valid_to), "
    "dbt_valid_to IS NULL FROM by_value"
}


def tables(folder: Path) -> dict[str, object]:
    """Each table's columns, types and rows."""
    with duckdb.connect(str(folder / "warehouse.duckdb"), read_only=True) as db:
        db.execute(f"SET file_search_path = '{folder}'")
        listed = "SELECT table_schema || '.' || table_name FROM information_schema.tables"
        return {
            name: (
                [column[:2] for column in db.sql(f"DESCRIBE {name}").fetchall()],
                db.sql(f"{QUERIES.get(name, f'FROM {name}')} ORDER BY ALL").fetchall(),
            )
            for (name,) in db.sql(f"{listed} WHERE table_schema <> '_rowgate'").fetchall()
        }


def assert_same(theirs: Path, ours: Path, *arguments: str) -> None:
    report = rowgate(ours, "run", *arguments)
    assert report["status"] == "passed", json.dumps(report["errors"] or report["models"])
    wanted, got = tables(theirs), tables(ours)
    assert wanted.keys() == got.keys(), wanted.keys() ^ got.keys()
    different = [f"{name}:\n{wanted[name]}\n{got[name]}" for name in wanted if wanted[name] != got[name]]
    assert not different, "\n".join(different)
    assert (theirs / "price_list.csv").read_text() == (ours / "price_list.csv").read_text()
    print(f"{ours.name}: the same {len(got)} tables and views")


def compare_runs(root: Path) -> None:
    theirs, ours = shutil.copytree(PROJECT, root / "dbt"), shutil.copytree(PROJECT, root / "rowgate")
    assert not dbt(theirs, "build")["fail"]
    assert_same(theirs, ours)
    taken_over = shutil.copytree(theirs, root / "begun by dbt")
    for folder in (theirs, ours, taken_over):
        (folder / "seeds/parts.csv").write_text(NEXT_PARTS)
    assert not dbt(theirs, "build")["fail"]
    assert_same(theirs, ours)
    assert_same(theirs, taken_over, "--adopt")


def compare_selection(root: Path) -> None:
    folder = shutil.copytree(PROJECT, root)
    for selection in (["--selector", "stock"], ["--select", "package:toolbox", "+config.materialized:incremental"]):
        command = [str(DBT), "--quiet", "ls", "--output", "name", "--exclude-resource-type", "test", "unit_test"]
        listed = subprocess.run(command + selection, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
        built = [model["name"] for model in rowgate(folder, "run", "--dry-run", *selection)["models"]]
        assert sorted(built) == sorted(listed.stdout.split()), (built, listed.stdout)
    print("selectors choose the same nodes")


with tempfile.TemporaryDirectory() as scratch:
    compare_runs(Path(scratch, "runs"))
    compare_selection(Path(scratch, "selection"))
