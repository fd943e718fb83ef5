"""A `constraint_NAME` macro in the caller's session is a constraint."""

from collections.abc import Callable
from pathlib import Path

import duckdb
import pytest
from duckdb import DuckDBPyConnection as Db

POSITIVE = "MACRO constraint_above(value, low := 0) AS value > low"
FEW = "MACRO constraint_few(relation) AS TABLE SELECT 'too many' FROM query_table(relation) HAVING count(*) > 2"


def verdicts(db: Db, *rules: str, relation: object = "t") -> list[tuple[object, ...]]:
    query = "SELECT passed, violations FROM rowgate.validate(?, ?)"
    return db.execute(query, [str(relation), list(rules)]).fetchall()


@pytest.mark.parametrize("create", ["CREATE", "CREATE TEMP", "BEGIN; CREATE", "CREATE SCHEMA s; USE s; CREATE"])
def test_both_forms_are_found_wherever_the_caller_would_find_them(db: Db, create: str) -> None:
    db.execute(f"{create} {POSITIVE}; CREATE {FEW}")
    rules = ['above("n, or not")', 'ABOVE("n, or not", 1)', "few()", "few() where k = 'x'", "unique(k)"]
    assert verdicts(db, *rules, relation="main.t") == [(True, 0), (False, 3), (False, 1), (True, 0), (False, 5)]


def test_every_function_takes_them(db: Db) -> None:
    db.execute(f"CREATE {POSITIVE}")
    rule = 'above("n, or not", 1)'
    assert db.execute("SELECT count(*) FROM rowgate.violations('t', ?)", [rule]).fetchall() == [(3,)]
    assert db.execute("SELECT count(_failed_rules[1]) FROM rowgate.flag('t', [?])", [rule]).fetchall() == [(3,)]
    for function in ["enforce", "checked"]:
        with pytest.raises(duckdb.Error, match=r"failed: .* 6 records \(3\) fail constraint_above"):
            db.execute(f"FROM rowgate.{function}('t', [?])", [rule]).fetchall()


def test_a_text_files_values_come_in_their_types(db: Db, tmp_path: Path) -> None:
    db.execute(f"CREATE {POSITIVE}; CREATE {FEW}")
    (tmp_path / "n.csv").write_text("n\n9\n10\n11\n")
    assert verdicts(db, "above(n, 9)", "few()", relation=tmp_path / "n.csv") == [(False, 1), (False, 1)]


def test_ondatras_prefix_works(db: Db) -> None:
    db.execute("CREATE MACRO ondatra_constraint_is_x(value) AS value = 'x'")
    (message,) = db.execute("SELECT message FROM rowgate.validate('t', ['is_x(k)'])").fetchall()[0]
    assert message.endswith("(4) fail ondatra_constraint_is_x")


def test_a_call_follows_the_macro_as_it_changes(db: Db, connect: Callable[..., Db]) -> None:
    db.execute("CREATE MACRO constraint_mine(value) AS true")
    db.execute("PREPARE p AS SELECT passed FROM rowgate.validate('t', ['mine(k)'])")
    assert db.execute("EXECUTE p").fetchall() == [(True,)]
    with connect() as other, pytest.raises(duckdb.Error, match="no constraint called `mine`"):
        verdicts(other.execute("CREATE TABLE t AS SELECT 1 AS k"), "mine(k)")
    db.execute("DROP MACRO constraint_mine; CREATE MACRO constraint_mine(relation, word) AS TABLE SELECT word")
    assert db.execute("EXECUTE p").fetchall() == [(False,)]
    db.execute("DROP MACRO TABLE constraint_mine")
    with pytest.raises(duckdb.Error, match="no constraint called `mine`"):
        db.execute("EXECUTE p")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("above()", "takes 1 or more arguments"),
        ("above(k, 1, 2)", r"constraint_above\(.*low"),
        ("above(kk)", "no column `kk`"),
        ("above(k) per k", "does not take `per`"),
        ("uniqe(k)", "did you mean `unique`"),
    ],
)
def test_a_wrong_call_is_named(db: Db, rule: str, cause: str) -> None:
    db.execute(f"CREATE {POSITIVE}")
    with pytest.raises(duckdb.Error, match=cause):
        verdicts(db, rule)
