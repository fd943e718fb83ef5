"""Polars frames, which reach DuckDB without a copy and without pyarrow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import polars as pl

from rowgate._frames.interface import Frame, Scan, StreamScan, batch_rows
from rowgate._labels import column_names
from rowgate._sql import ROW_ID

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

# Types that DuckDB cannot read, or would misread. They go by name, since older releases of Polars lack some.
_STAND_INS: dict[str, pl.DataType] = {
    "Null": pl.String(),
    "Object": pl.String(),
    "Float16": pl.Float32(),
    "Int128": pl.Decimal(38, 0),
    "UInt128": pl.Decimal(38, 0),
}


class PolarsFrame(Frame):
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
    names, dtypes = column_names(frame.columns), frame.dtypes
    readable = [_readable_type(dtype) for dtype in dtypes]
    if names == frame.columns and readable == dtypes:
        return frame
    columns = zip(frame, readable, names, strict=True)
    return pl.DataFrame([_converted(column, dtype).alias(name) for column, dtype, name in columns])


def _readable_type(dtype: Any) -> pl.DataType:  # noqa: ANN401
    if isinstance(dtype, pl.List):
        return pl.List(_readable_type(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_readable_type(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _readable_type(field.dtype) for field in dtype.fields})
    return _STAND_INS.get(type(dtype).__name__, dtype)


def _converted(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.dtype == pl.Object:
        return pl.Series([None if value is None else str(value) for value in column], dtype=dtype)
    return column.cast(dtype)
