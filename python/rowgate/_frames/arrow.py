"""pyarrow's tables, batches, readers and data sets, and any other object that exports an Arrow stream."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import pyarrow as pa
import pyarrow.compute as pc

from rowgate._errors import Error
from rowgate._frames.interface import Frame, Scan, StreamScan, batch_rows
from rowgate._labels import column_names
from rowgate._sql import FAILED_RULES, ROW_ID

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

# Types that DuckDB cannot read, or would take for integers.
_STAND_INS = {pa.null(): pa.string(), pa.float16(): pa.float32()}

# A reader that is at its end looks like one with no rows, on which nearly every rule holds.
_drained_readers: WeakSet[pa.RecordBatchReader] = WeakSet()


class ArrowFrame(Frame):
    def __init__(self, frame: Any) -> None:  # noqa: ANN401
        self._given = frame
        # A stream can be read only once, and a data set's files may change.
        self._table = frame if isinstance(frame, pa.Table) else _read_all(frame)
        self.row_count: int = self._table.num_rows

    def scans(self, numbered: bool) -> list[Scan]:
        columns = dict(zip(column_names(self._table.column_names), self._table.columns, strict=True))
        if numbered:
            columns[ROW_ID] = self._positions()
        return [scan_of(columns)]

    def judged(self) -> object:
        return self._given if isinstance(self._given, pa.RecordBatch) else self._as_given(self._table)

    def split(self, failures: DuckDBPyRelation) -> tuple[object, object]:
        positions, failed_rules = pa.table(failures).sort_by(ROW_ID).columns
        is_bad = pc.is_in(self._positions(), value_set=positions.combine_chunks())
        good = _filtered(self._table, pc.invert(is_bad))
        bad = _filtered(self._table, is_bad).append_column(FAILED_RULES, failed_rules.cast(pa.list_(pa.string())))
        return self._as_given(good), self._as_given(bad)

    def _positions(self) -> pa.Array:
        return pc.indices_nonzero(pa.repeat(True, self.row_count))

    def _as_given(self, table: pa.Table) -> object:
        if isinstance(self._given, pa.RecordBatch):
            return pa.RecordBatch.from_arrays(
                [column.combine_chunks() for column in table.columns], schema=table.schema
            )
        return table.to_reader() if isinstance(self._given, pa.RecordBatchReader) else table


def scan_of(columns: dict[str, pa.Array | pa.ChunkedArray]) -> StreamScan:
    table = pa.table({name: _readable(column) for name, column in columns.items()})
    size = batch_rows(table.num_rows)
    return StreamScan(lambda: table.to_reader(size).__arrow_c_stream__(), table.schema.serialize().to_pybytes())


def _filtered(table: pa.Table, mask: pa.Array) -> pa.Table:
    try:
        return table.filter(mask)
    except pa.ArrowNotImplementedError:
        # pyarrow cannot filter some types, such as the string views that Polars makes, but it can slice any.
        runs = pc.run_end_encode(mask, run_end_type=pa.int64())
        bounds = pairwise([0, *runs.run_ends.to_pylist()])
        slices = [
            table[start:end] for (start, end), is_kept in zip(bounds, runs.values.to_pylist(), strict=True) if is_kept
        ]
        return pa.concat_tables([table[:0], *slices]).combine_chunks()


def _read_all(frame: Any) -> pa.Table:  # noqa: ANN401
    if isinstance(frame, pa.RecordBatchReader):
        if frame in _drained_readers:
            raise Error("an earlier call has read this reader to its end; pass reader.read_all() to judge rows twice")
        _drained_readers.add(frame)
    return pa.table(frame) if hasattr(frame, "__arrow_c_stream__") else frame.to_table()


def _readable(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    stand_in = next((new for old, new in _STAND_INS.items() if column.type == old), None)
    return column if stand_in is None else column.cast(stand_in)
