"""Runs the commands and queries of each page, in order, in a fresh copy of the example project."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
PATH = f"{ROOT}/build/bin:{ROOT}/.deps/shell/duckdb_cli:{os.environ['PATH']}"
# A command, with its continuation lines and its here-document.
COMMAND = re.compile(r"(?:.*\\\n)*(?:.*<<-? ?'?(\w+)'?.*\n(?:.*\n)*?\1|.+)")


def run(command: str, folder: Path) -> None:
    # These build the checkout, and have tests of their own. Here, each only has to exist.
    if re.match(r"(\w+=\S+ )*make |git clone|pip install|cargo ", command):
        for targets in re.findall(r"\bmake (?:-C \S+ )?([^&]*)", command.split("#")[0]):
            subprocess.run(f"make --dry-run {targets}", shell=True, cwd=ROOT, check=True, capture_output=True)
        return
    environment = {"PATH": PATH, "HOME": str(folder)}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
    expected = re.search(r"#.*\bexits (\d+)", command)
    assert done.returncode == (int(expected[1]) if expected else 0), f"{command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run_and_links_lead_somewhere(page: Path, tmp_path: Path) -> None:
    for name in ["models", "macros", "data"]:
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "rowgate.toml", tmp_path)
    (tmp_path / "build").mkdir()
    shutil.copy(ROOT / "build" / "rowgate.duckdb_extension", tmp_path / "build")
    text = page.read_text()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if language == "sh":
            for command in COMMAND.finditer(block):
                run(command[0], tmp_path)
        elif language == "sql" and block.startswith("LOAD"):
            run(f"duckdb -unsigned -bail <<'SQL'\n{block}SQL", tmp_path)
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
