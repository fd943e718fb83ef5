"""Keeps bad rows out of data frames and DuckDB tables.

    result = rowgate.validate(frame, ["primary_key(id)", "between(total, 0, 1000)"])
    frame = rowgate.enforce(frame, rules)
    good, bad = rowgate.split(frame, rules)

Rules are judged by rowgate's DuckDB extension, inside the `duckdb` package. `run` starts the `rowgate` program.
"""

from rowgate._api import enforce, profile, split, validate
from rowgate._connections import connect
from rowgate._display import Table
from rowgate._errors import CheckFailed, Error, RuleError
from rowgate._files import extension_path
from rowgate._program import run
from rowgate._report import Diagnosis, Model, ModelCheck, Problem, Report
from rowgate._results import Check, ColumnProfile, Result

__all__ = [
    "Check",
    "CheckFailed",
    "ColumnProfile",
    "Diagnosis",
    "Error",
    "Model",
    "ModelCheck",
    "Problem",
    "Report",
    "Result",
    "RuleError",
    "Table",
    "connect",
    "enforce",
    "extension_path",
    "profile",
    "run",
    "split",
    "validate",
]

# Tracebacks name an exception by its module.
for _exception in (Error, RuleError, CheckFailed):
    _exception.__module__ = __name__
