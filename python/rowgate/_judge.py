"""Answers a call in the right session, and finds the rule at fault if that fails."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from rowgate import _prepared
from rowgate._calls import Call, Related, Request, View, plan
from rowgate._connections import own_cursor
from rowgate._errors import Error, RuleError
from rowgate._relations import belongs_to, copy_in_place, copy_through_arrow, time_zone
from rowgate._sessions import ConnectionSession, RelationSession, Session
from rowgate._sql import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

T = TypeVar("T")

# DuckDB puts the kind of an error before its reason, and after it a piece of SQL that the user never wrote.
_REASON = re.compile(r"(?:[A-Za-z ]+ Error: )*(.*?)(?:\s*\nLINE \d+:.*)?", re.S)


def answer(call: Call, connection: DuckDBPyConnection | None, read: Callable[[Session, str], T]) -> T:
    """Has `read` run the call's statement, and take what it needs while the session is open."""
    import duckdb

    try:
        return _attempt(call, connection, read)
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        raise _explained(error, call, connection) from None


def _attempt(call: Call, connection: DuckDBPyConnection | None, read: Callable[[Session, str], T]) -> T:
    if connection is None and _prepared.can_prepare(call):
        return _prepared.answer(call, read)
    with _session(call, connection) as (session, placed):
        return read(session, plan(placed, session).sql)


@contextmanager
def _session(call: Call, connection: DuckDBPyConnection | None) -> Iterator[tuple[Session, Call]]:
    """A session that has the extension, and the call as it is made there."""
    import duckdb

    relation = call.subject.relation if isinstance(call.subject, Related) else None
    is_from_connection = (
        relation is not None and connection is not None and belongs_to(relation, ConnectionSession(connection))
    )
    if relation is not None and (connection is None or is_from_connection):
        with closing(RelationSession(relation)) as home:
            is_usable = False
            # DuckDB 1.4 cannot query a relation of a read-only database.
            with suppress(duckdb.InvalidInputException):
                is_usable = home.has_extension()
            if is_usable:
                yield home, replace(call, subject=View(home.view))
                return
    with closing(ConnectionSession(connection or own_cursor())) as session:
        if connection is not None and not session.has_extension():
            raise Error("the connection has not loaded rowgate's extension; open it with rowgate.connect")
        if relation is not None:
            if connection is None:
                session.execute(f"SET TimeZone = {literal(time_zone(relation))}")
            copy = copy_in_place if is_from_connection else copy_through_arrow
            call = replace(call, subject=View(copy(relation, session)))
        yield session, call


def _explained(error: Exception, call: Call, connection: DuckDBPyConnection | None) -> Error:
    """The planner names the rule in its own errors. DuckDB does not, so then each rule is tried alone."""
    reason = _reason(error)
    rules = call.request.rules
    for rule in rules:
        if reason.startswith(f"{rule}: "):
            return RuleError(rule, reason.removeprefix(f"{rule}: "))
    if not rules:
        return Error(reason)
    if unreadable := _failure(Request("profile", exact=False), call, connection):
        return _explained_after_abort(reason, call) if _is_aborted(unreadable) else Error(_reason(unreadable))
    for rule in rules:
        if failure := _failure(Request("validate", (rule,)), call, connection):
            return RuleError(rule, _reason(failure).removeprefix(f"{rule}: "))
    return Error(reason)


def _explained_after_abort(reason: str, call: Call) -> RuleError:
    """The error has aborted the caller's transaction, so each rule is tried in a new session."""
    for rule in call.request.rules:
        failure = _failure(Request("validate", (rule,)), call, None)
        if failure and _reason(failure) == reason:
            return RuleError(rule, reason)
    return RuleError(" or ".join(call.request.rules), reason)


def _is_aborted(error: Exception) -> bool:
    return "transaction is aborted" in str(error)


def _failure(request: Request, call: Call, connection: DuckDBPyConnection | None) -> Exception | None:
    import duckdb

    trial = replace(call, request=request, combine=_union, second_reading_filter=None)
    try:
        with _session(trial, connection) as (session, placed):
            session.fetch(plan(placed, session).sql)
    except duckdb.Error as error:
        return error
    return None


def _union(queries: list[str]) -> str:
    return " UNION ALL ".join(f"({sql})" for sql in queries)


def _reason(error: Exception) -> str:
    found = _REASON.fullmatch(str(error))
    return found[1] if found else str(error)
