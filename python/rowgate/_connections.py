"""Opens DuckDB connections that have the extension."""

from __future__ import annotations

import atexit
import os
import tempfile
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rowgate._files import extension_path
from rowgate._sql import literal, unguessable_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Connections to one file share a database, into which only one of them should load the extension.
_lock = threading.RLock()

# By process, since a fork has none of its parent's DuckDB threads, and must not close what they use.
_own_databases: dict[int, DuckDBPyConnection] = {}


def connect(
    database: str | os.PathLike[str] = ":memory:",
    read_only: bool = False,
    config: Mapping[str, Any] | None = None,
) -> DuckDBPyConnection:
    """As `duckdb.connect`, with rowgate's extension loaded. The database therefore allows unsigned extensions."""
    import duckdb

    connection = duckdb.connect(os.fspath(database), read_only, {**(config or {}), "allow_unsigned_extensions": True})
    with _lock:
        connection.execute(f"LOAD {literal(str(extension_path()))}")
    return connection


def own_cursor() -> DuckDBPyConnection:
    """A new session in this package's own database, which holds nothing but each session's temporary tables."""
    with _lock:
        if os.getpid() not in _own_databases:
            # By default, DuckDB would spill into the working directory.
            spill = os.path.join(tempfile.gettempdir(), unguessable_name())
            _own_databases[os.getpid()] = connect(config={"temp_directory": spill})
        return _own_databases[os.getpid()].cursor()


@atexit.register
def _close_own_database() -> None:
    """Prepared statements hold Python objects, which must be freed while Python still runs."""
    if database := _own_databases.pop(os.getpid(), None):
        database.close()
