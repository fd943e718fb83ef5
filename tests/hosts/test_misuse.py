"""Whatever it is given, the extension answers rightly or raises an error. It never takes its host down."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from conftest import EXTENSION
from duckdb import DuckDBPyConnection as Db

AGGREGATES = ["key_counts", "grouped_key_counts", "orphans", "gaps", "overlaps"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("validate(NULL, ['unique(k)'])", "not NULL"),
        ("validate('t', NULL)", "not NULL"),
        ("validate('t', [])", "needs constraints"),
        ("validate('t', ['unique(k)', NULL])", "needs constraints"),
        ("validate('t', [1, 2])", "no constraint called"),
        ("validate('', ['unique(k)'])", "not a table name"),
        ("validate('t; DROP TABLE t', ['unique(k)'])", "does not exist"),
        ("validate('t', ['unique(k' || chr(0) || ')'])", "no column"),
        ("violations('t', ['unique(k)', 'not_null(k)'])", "one constraint"),
        ("composite_unique('t', 'kk')", "did you mean `k`"),
        ("composite_unique('t', NULL)", "not NULL"),
        ("composite_unique('t', 'k', coverage := NULL)", "not NULL"),
        ("composite_unique('t', 'k', coverage := 0.99)", "percentage"),
        ("composite_unique('t', 'k', coverage := 101)", "percentage"),
        ("composite_unique('t', 'k', filter := 'false) OR (true')", "do not balance"),
        ("duplicate_percent('t', 'k', max_percent := '0) where (false')", "not a number"),
        ("duplicates('t', 'k', top := -1)", "whole number"),
    ],
)
def test_wrong_arguments_are_named(db: Db, call: str, cause: str) -> None:
    with pytest.raises(duckdb.Error, match=cause):
        db.execute(f"FROM rowgate.{call}").fetchall()


def test_every_type_is_counted_as_group_by_counts_it(db: Db) -> None:
    db.execute("CREATE VIEW every AS FROM test_all_types() UNION ALL FROM test_all_types()")
    for name, *_ in db.execute("DESCRIBE every").fetchall():
        db.execute(f'CREATE OR REPLACE VIEW one AS SELECT "{name}" AS k FROM every')
        expected = db.execute("SELECT count(*) FROM (SELECT 1 FROM one GROUP BY k)").fetchall()
        assert db.execute("""SELECT distinct_count FROM rowgate."unique"('one', 'k')""").fetchall() == expected, name
        arguments = ["k", "{'a': k, 'b': k}", "{'a': true, 'b': k}", "{'a': 1, 'b': k, 'c': k}"]
        for call in [f"rowgate_{aggregate}({argument})" for aggregate in AGGREGATES for argument in arguments]:
            with contextlib.suppress(duckdb.InvalidInputException):
                assert len(db.execute(f"SELECT {call} FROM one").fetchall()) == 1


def test_natives_take_nulls_and_constants(db: Db) -> None:
    calls = [f"rowgate_{name}({value})" for name in AGGREGATES for value in ["NULL", "1", "NULL::STRUCT(a INT, b INT)"]]
    calls += ["rowgate_matches(k, NULL)", "rowgate_matches(k, k)", "rowgate_matches(k, '(')", "rowgate_is_email(NULL)"]
    calls += [
        f"rowgate_{name}({', '.join(['NULL'] * count)})" for name, count in [("plan", 6), ("note", 7), ("message", 7)]
    ]
    for call in calls:
        try:
            db.execute(f"SELECT {call} FROM t").fetchall()
        except duckdb.InvalidInputException as error:
            assert "bug" not in str(error), call
    assert db.execute("SELECT passed FROM rowgate.validate('t', ['unique(k)'])").fetchall() == [(False,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT {} FILTER (i % 3 = 0) AS found FROM numbers",
        "SELECT i % 1500 AS g, {} AS found FROM numbers GROUP BY g ORDER BY g",
        "SELECT {} OVER () AS found FROM numbers",
        "SELECT {} OVER (PARTITION BY i % 3) AS found FROM numbers ORDER BY i",
        "SELECT {} OVER (ORDER BY i ROWS 40 PRECEDING) AS found FROM numbers ORDER BY i",
        "SELECT {} OVER (ROWS UNBOUNDED PRECEDING) AS found FROM (FROM numbers LIMIT 50)",
    ],
)
def test_an_aggregate_is_right_or_refused_in_every_position(db: Db, query: str) -> None:
    db.execute("CREATE TABLE numbers AS SELECT i, hash(i) % 700 AS k FROM range(5000) r(i)")
    expected = db.execute(f"SELECT found FROM ({query.format('count(DISTINCT k)')})").fetchall()
    try:
        found = db.execute(f"SELECT found.distinct_keys FROM ({query.format('rowgate_key_counts(k)')})").fetchall()
    except duckdb.InvalidInputException as error:
        assert "needs DuckDB 2.0" in str(error) and duckdb.__version__ < "2" and "FILTER" not in query
    else:
        assert found == expected


def test_connections_do_not_mix_their_answers(db: Db) -> None:
    def own_table(rows: int) -> None:
        own = db.cursor()
        key = "i // 2" if rows % 3 else "(['a', 'A'][i % 2 + 1] || i // 2) COLLATE NOCASE"
        own.execute(f"CREATE TEMP TABLE mine AS SELECT {key} AS k FROM range({rows}) r(i)")
        for _ in range(10):
            assert own.execute("SELECT violations FROM rowgate.validate('mine', 'unique(k)')").fetchall() == [(rows,)]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(own_table, range(5000, 5012, 2)))


def test_a_cancelled_query_gives_its_memory_back(db: Db) -> None:
    db.execute("SET memory_limit = '100MB'; SET temp_directory = ''")
    db.execute(
        "CREATE VIEW endless AS SELECT hash(i) AS k FROM range(10000000000000) r(i) WHERE i < 8000000 OR hash(i) = 1"
    )
    timer = threading.Timer(0.5, db.interrupt)
    timer.start()
    with pytest.raises(duckdb.InterruptException):
        db.execute("FROM rowgate.validate('endless', 'unique(k)')").fetchall()
    db.execute("CREATE VIEW again AS SELECT hash(i) AS k FROM range(8000000) r(i)")
    assert db.execute("SELECT passed FROM rowgate.validate('again', 'unique(k)')").fetchall() == [(True,)]


def test_a_second_load_and_a_second_database_work(db: Db, connect: Callable[..., Db]) -> None:
    db.execute(f"LOAD '{EXTENSION}'")
    with connect() as other:
        other.execute("CREATE TABLE t AS SELECT 1 AS k")
        assert other.execute("SELECT passed FROM rowgate.validate('t', 'unique(k)')").fetchall() == [(True,)]
    assert db.execute("SELECT passed FROM rowgate.validate('t', 'unique(k)')").fetchall() == [(False,)]


@pytest.mark.parametrize("file", ["rowgate.duckdb", "shop.duckdb"])
def test_a_database_or_schema_called_rowgate_is_left_alone(
    connect: Callable[..., Db], tmp_path: Path, file: str
) -> None:
    with duckdb.connect(str(tmp_path / file)) as db:
        db.execute(
            ("CREATE SCHEMA rowgate;" if file == "shop.duckdb" else "") + "CREATE TABLE rowgate.t AS SELECT 1 AS k"
        )
    with connect(tmp_path / file) as db:
        assert db.execute("SELECT passed FROM rowgate_functions.validate('rowgate.t', 'unique(k)')").fetchall() == [
            (True,)
        ]
    with duckdb.connect(str(tmp_path / file)) as db:
        assert db.execute("SELECT count(*) FROM duckdb_functions() WHERE NOT internal").fetchall() == [(0,)]
