"""Finds the extension and the program.

They are inside the package, since only that folder keeps its layout in every way of installing a wheel.
"""

from pathlib import Path

_NATIVE = Path(__file__).resolve().parent / "_native"

PROGRAM = _NATIVE / "bin" / "rowgate"


def extension_path() -> Path:
    """The file to LOAD, in a connection that allows unsigned extensions."""
    return _NATIVE / "rowgate.duckdb_extension"
