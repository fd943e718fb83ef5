"""What the functions on frames return."""

from dataclasses import dataclass, field
from typing import ClassVar

from rowgate._display import Table, html_paragraph


@dataclass(frozen=True)
class Check:
    """One rule's verdict. It is true if the rule holds."""

    rule: str
    passed: bool
    #: The rows that the rule's `where` picks. None if it was skipped, since `columns` found a column missing.
    row_count: int | None
    #: None for a rule that compares a metric, such as `row_count`.
    violations: int | None
    #: None if the rule holds.
    message: str | None
    #: The way on, where the message does not make it plain.
    help: str | None = field(default=None, compare=False)

    _SHOWN: ClassVar[tuple[str, ...]] = ("rule", "passed", "row_count", "violations", "message")

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, repr=False)
class Result:
    """The verdicts on one frame. It is true if every rule holds, so `assert result` is a real test."""

    #: In the order of the rules.
    checks: Table[Check]

    @property
    def passed(self) -> bool:
        """Whether every rule holds."""
        return all(self.checks)

    @property
    def failures(self) -> Table[Check]:
        """The checks that failed."""
        return Table(check for check in self.checks if not check.passed)

    @property
    def help(self) -> list[str]:
        """The checks' help, each text once."""
        return list(dict.fromkeys(check.help for check in self.checks if check.help))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([self._summary(), repr(self.checks), *self.help])

    def _repr_html_(self) -> str:
        return html_paragraph(self._summary()) + self.checks._repr_html_() + "".join(map(html_paragraph, self.help))

    def _summary(self) -> str:
        checks = "1 check" if len(self.checks) == 1 else f"{len(self.checks)} checks"
        return f"✓ {checks} held" if self.passed else f"✗ {len(self.failures)} of {checks} failed"


@dataclass(frozen=True)
class ColumnProfile:
    """What one column holds."""

    column_name: str
    row_count: int
    null_count: int
    #: Distinct values other than NULL.
    distinct_count: int
    #: Distinct values over rows, with NULL as one value.
    uniqueness: float
    #: Whether `distinct_count` and `uniqueness` come from a sketch.
    is_estimate: bool

    _SHOWN: ClassVar[tuple[str, ...]] = (
        "column_name",
        "row_count",
        "null_count",
        "distinct_count",
        "uniqueness",
        "is_estimate",
    )
