"""Frames in memory: how DuckDB reads each library's, and how its rows are split."""

import sys

from rowgate._frames.interface import Frame, Scan

__all__ = ["Frame", "Scan", "as_frame"]


def as_frame(value: object) -> Frame:
    """A library is imported only once its own object shows that it is loaded."""
    if (pl := sys.modules.get("polars")) and isinstance(value, pl.DataFrame | pl.LazyFrame):
        from rowgate._frames.polars import PolarsFrame

        return PolarsFrame(value)
    if (pd := sys.modules.get("pandas")) and isinstance(value, pd.DataFrame):
        from rowgate._frames.pandas import PandasFrame

        return PandasFrame(value)
    is_dataset = (datasets := sys.modules.get("pyarrow.dataset")) and isinstance(value, datasets.Dataset)
    is_series = any(isinstance(value, library.Series) for library in (pl, pd) if library)
    if is_dataset or (hasattr(value, "__arrow_c_stream__") and not is_series):
        from rowgate._frames.arrow import ArrowFrame

        return ArrowFrame(value)
    raise TypeError(
        f"expected a pandas, Polars or Arrow frame, a DuckDB relation or a path, not {type(value).__name__}"
    )
