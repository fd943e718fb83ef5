"""Runs real dbt, and the rowgate that the command line names."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAM = Path(sys.argv[1]).absolute()
DBT = Path(sys.executable).with_name("dbt")
ENVIRONMENT = {**os.environ, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}


def dbt(folder: Path, *arguments: str) -> dict[str, list[str]]:
    """The names of the tests that did not pass, by status."""
    done = subprocess.run([DBT, *arguments], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode < 2, done.stdout
    found: dict[str, list[str]] = {"fail": [], "warn": [], "error": []}
    for result in json.loads((folder / "target/run_results.json").read_text())["results"]:
        found.get(result["status"], []).append(result["unique_id"].split(".")[2])
    assert not found["error"], done.stdout
    return found


def rowgate(folder: Path, *arguments: object) -> Any:  # noqa: ANN401
    command = [str(part) for part in (PROGRAM, *arguments, "--format", "json")]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout)
