"""Whatever it is given, the extension answers rightly or raises an error. It never takes its host down."""

import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from conftest import EXTENSION
from duckdb import DuckDBPyConnection as Db

AGGREGATES = ["key_counts", "grouped_key_counts", "group_tallies", "orphans", "gaps", "overlaps", "profile_counts"]
AGGREGATES += ["failing_rows"]
TAKES_DIRECT_CALLS = int(duckdb.__version__.split(".")[0]) >= 2
# How the extension reports a panic that it caught.
PANIC = "a bug in rowgate"


def assert_answered_or_refused(db: Db, query: str) -> None:
    try:
        rows = db.execute(query).fetchall()
    except duckdb.InvalidInputException as error:
        assert PANIC not in str(error), query
    else:
        assert rows, query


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
        ("validate('t', ['unique(k' || chr(0) || ')'])", "no column|NUL character"),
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
    with pytest.raises(duckdb.Error, match=cause) as raised:
        db.execute(f"FROM rowgate.{call}").fetchall()
    assert PANIC not in str(raised.value)


def test_every_type_is_counted_as_group_by_counts_it(db: Db) -> None:
    db.execute("CREATE VIEW every AS FROM test_all_types() UNION ALL FROM test_all_types()")
    for name, *_ in db.execute("DESCRIBE every").fetchall():
        db.execute(f'CREATE OR REPLACE VIEW one AS SELECT "{name}" AS k FROM every')
        expected = db.execute("SELECT count(*) FROM (SELECT 1 FROM one GROUP BY k)").fetchall()
        assert db.execute("""SELECT distinct_count FROM rowgate."unique"('one', 'k')""").fetchall() == expected, name
        arguments = ["k", "{'a': k, 'b': k}", "{'a': true, 'b': k}", "{'a': 1, 'b': k, 'c': k}"]
        for call in [f"rowgate_{aggregate}({argument})" for aggregate in AGGREGATES for argument in arguments]:
            assert_answered_or_refused(db, f"SELECT {call} FROM one")


def test_natives_take_nulls_and_constants(db: Db) -> None:
    calls = [f"rowgate_{name}({value})" for name in AGGREGATES for value in ["NULL", "1", "NULL::STRUCT(a INT, b INT)"]]
    calls += ["rowgate_matches(k, NULL)", "rowgate_matches(k, k)", "rowgate_matches(k, '(')", "rowgate_is_email(NULL)"]
    calls += [
        f"rowgate_{name}({', '.join(['NULL'] * count)})" for name, count in [("plan", 7), ("note", 7), ("message", 8)]
    ]
    for call in calls:
        assert_answered_or_refused(db, f"SELECT {call} FROM t")
    assert db.execute("SELECT passed FROM rowgate.validate('t', ['unique(k)'])").fetchall() == [(False,)]


NUMBERS = "CREATE TABLE numbers AS SELECT i, hash(i) % 700 AS k FROM range(5000) r(i)"
# COUNT stands for the aggregate's name and its opening parenthesis.
PLAIN_CALLS = [
    "SELECT COUNT k) AS found FROM numbers",
    "SELECT COUNT k) FILTER (i % 3 = 0) AS found FROM numbers",
    "SELECT COUNT DISTINCT k) AS found FROM numbers",
    "SELECT COUNT k) AS found FROM numbers GROUP BY i % 1500",
    "SELECT COUNT k) AS found FROM numbers GROUP BY i // 2048",
    "SELECT COUNT DISTINCT k) FILTER (i % 6 < 2) AS found FROM numbers GROUP BY ROLLUP (i % 30)",
    "SELECT (SELECT COUNT k) FROM numbers WHERE i % 7 = g) AS found FROM range(7) r(g)",
]
ORDERED_AND_WINDOW_CALLS = [
    "SELECT COUNT k ORDER BY i DESC) AS found FROM numbers",
    "SELECT COUNT k ORDER BY i DESC) AS found FROM numbers GROUP BY i % 3",
    "SELECT COUNT k) OVER () AS found FROM numbers",
    "SELECT COUNT k) FILTER (i % 2 = 0) OVER (PARTITION BY i % 3) AS found FROM numbers",
    "SELECT COUNT k) OVER (ORDER BY i ROWS 40 PRECEDING) AS found FROM numbers",
    "SELECT COUNT DISTINCT k) OVER (ORDER BY i ROWS 40 PRECEDING) AS found FROM numbers WHERE i < 500",
    "SELECT COUNT k) OVER (ROWS UNBOUNDED PRECEDING) AS found FROM (FROM numbers LIMIT 50)",
]


