"""`flag` and `checked`, which return a relation's own rows."""

import resource
import sys
from datetime import date
from pathlib import Path

import duckdb
import pandas
import pytest
from duckdb import DuckDBPyConnection as Db

STAFF = "SELECT i AS id, nullif(i // 2, 0) AS boss, i % 1000 AS n FROM range(1, 200000) r(i)"
KINDS = ["TABLE", "VIEW"]


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@pytest.mark.parametrize("source", ["b", "v", "frame", "FOLDER/b.csv", "FOLDER/b.parquet", "FOLDER/b.json"])
def test_rows_come_back_in_their_types(db: Db, tmp_path: Path, source: str) -> None:
    db.execute("CREATE TABLE b AS FROM (VALUES (1, 9), (1, 10), (2, -1), (2, 3)) v(id, n); CREATE VIEW v AS FROM b")
    db.register("frame", pandas.DataFrame({"id": [1, 1, 2, 2], "n": [9, 10, -1, 3]}))
    for ending in ["csv", "parquet", "json"]:
        db.execute(f"COPY b TO '{tmp_path}/b.{ending}'")
    source = source.replace("FOLDER", str(tmp_path))
    positive, key = "compare(n, >, 0)", "unique(id) keep last by n"
    flagged = db.execute("FROM rowgate.flag(?, ?) ORDER BY n", [source, [positive, key]]).fetchall()
    assert flagged == [(2, -1, [positive]), (2, 3, []), (1, 9, [key]), (1, 10, [])]
    checked = db.execute("FROM rowgate.checked(?, ['unique(n)']) ORDER BY n", [source]).fetchall()
    assert checked == [row[:2] for row in flagged]


def test_checked_keeps_the_types_of_a_table(db: Db) -> None:
    db.execute("CREATE TABLE b AS SELECT 1::TINYINT AS __verdicts, 'a'::ENUM('a') AS e, [DATE '2026-01-01'] AS l")
    call = "rowgate.checked('b', ['not_null(e)'])"
    assert db.execute(f"DESCRIBE FROM {call}").fetchall() == db.execute("DESCRIBE b").fetchall()
    assert db.execute(f"FROM {call}").fetchall() == [(1, "a", [date(2026, 1, 1)])]


def test_keys_follow_collations_but_identical_rows_do_not(db: Db) -> None:
    db.execute("CREATE TABLE b (k VARCHAR COLLATE NOCASE, n INT)")
    db.execute("INSERT INTO b VALUES ('a', 1), ('A', 1), ('b', 1), ('b', 1), ('c', 1), ('C', 2)")
    good = "SELECT k FROM rowgate.flag('b', [?]) WHERE _failed_rules = [] ORDER BY n"
    assert db.execute(good, ["unique(k)"]).fetchall() == []
    assert db.execute(good, ["unique(k) keep last by n"]).fetchall() == [("b",), ("C",)]


def test_a_self_reference_follows_collations(db: Db) -> None:
    db.execute("CREATE TABLE b (k VARCHAR COLLATE NOCASE, boss VARCHAR, n INT)")
    db.execute("INSERT INTO b VALUES ('a', NULL, 1), ('b', 'A', 2), ('c', 'X', 3), ('d', 'C', 4)")
    good = "SELECT n FROM rowgate.flag('b', ['references(boss, b, k)', 'unique(n)']) WHERE _failed_rules = []"
    assert sorted(db.execute(good).fetchall()) == [(1,), (2,)]


@pytest.mark.parametrize("name", ["staff", "STAFF"])
def test_the_children_of_a_flagged_row_fall_with_it(db: Db, name: str) -> None:
    db.execute(f"CREATE TABLE staff AS {STAFF} WHERE i < 16")
    rules = ["check(id, id <> 2)", f"references(boss, {name}, id)"]
    good = db.execute("SELECT id FROM rowgate.flag('staff', ?) WHERE _failed_rules = [] ORDER BY id", [rules])
    assert [row[0] for row in good.fetchall()] == [1, 3, 6, 7, 12, 13, 14, 15]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("function", ["flag", "checked"])
@pytest.mark.parametrize(
    "rules",
    [
        ["unique(id)"],
        ["references(boss, staff, id)"],
        ["references(boss, staff, id)", "unique(id)"],
        ["references(boss, copy, id)", "unique(id)"],
    ],
)
def test_a_limit_ends_the_query(db: Db, kind: str, function: str, rules: list[str]) -> None:
    db.execute(f"CREATE {kind} staff AS {STAFF}; CREATE TABLE copy AS {STAFF}")
    assert len(db.execute(f"FROM rowgate.{function}('staff', {rules}) LIMIT 3").fetchall()) == 3


