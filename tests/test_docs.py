"""Runs the commands and queries of each page, in order, in a fresh copy of the example project.

A command must exit 0, unless its comment says `exits N`. A `text` or `json` block straight after a `sh` block is the
output of that block's last command, and is compared with it.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
PATH = f"{ROOT}/build/bin:{ROOT}/.deps/shell/duckdb_cli:{os.environ['PATH']}"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
# A command, with its continuation lines and its here-document.
COMMAND = re.compile(r"(?:.*\\\n)*(?:.*<<-? ?'?(\w+)'?.*\n(?:.*\n)*?\1|.+)")
# What rowgate prints with each exit code. A shell's own failure, or a mistyped command, can have the same code.
FAILURE_OUTPUT = {1: re.compile(r'\bfailed[: "]|<failure |\d findings?\.'), 2: re.compile(r'\berror[:" ]')}
# A block that starts like this is one of rowgate's reports.
REPORT_START = re.compile(r'[✓✗] |failed: |error: |warning: |\{"version"')
# For a page that shows a report without its command: a command that gives that report in a fresh project.
UNSHOWN_COMMANDS = {
    "README.md": "cp data/bad_batch/orders.csv data/orders.csv && rowgate run  # exits 1",
    "cli.md": """rm -r models/* && cat > models/customers.sql <<'SQL'
-- @constraint: unique(customer_id)
SELECT unnest([1001, 1001, 1002, 1003]) AS customer_id
SQL
rowgate run --format json  # exits 1""",
}


def example_project(folder: Path) -> Path:
    for name in ["models", "macros", "data"]:
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "rowgate.toml", folder)
    (folder / "build").mkdir()
    shutil.copy(ROOT / "build" / "rowgate.duckdb_extension", folder / "build")
    return folder


def run(command: str, folder: Path) -> str:
    """Runs a command, checks that it ends as its comment says, and returns its output."""
    # These build the checkout, and have tests of their own. Here, each only has to exist.
    if re.match(r"(\w+=\S+ )*make |git clone|pip install|cargo ", command):
        for targets in re.findall(r"\bmake (?:-C \S+ )?([^&]*)", command.split("#")[0]):
            subprocess.run(f"make --dry-run {targets}", shell=True, cwd=ROOT, check=True, capture_output=True)
        return ""
    environment = {"PATH": PATH, "HOME": str(folder)}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    stated = re.search(r"#.*\bexits (\d+)", command)
    code = int(stated[1]) if stated else 0
    assert done.returncode == code, f"{command}\n{output}"
    if code != 0:
        redirection = re.search(r" > (\S+) +#", command)
        written = (folder / redirection[1]).read_text() if redirection else ""
        assert FAILURE_OUTPUT[code].search(output + written), f"{command} reported no failure:\n{output}{written}"
    return output


def is_excerpt(shown: str, output: str) -> bool:
    """Whether the shown lines stand together in the output. A line of only `…` stands for any number of lines."""
    lines = [r"(?:.*\n)*?" if line.strip() == "…" else re.escape(line) + r"\n" for line in shown.splitlines()]
    return re.search("^" + "".join(lines), output, re.M) is not None


def is_part(shown: object, actual: object) -> bool:
    """Whether the shown JSON is the actual one, but for fields that it leaves out, and timings."""
    if isinstance(shown, dict) and isinstance(actual, dict):
        return all(name in actual and (name == "seconds" or is_part(shown[name], actual[name])) for name in shown)
    if isinstance(shown, list) and isinstance(actual, list):
        return len(shown) == len(actual) and all(map(is_part, shown, actual))
    return shown == actual


def assert_shows(language: str, shown: str, output: str) -> None:
    agrees = is_part(json.loads(shown), json.loads(output)) if language == "json" else is_excerpt(shown, output)
    assert agrees, f"the page shows:\n{shown}\nbut the output is:\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_give_what_the_page_says(page: Path, tmp_path: Path) -> None:
    project = example_project(tmp_path / "project")
    text = page.read_text()
    output = ""
    commands_end = None
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        follows_commands = commands_end is not None and text[commands_end : block.start()].isspace()
        if language == "sh":
            for command in COMMAND.finditer(body):
                output = run(command[0], project)
                if command[0].startswith("cd "):
                    project /= command[0].removeprefix("cd ")
            commands_end = block.end()
        elif language == "sql" and body.startswith("LOAD"):
            run(f"duckdb -unsigned -bail <<'SQL'\n{body}SQL", project)
        elif language in ("text", "json") and follows_commands:
            assert_shows(language, body, output)
        elif REPORT_START.match(body):
            assert page.name in UNSHOWN_COMMANDS, f"no command gives this report:\n{body}"
            fresh = example_project(tmp_path / f"report{block.start()}")
            assert_shows(language, body, run(UNSHOWN_COMMANDS[page.name], fresh))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page: Path) -> None:
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_a_wrong_output_is_noticed() -> None:
    assert is_excerpt("b\n  …\ne\n", "a\nb\nc\nd\ne\nf\n")
    assert not is_excerpt("b\nd\n", "b\nc\nd\n")
    assert not is_excerpt("4 rows\n", "14 rows\n")
    assert is_part({"a": [{"seconds": 1}]}, {"a": [{"seconds": 2, "b": 3}]})
    assert not is_part({"a": [1]}, {"a": [2]})