def sorted_counts(query: str) -> tuple[str, str]:
    """SQL for the list of the query's distinct counts: by the native aggregate, and by DuckDB's own."""
    native = query.replace("COUNT", "rowgate_key_counts(")
    own = query.replace("COUNT", "list(")
    return (
        f"SELECT list_sort(list(found.distinct_keys)) FROM ({native})",
        f"SELECT list_sort(list(coalesce(list_unique(found), 0)::BIGINT)) FROM ({own})",
    )


@pytest.mark.parametrize("query", PLAIN_CALLS + ORDERED_AND_WINDOW_CALLS)
def test_a_direct_call_is_right_from_duckdb_2_and_refused_before(db: Db, query: str) -> None:
    db.execute(NUMBERS)
    native, own = sorted_counts(query)
    if TAKES_DIRECT_CALLS:
        assert db.execute(native).fetchall() == db.execute(own).fetchall()
    else:
        with pytest.raises(duckdb.InvalidInputException, match="needs DuckDB 2.0"):
            db.execute(native).fetchall()


@pytest.mark.parametrize("query", PLAIN_CALLS + ORDERED_AND_WINDOW_CALLS)
def test_a_call_inside_a_plan_is_refused_only_where_duckdb_may_pass_one_state(db: Db, query: str) -> None:
    db.execute(NUMBERS)
    native, own = sorted_counts(query)
    rule = f"not_null(k) where ({native}) = ({own})"
    call = f"SELECT row_count FROM rowgate.validate('t', [$${rule}$$])"
    if TAKES_DIRECT_CALLS or query in PLAIN_CALLS:
        assert db.execute(call).fetchall() == [(6,)]
    else:
        with pytest.raises(duckdb.InvalidInputException, match="needs DuckDB 2.0"):
            db.execute(call).fetchall()


@pytest.mark.parametrize("guess", ["-1", "NULL::INT", "'text'", "k"])
def test_a_further_argument_does_not_get_a_direct_call_past_the_refusal(db: Db, guess: str) -> None:
    db.execute(NUMBERS)
    with pytest.raises(duckdb.Error, match="No function matches" if TAKES_DIRECT_CALLS else "needs DuckDB 2.0"):
        db.execute(f"SELECT rowgate_key_counts(k, {guess}) OVER () FROM numbers").fetchall()


MEASURE_PEAK = """
import resource, sys, duckdb
db = duckdb.connect(config={"allow_unsigned_extensions": "true", "threads": 2, "memory_limit": "200MB"})
db.execute(f"LOAD '{sys.argv[1]}'")
try:
    print(db.execute(sys.argv[2]).fetchall())
except duckdb.InvalidInputException as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        ("rowgate_key_counts(i).row_count AS n FROM range(1000000) r(i) GROUP BY hash(i)", "out of memory"),
        ("rowgate_profile_counts(i).row_count AS n FROM range(1000000) r(i) GROUP BY hash(i)", "out of memory"),
        ("rowgate_key_counts(hash(i)).row_count AS n FROM range(100000000) r(i) GROUP BY i // 10000", "out of memory"),
        ("(rowgate_key_counts(i) OVER (ORDER BY i)).row_count AS n FROM range(1000000) r(i)", "out of memory"),
        ("(rowgate_key_counts(i) FILTER (i < 5)).row_count AS n FROM range(1000000) r(i) GROUP BY hash(i)", "[(5,)]"),
    ],
)
@pytest.mark.skipif(not TAKES_DIRECT_CALLS, reason="the call is refused before it has any group")
def test_many_groups_stay_in_the_budget_or_are_refused(call: str, answer: str, tmp_path: Path) -> None:
    command = [sys.executable, "-c", MEASURE_PEAK, str(EXTENSION), f"SELECT sum(n) FROM (SELECT {call})"]
    # The child works in another folder, since DuckDB may spill into it.
    environment = {"PYTHONPATH": str(Path(duckdb.__file__).resolve().parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    *said, peak_bytes = done.stdout.splitlines()
    assert answer in "\n".join(said)
    assert int(peak_bytes) < 400_000_000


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
