"""Converts pandas columns with pyarrow, which looks at every value and copies neither numbers nor pandas' own text."""

import datetime
from decimal import Decimal
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa

from rowgate._errors import Error
from rowgate._frames.arrow import scan_of
from rowgate._frames.interface import Scan


def scans(columns: dict[str, pd.Series]) -> list[Scan]:
    as_null, as_nan = {}, {}
    for name, column in columns.items():
        try:
            as_null[name], with_nan = _readings(column)
        except (pa.ArrowException, UnicodeError) as error:
            raise Error(f"the column {name} cannot be read: {error}") from None
        if with_nan is not None:
            as_nan[name] = with_nan
    return [scan_of(as_null), scan_of(as_null | as_nan)] if as_nan else [scan_of(as_null)]


def _readings(column: pd.Series) -> tuple[pa.Array, pa.Array | None]:
    """The column with NULL for each NaN that may mean a missing value, and if it has any, with those left as NaN."""
    if column.dtype == object:
        return _readings_of_objects(column)
    if not (isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"):
        try:
            return pa.array(column), None
        except (pa.ArrowException, OverflowError):
            # Such as categories of several types.
            return _readings_of_objects(column.astype(object))
    values = column.to_numpy()
    is_nan = np.isnan(values)
    return (pa.array(values, mask=is_nan), pa.array(values)) if is_nan.any() else (pa.array(values), None)


def _readings_of_objects(column: pd.Series) -> tuple[pa.Array, pa.Array | None]:
    values = column.to_numpy()
    try:
        as_null = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _readings_as_text(column)
    if pa.types.is_decimal(as_null.type) and any(isinstance(value, Decimal) for value in column[column.isna()]):
        # No SQL decimal is NaN.
        return _readings_as_text(column)
    if pa.types.is_temporal(as_null.type) and _mixes_kinds_of_time(column):
        return _readings_as_text(column)
    if pa.types.is_timestamp(as_null.type) and (inferred := column.infer_objects()).dtype.kind == "M":
        # Among objects, pyarrow drops a timestamp's nanoseconds.
        return pa.array(inferred), None
    if not _holds_floats(as_null.type):
        return as_null, None
    # Only among floats can a NaN be a value. In the place of a list or a struct, it is a missing one.
    is_missing = column.isna().to_numpy(copy=True)
    if pa.types.is_floating(as_null.type):
        is_missing[is_missing] = [not isinstance(value, float | np.floating) for value in values[is_missing]]
    try:
        as_nan = pa.array(values, as_null.type, mask=is_missing, from_pandas=False)
    except pa.ArrowException:
        return _readings_as_text(column)
    return as_null, None if as_nan.equals(as_null) else as_nan


def _readings_as_text(column: pd.Series) -> tuple[pa.Array, pa.Array | None]:
    """For values that have no type in common. Among numbers, a NaN may be a value."""
    texts = [str(value) for value in column]
    is_missing = column.isna().to_numpy()
    is_number = np.fromiter((isinstance(value, Number) for value in column), bool, len(column))
    as_null = pa.array(texts, pa.large_string(), mask=is_missing)
    if not ((is_number & is_missing).any() and (is_number & ~is_missing).any()):
        return as_null, None
    return as_null, pa.array(texts, pa.large_string(), mask=is_missing & ~is_number)


def _mixes_kinds_of_time(column: pd.Series) -> bool:
    """pyarrow would cut a timestamp among dates down to its day, and put one that has no zone in UTC."""
    kinds = {
        (isinstance(value, datetime.datetime), getattr(value, "tzinfo", None) is None) for value in column.dropna()
    }
    return len(kinds) > 1


def _holds_floats(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or any(_holds_floats(kind.field(at).type) for at in range(kind.num_fields))
