"""The functions on frames."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from rowgate._calls import Call, Named, Related, Request, Source
from rowgate._display import Table
from rowgate._errors import CheckFailed
from rowgate._frames import Frame, as_frame
from rowgate._judge import answer
from rowgate._relations import with_distinct_names
from rowgate._results import Check, ColumnProfile, Result
from rowgate._sessions import Session
from rowgate._split import split_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

F = TypeVar("F")

_NAN_HELP = (
    "A NaN in pandas may be a missing value, so a rule must hold both for NaN and for NULL. "
    "If it means a missing value, use frame.convert_dtypes()."
)


def validate(
    frame: object,
    rules: str | Iterable[str],
    *,
    tables: Mapping[str, object] | None = None,
    connection: DuckDBPyConnection | None = None,
) -> Result:
    """Judges every rule, and returns the verdicts.

    Args:
        frame: A pandas, Polars or Arrow frame, a DuckDB relation, or the path of a file or glob.
        rules: Constraints as they are written in a model, such as `"between(total, 0, 1000)"`.
        tables: Other frames, under the names that the rules use for them. The frame itself is `frame`.
        connection: The session to judge in, for its tables, settings and `constraint_NAME` macros. By default, a
            relation is judged in its own session if that has the extension.

    Raises:
        RuleError: A rule could not be evaluated.
        Error: The frame could not be read.
    """
    return _verdicts(_call(Request("validate", _texts(rules)), frame, tables), connection)


def enforce(
    frame: F,
    rules: str | Iterable[str],
    *,
    tables: Mapping[str, object] | None = None,
    connection: DuckDBPyConnection | None = None,
) -> F:
    """Returns the frame if every rule holds. The arguments are those of `validate`.

    A lazy frame or a stream is read once, and comes back as a new one over the rows that were judged.

    Raises:
        CheckFailed: A rule does not hold.
        RuleError: A rule could not be evaluated.
        Error: The frame could not be read.
    """
    call = _call(Request("validate", _texts(rules)), frame, tables)
    result = _verdicts(call, connection)
    if not result.passed:
        raise CheckFailed(result)
    judged: F = call.subject.judged() if isinstance(call.subject, Frame) else frame
    return judged


@overload
def split(
    frame: str | os.PathLike[str],
    rules: str | Iterable[str],
    *,
    tables: Mapping[str, object] | None = None,
    connection: DuckDBPyConnection | None = None,
) -> tuple[DuckDBPyRelation, DuckDBPyRelation]: ...


@overload
def split(
    frame: F,
    rules: str | Iterable[str],
    *,
    tables: Mapping[str, object] | None = None,
    connection: DuckDBPyConnection | None = None,
) -> tuple[F, F]: ...


def split(
    frame: object,
    rules: str | Iterable[str],
    *,
    tables: Mapping[str, object] | None = None,
    connection: DuckDBPyConnection | None = None,
) -> tuple[object, object]:
    """Returns the good rows and the bad rows, by the rules of a quarantine. The arguments are those of `validate`.

    Both are the kind of frame that was given, with its order, types and index. A path gives DuckDB relations. The bad
    rows have a last column `_failed_rules`, a list of the rules that each fails.

    Raises:
        RuleError: A rule could not be evaluated, or judges the rows together, as `row_count` does.
        Error: The frame could not be read.
    """
    return split_rows(_call(Request("validate", _texts(rules)), frame, tables), connection)


def profile(
    frame: object, *, exact: bool | None = None, connection: DuckDBPyConnection | None = None
) -> Table[ColumnProfile]:
    """Counts each column's rows, NULLs and distinct values. `frame` and `connection` are as for `validate`.

    By default, distinct values are estimated above a million rows, except in a column that could be a key. `exact=True`
    counts every column, and `exact=False` estimates every column.
    """
    call = _call(Request("profile", exact=None if exact is None else bool(exact)), frame, None)
    rows = answer(replace(call, combine=lambda queries: queries[0]), connection, _fetch)
    return Table(ColumnProfile(*row) for row in rows)


def _texts(rules: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(rules, Mapping):
        raise TypeError('the rules must be a list, such as ["not_null(id)"], not a mapping')
    texts = (rules,) if isinstance(rules, str) else tuple(rules)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError('each rule must be text, such as "not_null(id)"')
    if not texts:
        raise ValueError("there must be at least one rule")
    return tuple(text.strip() for text in texts)


def _call(request: Request, frame: object, tables: Mapping[str, object] | None) -> Call:
    tables = tables or {}
    # Under its own name, the frame is its own parent, so that a bad row's children are bad too.
    name = next((name for name, table in tables.items() if table is frame), None)
    others = {other: _source(table) for other, table in tables.items() if other != name}
    subject = _source(frame)
    if name is None:
        name = "frame"
        while name in map(str.lower, others):
            name += "_"
    elif isinstance(subject, Named):
        others[name] = subject
    return Call(request, subject, name, others, _tagged_with_reading)


def _source(value: object) -> Source:
    if isinstance(value, str | os.PathLike):
        return Named(os.fspath(value))
    if (duckdb := sys.modules.get("duckdb")) and isinstance(value, duckdb.DuckDBPyRelation):
        return Related(with_distinct_names(value), value.columns)
    return as_frame(value)


def _tagged_with_reading(queries: list[str]) -> str:
    return " UNION ALL ".join(f"SELECT {reading}, * FROM ({query})" for reading, query in enumerate(queries))


def _fetch(session: Session, statement: str) -> list[tuple[Any, ...]]:
    return session.fetch(statement)


def _verdicts(call: Call, connection: DuckDBPyConnection | None) -> Result:
    readings: dict[int, list[Check]] = {}
    for reading, *verdict in answer(call, connection, _fetch):
        readings.setdefault(reading, []).append(Check(*verdict))
    checks = readings[0] if len(readings) == 1 else map(_worse, readings[0], readings[1])
    return Result(Table(checks))


def _worse(as_null: Check, as_nan: Check) -> Check:
    """One verdict for both readings of pandas' NaN."""
    worse = max(as_nan, as_null, key=lambda check: (not check.passed, check.violations or 0))
    if as_null.passed == as_nan.passed or worse is as_null:
        return worse
    return replace(worse, help=_NAN_HELP)
