"""Runs SQL in a DuckDB session, and lends it the rows that the SQL reads."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from rowgate._frames.interface import PandasScan, Scan, StreamScan
from rowgate._sql import unguessable_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

T = TypeVar("T")

_CALL = compile("__rowgate_call()", "<rowgate>", "eval")
# The sample size of pandas scans is a setting of the whole database.
_sample_lock = threading.Lock()


@cache
def reads_in_place() -> bool:
    """Before 2.0, DuckDB cannot scan one stream twice, or has pyarrow filter it by other rules than SQL's."""
    import duckdb

    return int(duckdb.__version__.split(".")[0]) >= 2


class _Slot:
    """What DuckDB scans. A prepared statement keeps it, and reads whichever rows it holds at the time."""

    def __init__(self, scan: StreamScan) -> None:
        self.scan: StreamScan | None = scan

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self.scan is None:
            raise RuntimeError("rowgate has given this frame back")
        return self.scan.open()


class Session(ABC):
    def __init__(self) -> None:
        self._objects: dict[str, object] = {}
        self._slots: list[_Slot] = []
        self._temporary_tables: list[str] = []

    @abstractmethod
    def execute(self, statement: str) -> None: ...

    @abstractmethod
    def fetch(self, query: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def relation(self, query: str) -> DuckDBPyRelation: ...

    def result(self, statement: str) -> DuckDBPyRelation:
        """Runs the statement now, so that any error is DuckDB's own, and gives its rows."""
        return self.relation(f"FROM {self.copy(statement)}")

    def has_extension(self) -> bool:
        """Trying one of its functions would abort the caller's transaction if it is not there."""
        return bool(self.fetch("FROM system.main.duckdb_extensions() WHERE extension_name = 'rowgate' AND loaded"))

    def lend(self, scan: Scan) -> str:
        """A table that has the scan's rows until the session is closed."""
        if isinstance(scan, PandasScan):
            return self._copy_pandas(scan)
        self._slots.append(_Slot(scan))
        name = self.name_object(self._slots[-1])
        return name if reads_in_place() else self.copy(f"FROM {name}")

    def lend_instead(self, scans: Sequence[StreamScan | None]) -> None:
        """Puts other rows behind the tables that `lend` gave, in the same order. None lets go of the old ones."""
        for slot, scan in zip(self._slots, scans, strict=True):
            slot.scan = scan

    def name_object(self, value: object) -> str:
        """A name under which this session's SQL finds a Python object."""
        name = unguessable_name()
        self._objects[name] = value
        return name

    def copy(self, query: str) -> str:
        """A temporary table of the query's rows, which lasts until the session is closed."""
        table = f"temp.main.{unguessable_name()}"
        self.execute(f"CREATE TEMP TABLE {table} AS {query}")
        self._temporary_tables.append(table)
        return table

    def keep(self, table: str) -> None:
        """Leaves a table from `copy` to the connection, for as long as that is open."""
        self._temporary_tables.remove(table)

    def close(self) -> None:
        """Drops what this object has made. The connection stays open."""
        import duckdb

        self._objects.clear()
        self.lend_instead([None] * len(self._slots))
        # In a transaction that an error has aborted, the rollback drops them.
        with suppress(duckdb.Error):
            self._drop_own_entries()

    def _drop_own_entries(self) -> None:
        while self._temporary_tables:
            self.execute(f"DROP TABLE {self._temporary_tables.pop()}")

    def _copy_pandas(self, scan: PandasScan) -> str:
        # DuckDB takes the type of Python objects from a sample, and would round the other values to fit.
        with _sample_lock:
            ((sample,),) = self.fetch("SELECT system.main.current_setting('pandas_analyze_sample')")
            self.execute(f"SET pandas_analyze_sample = {2**62}")
            try:
                return self.copy(f"SELECT {scan.select_list} FROM {self.name_object(scan.frame)}")
            finally:
                self.execute(f"SET pandas_analyze_sample = {sample}")

    def _call(self, method: Callable[..., T], *arguments: str) -> T:
        """Calls DuckDB from a Python frame whose only variables are the session's objects.

        DuckDB looks an unknown table up among its caller's variables. Unlike a registered view, that leaves the catalog
        alone, and lets DuckDB keep the plan of a prepared statement.
        """
        result: T = eval(_CALL, {**self._objects, "__rowgate_call": partial(method, *arguments)})
        return result


class ConnectionSession(Session):
    def __init__(self, connection: DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection

    def execute(self, statement: str) -> None:
        self._call(self.connection.execute, statement)

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self._call(self.connection.execute, query).fetchall()

    def relation(self, query: str) -> DuckDBPyRelation:
        return self._call(self.connection.sql, query)


class RelationSession(Session):
    """The session that a relation belongs to. Only `query` reaches it, and that shows the relation as `view`."""

    def __init__(self, relation: DuckDBPyRelation) -> None:
        super().__init__()
        self.view = unguessable_name()
        self._query = partial(relation.query, self.view)

    def execute(self, statement: str) -> None:
        self._call(self._query, statement)

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.relation(query).fetchall()

    def relation(self, query: str) -> DuckDBPyRelation:
        relation = self._call(self._query, query)
        assert relation is not None, "a query has a result"
        return relation

    def _drop_own_entries(self) -> None:
        super()._drop_own_entries()
        self.execute(f"DROP VIEW IF EXISTS {self.view}")
