"""Finds the DuckDB extension that came with the `rowgate` program."""

from importlib.metadata import files
from pathlib import Path


def extension_path() -> Path:
    """The file to LOAD, in a connection that allows unsigned extensions."""
    (extension,) = (file for file in files("rowgate") or [] if file.suffix == ".duckdb_extension")
    return Path(str(extension.locate())).resolve()