def test_a_large_filter_is_not_stored_with_each_row(db: Db) -> None:
    db.execute("SET memory_limit = '300MB'; SET temp_directory = ''")
    db.execute("CREATE TABLE b AS SELECT i // 2 AS k, i AS boss FROM range(200000) r(i)")
    db.execute("CREATE TABLE even AS SELECT i * 2 AS k FROM range(200000) r(i)")
    flagged = "rowgate.flag('b', ['references(boss, even, k)', 'unique(k)'])"
    assert db.execute(f"SELECT count_if(_failed_rules = []) FROM {flagged}").fetchall() == [(100000,)]
    assert db.execute("SELECT count(boss) FROM rowgate.violations('b', 'unique(k)')").fetchall() == [(200000,)]


def test_a_large_filter_is_not_copied_for_the_few_rows_that_a_where_picks(db: Db) -> None:
    # DuckDB would not count those copies towards its memory limit.
    before = peak_bytes()
    db.execute("CREATE TABLE b AS SELECT i // 2 AS k, i % 100 AS n FROM range(200000) r(i)")
    flagged = "SELECT count(_failed_rules[1]) FROM rowgate.flag('b', ['unique(k)']) WHERE n = 7"
    assert db.execute(flagged).fetchall() == [(2000,)]
    assert db.execute("SELECT count(k) FROM rowgate.violations('b', 'unique(k) where n < 2')").fetchall() == [(4000,)]
    assert peak_bytes() - before < 2**28


@pytest.mark.parametrize("kind", KINDS)
def test_a_volatile_rule_gives_each_row_one_verdict(db: Db, kind: str) -> None:
    db.execute(f"CREATE {kind} staff AS {STAFF}")
    rules = ["check(id, random() < 0.5)", "unique(n) keep first by id where random() < 2"]
    counts = f"SELECT count(*), count(DISTINCT id), count_if(_failed_rules = []) FROM rowgate.flag('staff', {rules})"
    assert db.execute(counts).fetchall() == [(199999, 199999, 1000)]


def test_the_rows_of_a_volatile_view_are_those_that_were_judged(db: Db) -> None:
    db.execute("CREATE SEQUENCE s; CREATE VIEW v AS SELECT nextval('s') AS n FROM range(3)")
    assert db.execute("SELECT max(n) FROM rowgate.checked('v', ['max(n, <=, 3)', 'unique(n)'])").fetchall() == [(3,)]
    assert db.execute("SELECT max(n) FROM rowgate.flag('v', ['unique(n)'])").fetchall() == [(6,)]


def test_a_predicate_is_not_evaluated_outside_its_where(db: Db) -> None:
    rule = "check(k, k::INT > 0) where k = '1'"
    assert db.execute("FROM rowgate.flag('t', [?]) WHERE _failed_rules <> []", [rule]).fetchall() == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("query", ["FROM {}", "SELECT 1 FROM {} LIMIT 1", "SELECT count(*) FROM {} WHERE n < 0"])
@pytest.mark.parametrize(("size", "rule"), [(0, "row_count(>, 0)"), (200000, "unique(n)")])
def test_checked_raises_before_the_first_row(db: Db, kind: str, query: str, size: int, rule: str) -> None:
    db.execute(f"CREATE {kind} b AS SELECT least(i, 199998) AS n FROM range({size}) r(i)")
    with pytest.raises(duckdb.Error, match=r"\) failed: "):
        db.execute(query.format(f"rowgate.checked('b', ['{rule}'])")).fetchone()


def test_a_prepared_insert_is_checked_each_time(db: Db) -> None:
    db.execute("CREATE TABLE b AS SELECT 1 AS n; CREATE TABLE target (n INT)")
    db.execute("PREPARE p AS INSERT INTO target FROM rowgate.checked('b', ['not_null(n)']); EXECUTE p")
    db.execute("INSERT INTO b VALUES (NULL)")
    with pytest.raises(duckdb.Error, match="not_null"):
        db.execute("EXECUTE p")
    assert db.execute("FROM target").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("'t', ['row_count(>, 5)']", "cannot name rows"),
        ("'t', ['duplicate_percent(k, 5)']", "cannot name rows"),
        ("'t', ['unique(k) keep last by missing']", "no column `missing`"),
        ("'flagged', ['not_null(k)']", "already has a column _failed_rules"),
    ],
)
def test_flag_refuses(db: Db, call: str, message: str) -> None:
    db.execute("CREATE TABLE flagged AS FROM rowgate.flag('t', ['not_null(k)'])")
    with pytest.raises(duckdb.Error, match=message):
        db.execute(f"FROM rowgate.flag({call})")
