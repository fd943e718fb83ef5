"""Makes every kind of frame from one Arrow table, and turns each back into one."""

from collections.abc import Callable
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rowgate

# DuckDB 1.4 closes a connection that only its relations refer to.
_OPEN: list[duckdb.DuckDBPyConnection] = []


def _relation(db: duckdb.DuckDBPyConnection, table: pa.Table) -> duckdb.DuckDBPyRelation:
    _OPEN.append(db)
    db.from_arrow(table).create("stored")
    return db.table("stored")


KINDS: dict[str, Callable[[pa.Table], Any]] = {
    "pandas": lambda table: table.to_pandas(),
    "pandas, Arrow-backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Polars, lazy": lambda table: pl.DataFrame(table).lazy(),
    "Arrow table": lambda table: table,
    "Arrow batch": lambda table: pa.record_batch([column.combine_chunks() for column in table.columns], table.schema),
    "Arrow reader": lambda table: table.to_reader(),
    "relation": lambda table: _relation(rowgate.connect(), table),
    "relation, no extension": lambda table: _relation(duckdb.connect(), table),
}

each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS.keys())


def as_arrow(frame: Any) -> pa.Table:  # noqa: ANN401
    if isinstance(frame, pd.DataFrame):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)


def violations(frame: object, *rules: str) -> list[int | None]:
    return [check.violations for check in rowgate.validate(frame, rules).checks]
