"""pandas frames."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rowgate._frames.interface import Frame, PandasScan, Scan
from rowgate._labels import column_names
from rowgate._sql import FAILED_RULES, ROW_ID, identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_HAS_PYARROW = find_spec("pyarrow") is not None


class PandasFrame(Frame):
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.row_count = len(frame)

    def scans(self, numbered: bool) -> list[Scan]:
        plain = (_plain(column) for _, column in self._frame.items())
        columns = dict(zip(column_names(self._frame.columns), plain, strict=True))
        if numbered:
            columns[ROW_ID] = pd.Series(np.arange(self.row_count), copy=False)
        if not _HAS_PYARROW:
            return _scans_without_arrow(columns)
        from rowgate._frames.pandas_to_arrow import scans

        return scans(columns)

    def judged(self) -> pd.DataFrame:
        return self._frame

    def split(self, failures: DuckDBPyRelation) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = sorted(failures.fetchall())
        positions = np.fromiter((position for position, _ in rows), np.int64, len(rows))
        failed_rules = np.fromiter((rules for _, rules in rows), object, len(rows))
        is_good = np.ones(self.row_count, bool)
        is_good[positions] = False
        bad = self._frame.take(positions)
        levels = bad.columns.nlevels
        bad[FAILED_RULES if levels == 1 else (FAILED_RULES, *[""] * (levels - 1))] = failed_rules
        return self._frame.loc[is_good], bad


def _plain(column: pd.Series) -> pd.Series:
    """The column in a type that has a counterpart in SQL."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(dtype, pd.IntervalDtype) or dtype.kind == "c":
        return column.astype("string")
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories.dtype, pd.IntervalDtype):
        return column.astype("string")
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.empty:
        return column.astype(object)
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype not in (np.float32, np.float64):
        return column.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return column


def _scans_without_arrow(columns: dict[str, pd.Series]) -> list[Scan]:
    """DuckDB reads every NaN of a pandas frame as NULL, so the second reading puts them back."""
    converted: dict[str, pd.Series] = {}
    as_null, as_nan = [], []
    for name, column in columns.items():
        converted[name] = _for_duckdb(column).reset_index(drop=True)
        sql = identifier(name)
        if converted[name].dtype == object and column.isna().all():
            sql = f"CAST({sql} AS VARCHAR)"
        as_null.append(f"{sql} AS {identifier(name)}")
        has_nan = isinstance(column.dtype, np.dtype) and column.dtype.kind == "f" and column.hasnans
        as_nan.append(f"coalesce({sql}, 'NaN') AS {sql}" if has_nan else as_null[-1])
    frame = pd.DataFrame(converted, copy=False)
    readings = [as_null] if as_nan == as_null else [as_null, as_nan]
    return [PandasScan(frame, ", ".join(reading)) for reading in readings]


def _for_duckdb(column: pd.Series) -> pd.Series:
    """DuckDB would make an enum of categories, and before 1.5 it does not know pandas' own type of text."""
    return column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype) else column
