"""Turns one call into SQL. The extension plans it, so nothing here knows what a rule means."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from rowgate._frames import Frame, Scan
from rowgate._relations import copy_relation
from rowgate._sessions import Session
from rowgate._sql import identifier, literal, literal_list

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


@dataclass(frozen=True)
class Request:
    """What the extension is asked for."""

    function: Literal["validate", "profile", "rows", "numbered_rows", "failing_ids"]
    rules: tuple[str, ...] = ()
    #: The `exact` of a profile.
    exact: bool | None = None


@dataclass(frozen=True)
class Named:
    """A file, or a table of the session, as the extension's functions take it."""

    text: str


@dataclass(frozen=True)
class View:
    """Rows that the session has already, under a name that rules should not see."""

    sql: str


@dataclass(frozen=True)
class Related:
    """A relation from any connection."""

    relation: DuckDBPyRelation
    #: The names that the caller gave its columns, which may repeat.
    labels: list[str]


Source = Frame | Named | View | Related


@dataclass(frozen=True)
class Call:
    request: Request
    subject: Source
    #: What rules and messages call the subject, unless it is `Named`.
    name: str
    #: The other tables that rules may name.
    tables: Mapping[str, Source]
    #: Makes one statement of the planned query on each reading of the frames.
    combine: Callable[[list[str]], str]
    #: Which of the subject's rows the second reading has. It may name a CTE that `combine` defines.
    second_reading_filter: str | None = None

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Everything that needs a name in SQL."""
        return dict(self.tables) if isinstance(self.subject, Named) else {self.name: self.subject, **self.tables}

    @cached_property
    def scans(self) -> dict[str, list[Scan]]:
        is_numbered = self.request.function == "failing_ids"
        return {
            name: source.scans(is_numbered and name == self.name)
            for name, source in self.sources.items()
            if isinstance(source, Frame)
        }

    @property
    def row_count(self) -> int:
        """The rows of all frames together."""
        frames = (source for source in self.sources.values() if isinstance(source, Frame))
        return sum(frame.row_count for frame in frames)


@dataclass(frozen=True)
class Statement:
    sql: str
    #: Whether it holds for any other frames that have the same columns.
    is_reusable: bool


def plan(call: Call, session: Session) -> Statement:
    """Lends the call's rows to the session, and gives the statement that answers it there."""
    readings = {name: _lend(call, name, session) for name in call.sources}
    count = max(map(len, readings.values()), default=1)
    tables = [{name: each[min(at, len(each) - 1)] for name, each in readings.items()} for at in range(count)]
    if count > 1 and call.second_reading_filter:
        tables[1][call.name] += f" WHERE {call.second_reading_filter}"
    scopes = [_scope(each) for each in tables]
    relation = call.subject.text if isinstance(call.subject, Named) else identifier(call.name)
    planning = _planning_query(call.request, relation, list(call.scans))
    ((planned, is_reusable),) = session.fetch(scopes[0] + planning)
    return Statement(call.combine([f"{scope}FROM ({planned})" for scope in scopes]), is_reusable)


def _lend(call: Call, name: str, session: Session) -> list[str]:
    """A query for each reading of the source."""
    source = call.sources[name]
    if isinstance(source, View):
        return [f"FROM {source.sql}"]
    if isinstance(source, Related):
        return [f"FROM {copy_relation(source.relation, session)}"]
    if isinstance(source, Named):
        ((rows, _),) = session.fetch(_planning_query(Request("rows"), source.text, []))
        return [rows]
    return [f"FROM {session.lend(scan)}" for scan in call.scans[name]]


def _scope(tables: Mapping[str, str]) -> str:
    """As CTEs, the names match in any case, and hide the session's own tables only for one statement."""
    ctes = [f"{identifier(name)} AS NOT MATERIALIZED ({query})" for name, query in tables.items()]
    return f"WITH {', '.join(ctes)} " if ctes else ""


def _planning_query(request: Request, relation: str, frames: list[str]) -> str:
    """The probe has no rows. Binding it tells the planner about the columns."""
    rules = f"CAST({literal_list(request.rules)} AS VARCHAR)"
    exact = literal(None if request.exact is None else str(request.exact).lower())
    in_memory = f"CAST({literal_list(map(identifier, frames))} AS VARCHAR)"
    call = f"'{request.function}', {literal(relation)}, 'VARCHAR[]', {rules}, NULL, {exact}, {in_memory}"
    return (
        f"SELECT NULL, NULL FROM system.main.query(system.main.rowgate_probe({call})) "
        f"UNION ALL FROM system.main.query(system.main.rowgate_plan({call}))"
    )
