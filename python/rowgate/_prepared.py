"""Keeps the statements of recent calls prepared.

On a small frame, DuckDB takes many times as long to plan a statement as to run it. A plan rests only on the rules and
on the frames' columns, since a stream has no statistics. Each statement has a session of its own, which one thread at a
time takes out of the cache.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, TypeVar

from rowgate._calls import Call, Named, plan
from rowgate._connections import own_cursor
from rowgate._frames.interface import StreamScan
from rowgate._sessions import ConnectionSession, Session, reads_in_place

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

T = TypeVar("T")

_MOST_STATEMENTS = 32
# A prepared statement holds on to the working memory of its last run. Past this size, planning is a small part anyway.
_MOST_ROWS = 1 << 19


class _PreparedSession(ConnectionSession):
    def result(self, statement: str) -> DuckDBPyRelation:
        """DuckDB runs an EXECUTE at once, and holds its rows in the relation."""
        return self.relation(statement)


_lock = threading.Lock()
# From the least recently used to the most.
_idle: dict[Hashable, ConnectionSession] = {}


def can_prepare(call: Call) -> bool:
    if not reads_in_place() or isinstance(call.subject, Named) or call.scans.keys() != call.sources.keys():
        return False
    scans = [scan for readings in call.scans.values() for scan in readings]
    return all(isinstance(scan, StreamScan) for scan in scans) and call.row_count <= _MOST_ROWS


def answer(call: Call, read: Callable[[Session, str], T]) -> T:
    """Has `read` run the call's statement. The call must be one that `can_prepare`."""
    streams = [(name, scan) for name, each in call.scans.items() for scan in each if isinstance(scan, StreamScan)]
    key = (os.getpid(), call.request, *((name, scan.schema) for name, scan in streams))
    with _lock:
        session = _idle.pop(key, None)
    is_reusable = True
    if session is None:
        session = _PreparedSession(own_cursor())
        statement = plan(call, session)
        session.execute(f"PREPARE answer AS {statement.sql}")
        is_reusable = statement.is_reusable
    else:
        session.lend_instead([scan for _, scan in streams])
    try:
        result = read(session, "EXECUTE answer")
    finally:
        session.lend_instead([None] * len(streams))
    if is_reusable:
        _put_back(key, session)
    return result


def _put_back(key: Hashable, session: ConnectionSession) -> None:
    with _lock:
        _idle[key] = session
        if len(_idle) > _MOST_STATEMENTS:
            del _idle[next(iter(_idle))]
