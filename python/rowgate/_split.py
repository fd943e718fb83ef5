"""Splits rows into the good and the bad."""

from __future__ import annotations

import re
import weakref
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rowgate._calls import Call, Related, Request, Source
from rowgate._frames import Frame
from rowgate._judge import answer
from rowgate._relations import copy_through_arrow, with_names
from rowgate._sessions import ConnectionSession, RelationSession, Session
from rowgate._sql import FAILED_RULES, ROW_ID, literal_list

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

# The CTE of the rows that fail where pandas' NaN is read as NULL.
_FIRST_READING = "__rowgate_first_reading"
# This may match a rule with no such clause. A row that fails it is bad anyway, and is then only not judged twice.
_KEEP = re.compile(r"\bkeep\b", re.I)


def split_rows(call: Call, connection: DuckDBPyConnection | None) -> tuple[object, object]:
    subject, rules = call.subject, call.request.rules
    if not isinstance(subject, Frame):
        call = replace(call, request=Request("numbered_rows", rules), combine=_all_rows)
        return answer(call, connection, partial(_split_in_duckdb, subject))
    # Only the verdicts come back. The frame's own library picks the rows, so their types and index stay as they are.
    call = replace(
        call,
        request=Request("failing_ids", rules),
        combine=partial(_failures, rules),
        second_reading_filter=_has_not_lost_to_keep(rules),
    )
    return answer(call, connection, lambda session, statement: subject.split(session.result(statement)))


def _has_not_lost_to_keep(rules: tuple[str, ...]) -> str | None:
    """NULL loses to every value and NaN beats them all, so each reading would set aside the row that the other keeps.

    The first reading decides, in which NaN is a missing value.
    """
    with_keep = [rule for rule in rules if _KEEP.search(rule)]
    if not with_keep:
        return None
    has_lost = f"system.main.list_has_any({FAILED_RULES}, {literal_list(with_keep)})"
    return f"{ROW_ID} NOT IN (SELECT {ROW_ID} FROM {_FIRST_READING} WHERE {has_lost})"


def _failures(rules: tuple[str, ...], queries: list[str]) -> str:
    """A row fails each rule that it fails in any reading."""
    if len(queries) == 1:
        return queries[0]
    first, second = queries
    failed = f"system.main.flatten(system.main.list({FAILED_RULES}))"
    in_order = f"system.main.list_filter({literal_list(rules)}, lambda rule: system.main.list_contains(failed, rule))"
    both = f"FROM {_FIRST_READING} UNION ALL ({second})"
    merged = f"SELECT {ROW_ID}, {failed} AS failed FROM ({both}) GROUP BY {ROW_ID}"
    return f"WITH {_FIRST_READING} AS ({first}) SELECT {ROW_ID}, {in_order} AS {FAILED_RULES} FROM ({merged})"


def _all_rows(queries: list[str]) -> str:
    """Only a parent can have a second reading here. In the first its NaN is NULL, which is no row's parent."""
    return f"SELECT * EXCLUDE ({ROW_ID}) FROM ({queries[0]}) ORDER BY {ROW_ID}"


def _split_in_duckdb(subject: Source, session: Session, statement: str) -> tuple[DuckDBPyRelation, DuckDBPyRelation]:
    """The rows are judged once, into a table that both relations read."""
    flagged = session.copy(statement)
    if not isinstance(subject, Related):
        return _halves(session, flagged)
    if isinstance(session, RelationSession):
        good, bad = _halves(session, flagged)
    else:
        with closing(RelationSession(subject.relation)) as home:
            good, bad = _halves(home, copy_through_arrow(session.relation(f"FROM {flagged}"), home))
    return with_names(good, subject.labels), with_names(bad, [*subject.labels, FAILED_RULES])


def _halves(session: Session, flagged: str) -> tuple[DuckDBPyRelation, DuckDBPyRelation]:
    session.keep(flagged)
    count = f"system.main.len({FAILED_RULES})"
    good = session.relation(f"SELECT * EXCLUDE ({FAILED_RULES}) FROM {flagged} WHERE {count} = 0")
    bad = session.relation(f"FROM {flagged} WHERE {count} > 0")
    if isinstance(session, ConnectionSession):
        # In DuckDB 1.4, a relation does not keep its connection open.
        for half in (good, bad):
            weakref.finalize(half, id, session.connection)
    return good, bad
