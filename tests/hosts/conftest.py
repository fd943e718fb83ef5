"""These tests LOAD the built extension into whichever release of DuckDB is on the Python path."""

from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import pytest

EXTENSION = Path(__file__).resolve().parents[2] / "build" / "rowgate.duckdb_extension"


@pytest.fixture
def connect() -> Callable[..., duckdb.DuckDBPyConnection]:
    def loaded(path: Path | str = ":memory:", read_only: bool = False) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(str(path), read_only, {"allow_unsigned_extensions": "true", "threads": 4})
        db.execute(f"LOAD '{EXTENSION}'")
        return db

    return loaded


@pytest.fixture
def db(connect: Callable[..., duckdb.DuckDBPyConnection]) -> Iterator[duckdb.DuckDBPyConnection]:
    with connect() as connection:
        connection.execute("""CREATE TABLE t AS FROM (VALUES
            ('x', 1), ('x', 1), ('y', 1), ('y', 2), ('y', 3), ('z', NULL)) v(k, "n, or not")""")
        yield connection
