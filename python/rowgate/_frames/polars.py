"""Polars frames, which reach DuckDB without a copy and without pyarrow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from rowgate._frames.interface import Scan, StreamScan, batch_rows
from rowgate._labels import column_names
from rowgate._sql import ROW_ID

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

# Types that DuckDB cannot read, or would take for integers. They go by name, since older releases of Polars lack some.
_STAND_INS: dict[str, pl.DataType] = {
    "Null": pl.String(),
    "Float16": pl.Float32(),
    "Int128": pl.Decimal(38, 0),
    "UInt128": pl.Decimal(38, 0),
}


class PolarsFrame:
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._is_lazy = isinstance(frame, pl.LazyFrame)
        # A lazy frame runs once, so that the rows which go on are those that were judged.
        self._frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        self.row_count = self._frame.height

    def scans(self, numbered: bool) -> list[Scan]:
        frame = _readable(self._frame)
        if numbered:
            frame = frame.with_row_index(ROW_ID)
        return [StreamScan(_in_batches(frame).__arrow_c_stream__, (*frame.columns, *frame.dtypes))]

    def judged(self) -> pl.DataFrame | pl.LazyFrame:
        return self._as_given(self._frame)

    def split(self, failures: DuckDBPyRelation) -> tuple[pl.DataFrame | pl.LazyFrame, pl.DataFrame | pl.LazyFrame]:
        verdicts = pl.DataFrame(failures)
        positions, failed_rules = verdicts if verdicts[ROW_ID].is_sorted() else verdicts.sort(ROW_ID)
        bad = self._frame[positions].hstack([failed_rules])
        is_good = pl.Series([True]).new_from_index(0, self.row_count).scatter(positions, False)
        return self._as_given(self._frame.filter(is_good)), self._as_given(bad)

    def _as_given(self, frame: pl.DataFrame) -> pl.DataFrame | pl.LazyFrame:
        return frame.lazy() if self._is_lazy else frame


def _in_batches(frame: pl.DataFrame) -> pl.Series:
    """A frame is copied into one batch when it is exported. A series of structs gives a batch for each chunk."""
    rows, size = frame.to_struct(), batch_rows(frame.height)
    batches = rows.slice(0, size)
    for start in range(size, frame.height, size):
        batches.append(rows.slice(start, size))
    return batches


def _readable(frame: pl.DataFrame) -> pl.DataFrame:
    names = column_names(frame.columns)
    kinds = {type(dtype).__name__ for dtype in frame.dtypes}
    if names == frame.columns and kinds.isdisjoint({"Object", *_STAND_INS}):
        return frame
    return pl.DataFrame([_readable_column(column).alias(name) for column, name in zip(frame, names, strict=True)])


def _readable_column(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Object):
        # Polars would export the objects' addresses.
        return pl.Series([None if value is None else str(value) for value in column], dtype=pl.String)
    stand_in = _STAND_INS.get(type(dtype).__name__)
    return column if stand_in is None else column.cast(stand_in)
