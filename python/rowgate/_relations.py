"""Carries DuckDB relations into other sessions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rowgate._errors import Error
from rowgate._labels import column_names
from rowgate._sessions import Session
from rowgate._sql import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

# Arrow has no type that holds every value of these.
_LOST_IN_ARROW = re.compile(r"\b(U?HUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE)\b")


def with_names(relation: DuckDBPyRelation, names: list[str]) -> DuckDBPyRelation:
    if names == relation.columns:
        return relation
    return relation.project(", ".join(f"#{at} AS {identifier(name)}" for at, name in enumerate(names, 1)))


def with_distinct_names(relation: DuckDBPyRelation) -> DuckDBPyRelation:
    return with_names(relation, column_names(relation.columns))


def belongs_to(relation: DuckDBPyRelation, session: Session) -> bool:
    import duckdb

    try:
        session.relation(f"FROM {session.name_object(relation)}")
    except duckdb.InvalidInputException:
        return False
    return True


def copy_relation(relation: DuckDBPyRelation, session: Session) -> str:
    """A temporary table in the session, with the rows, order and types of a relation from any connection."""
    copy = copy_in_place if belongs_to(relation, session) else copy_through_arrow
    return copy(relation, session)


def copy_in_place(relation: DuckDBPyRelation, session: Session) -> str:
    """As `copy_relation`, for one that is known to belong to the session."""
    return session.copy(f"FROM {session.name_object(relation)}")


def copy_through_arrow(relation: DuckDBPyRelation, session: Session) -> str:
    """As `copy_relation`, for one that is known to belong to another connection."""
    _refuse_collations(relation)
    sent, received = [], []
    for name, sql_type in zip(map(identifier, relation.columns), map(str, relation.types), strict=True):
        sent.append(f"CAST({name} AS VARCHAR) AS {name}" if _LOST_IN_ARROW.search(sql_type) else name)
        received.append(f"CAST({name} AS {sql_type}) AS {name}")
    stream = relation.project(", ".join(sent)).__arrow_c_stream__()
    return session.copy(f"SELECT {', '.join(received)} FROM {session.name_object(stream)}")


def time_zone(relation: DuckDBPyRelation) -> str:
    """The zone of the relation's session."""
    ((_, zone),) = relation.limit(0).aggregate("count(*), system.main.current_setting('TimeZone')").fetchall()
    return str(zone)


def _refuse_collations(relation: DuckDBPyRelation) -> None:
    """Arrow drops a collation, and keys that are equal under it would then pass as distinct.

    A collation shows only in comparisons: each makes 'Aé' equal to another case, or an unaccented or decomposed form.
    """
    types = zip(relation.columns, map(str, relation.types), strict=True)
    texts = [name for name, sql_type in types if sql_type.startswith("VARCHAR") and not sql_type.endswith("]")]
    if not texts:
        return
    tests = (f"coalesce(first({identifier(name)}), 'Aé') IN ('aé', 'Ae', 'Ae\u0301')" for name in texts)
    (collated,) = relation.limit(0).aggregate(", ".join(tests)).fetchall()
    for name, is_collated in zip(texts, collated, strict=True):
        if is_collated:
            raise Error(
                f"the column {name} has a collation, which holds only in its own connection; "
                "open that with rowgate.connect, and judge the rows there"
            )
