"""Runs the `rowgate` program."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping

from rowgate._errors import Error
from rowgate._files import PROGRAM
from rowgate._report import Report, read_report


def run(
    project: str | os.PathLike[str] | None = None,
    *,
    select: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    waive: str | Iterable[str] = (),
    vars: Mapping[str, object] | None = None,
    database: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    atomic: bool = False,
    strict: bool = False,
    full_refresh: bool = False,
    options: Iterable[str] = (),
) -> Report:
    """Builds a project's models, as `rowgate run` does, and returns its report.

    A failed check or a model's error raises nothing: see `Report.passed`. The program is a process of its own, so close
    any connection to the project's database first.

    Args:
        project: The project's folder. By default it is found from the working directory.
        select, exclude: Selectors, such as `orders+` or `tag:nightly`.
        waive: Makes warnings of the checks whose rule starts with one of these texts.
        vars: Values for `var()` in templates.
        database: Replaces the project's database.
        dry_run, atomic, strict, full_refresh: The options of those names.
        options: Any other words for the command line, such as `["--threads", "2"]`.

    Raises:
        Error: The program gave no report.
    """
    values = {
        "project": [] if project is None else [os.fspath(project)],
        "db": [] if database is None else [os.fspath(database)],
        "select": _each(select),
        "exclude": _each(exclude),
        "waive": _each(waive),
        "var": [f"{name}={value}" for name, value in (vars or {}).items()],
    }
    switches = {"dry-run": dry_run, "atomic": atomic, "strict": strict, "full-refresh": full_refresh}
    # Joined by `=`, a value is never taken for an option.
    words = [f"--{option}={value}" for option, given in values.items() for value in given]
    words += [f"--{option}" for option, is_set in switches.items() if is_set]
    command = [os.fspath(PROGRAM), "run", "--format=json", *words, *options]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    try:
        document = json.loads(done.stdout)
    except ValueError:
        raise Error(f"rowgate exited with {done.returncode} and gave no report\n{done.stderr}".rstrip()) from None
    return read_report(document)


def _each(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
