"""The program's JSON report, as typed objects. Each field has the name and the meaning that it has there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, TypeVar

from rowgate._display import Table, html_paragraph, printable

Status = Literal["passed", "warned", "quarantined", "skipped", "failed", "error"]


@dataclass(frozen=True)
class Problem:
    """An error or a warning."""

    message: str
    help: str | None = None
    file: str | None = None
    line: int | None = None
    #: A word that a program can act on, such as `locked`.
    cause: str | None = None

    _SHOWN: ClassVar[tuple[str, ...]] = ("file", "line", "message", "help")


@dataclass(frozen=True)
class Diagnosis:
    """Why a key repeats."""

    cause: str
    evidence: str
    fix: str
    repeated_keys: int
    examined_keys: int
    identical_keys: int
    column: str | None = None
    constraint: str | None = None


@dataclass(frozen=True)
class ModelCheck:
    """What one of a model's checks found. It is true unless it blocks the model."""

    rule: str
    stage: str
    status: Status
    row_count: int | None = None
    violations: int | None = None
    observed: str | None = None
    usual_min: float | None = None
    usual_max: float | None = None
    learning: bool = False
    uniqueness: float | None = None
    message: str | None = None
    help: str | None = None
    samples: Sequence[Mapping[str, Any]] = ()
    sample_counts: Sequence[int] = ()
    diagnosis: Diagnosis | None = None
    child: str | None = None
    waived: bool = False
    list_command: str | None = None
    failures_file: str | None = None
    quarantine_query: str | None = None
    file: str | None = None
    line: int | None = None

    _SHOWN: ClassVar[tuple[str, ...]] = ("rule", "status", "row_count", "violations", "message")

    def __bool__(self) -> bool:
        return self.status not in ("failed", "error")


@dataclass(frozen=True)
class Model:
    """What became of one model. It is true if it passed."""

    name: str
    status: Status
    checks: Table[ModelCheck]
    depends_on: Sequence[str]
    seconds: float
    kind: str | None = None
    message: str | None = None
    row_count: int | None = None
    table_row_count: int | None = None
    removed_row_count: int | None = None
    quarantined_row_count: int | None = None
    released_row_count: int | None = None
    superseded_row_count: int | None = None
    waiting_row_count: int | None = None
    only_checked: bool = False
    rolled_back: bool = False
    may_be_published: bool = False
    published: bool = False
    exported: Sequence[str] = ()

    _SHOWN: ClassVar[tuple[str, ...]] = ("name", "status", "kind", "row_count", "message")

    def __bool__(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True, repr=False)
class Report:
    """What a run did. It is true if the program exited with 0."""

    status: Status
    models: Table[Model]
    errors: Table[Problem]
    warnings: Table[Problem]
    #: The whole document, with the fields that have no attribute.
    json: Mapping[str, Any] = field(compare=False)

    @property
    def passed(self) -> bool:
        """Whether everything held. Warnings and quarantined rows do not count."""
        return self.status == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n\n".join([printable(self.status), *map(repr, self._tables())])

    def _repr_html_(self) -> str:
        return html_paragraph(self.status) + "".join(table._repr_html_() for table in self._tables())

    def _tables(self) -> list[Table[Any]]:
        notable = Table(check for model in self.models for check in model.checks if check.status != "passed")
        tables: list[Table[Any]] = [self.models, notable, self.errors, self.warnings]
        return [table for table in tables if table]


_Part = TypeVar("_Part", Problem, Diagnosis, ModelCheck, Model)


def read_report(document: Mapping[str, Any]) -> Report:
    return Report(
        status=document["status"],
        models=Table(map(_read_model, document["models"])),
        errors=Table(_read(Problem, error) for error in document["errors"]),
        warnings=Table(_read(Problem, warning) for warning in document.get("warnings", ())),
        json=document,
    )


def _read_model(model: Mapping[str, Any]) -> Model:
    return _read(Model, {**model, "checks": Table(map(_read_check, model["checks"]))})


def _read_check(check: Mapping[str, Any]) -> ModelCheck:
    diagnosis = check.get("diagnosis")
    return _read(ModelCheck, {**check, "diagnosis": diagnosis and _read(Diagnosis, diagnosis)})


def _read(kind: type[_Part], values: Mapping[str, Any]) -> _Part:
    return kind(**{known.name: values[known.name] for known in fields(kind) if known.name in values})
