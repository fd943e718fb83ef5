"""What every kind of frame provides."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_FEWEST_BATCH_ROWS = 1 << 13
_MOST_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class StreamScan:
    """Rows that DuckDB reads in place, as often as it likes."""

    #: Gives the capsule of a new Arrow stream.
    open: Callable[[], object]
    #: Equal for two scans only if their streams have the same columns and types.
    schema: Hashable


@dataclass(frozen=True)
class PandasScan:
    """Rows that DuckDB must convert itself."""

    frame: object
    select_list: str


Scan = StreamScan | PandasScan


class Frame(ABC):
    row_count: int

    @abstractmethod
    def scans(self, numbered: bool) -> list[Scan]:
        """The rows, with their positions in `ROW_ID` if `numbered`.

        pandas cannot tell NaN from a missing value. A frame that has one is read twice: with NULL there, then with NaN.
        """

    @abstractmethod
    def judged(self) -> Any:  # noqa: ANN401
        """The rows that the scans gave, as the kind of frame that the caller gave."""

    @abstractmethod
    def split(self, failures: DuckDBPyRelation) -> tuple[Any, Any]:
        """The good and the bad rows. `failures` has `ROW_ID` and `FAILED_RULES` for each bad one, in any order."""


def batch_rows(row_count: int) -> int:
    """DuckDB gives each batch of a stream to one thread, so a frame is cut into enough to keep all of them busy."""
    even_share = -(-row_count // (4 * (os.cpu_count() or 1)))
    return min(max(even_share, _FEWEST_BATCH_ROWS), _MOST_BATCH_ROWS)
