"""Puts text into SQL."""

import os
from collections.abc import Iterable

#: The last columns of the extension's flagged rows.
FAILED_RULES = "_failed_rules"
ROW_ID = "_rowgate_row_id"


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def literal_list(texts: Iterable[str]) -> str:
    """A user's macro could replace the syntax `[…]`, and any function that is not qualified."""
    return f"system.main.list_value({', '.join(map(literal, texts))})"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unguessable_name() -> str:
    return f"__rowgate_{os.urandom(8).hex()}"
