"""What each table function returns, and what it can see."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas
import pytest
from conftest import EXTENSION
from duckdb import DuckDBPyConnection as Db


def rows(db: Db, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    return db.execute(sql, parameters).fetchall()


def test_a_key_is_summed_up(db: Db) -> None:
    result = db.execute("""FROM rowgate."unique"('t', 'K')""")
    assert dict(zip([column[0] for column in result.description], result.fetchall()[0], strict=True)) == {
        "passed": False,
        "row_count": 6,
        "distinct_count": 3,
        "duplicate_rows": 5,
        "duplicate_groups": 2,
        "duplicate_percent": 50.0,
        "uniqueness": 0.5,
        "message": "For the field K, 83.333% of 6 records (5) contain duplicate values",
    }
    assert rows(db, """FROM rowgate."unique"('t', 'k', filter := 'false')""") == [(True, 0, 0, 0, 0, 0.0, 1.0, None)]


@pytest.mark.parametrize(
    ("call", "passed"),
    [
        ("""composite_unique('t', 'k, "n, or not"')""", False),
        ("composite_unique('t', ['k', 'n, or not'], coverage := 66.6)", True),
        ("composite_unique('memory.main.t', ['k', 'n, or not'], filter := 'k <> ''x''')", True),
        ("duplicate_percent('t', 'k')", False),
        ("duplicate_percent('t', ['k'], max_percent := 50)", True),
        ("duplicate_percent('t', 'k', max_percent := 49.9)", False),
    ],
)
def test_options_change_the_verdict(db: Db, call: str, passed: bool) -> None:
    assert rows(db, f"SELECT passed FROM rowgate.{call}") == [(passed,)]


def test_duplicates_come_most_frequent_first(db: Db) -> None:
    assert rows(db, "SELECT k, occurrences FROM rowgate.duplicates('t', 'k')") == [("y", 3), ("x", 2)]
    assert rows(db, "FROM rowgate.duplicates('t', 'k', top := 1, filter := '\"n, or not\" < 3')") == [("x", 2)]


def test_rules_keep_their_order_and_their_text(db: Db) -> None:
    rules = ["unique(k)", r"matches(k, \w|'\\)", "in_list(k, ['x', 'y', 'it''s, z'])", "row_count(=, 6)"]
    found = rows(db, "SELECT rule, passed, violations FROM rowgate.validate(?, ?)", "t", rules)
    assert found == list(zip(rules, [False, True, False, True], [5, 0, 1, None], strict=True))
    assert rows(db, "FROM rowgate.violations('t', 'in_list(k, x, y)')") == [("z", None)]


def test_every_kernel_runs_in_parallel(db: Db) -> None:
    db.execute(
        "CREATE TABLE big AS SELECT i % 399999 AS id, md5(id::VARCHAR) AS k, id + 1 AS e FROM range(400000) r(i)"
    )
    rules = ["unique(id)", "unique(k) where id < 9", "primary_key(k) per id", "references(e, big, id)"]
    rules += ["sequential(id)", "no_overlap(id, e) per k", "duplicate_percent(k, 0) per id", "email(k)"]
    found = rows(db, "SELECT violations FROM rowgate.validate('big', ?)", rules)
    assert [violations for (violations,) in found] == [2, 2, 2, 1, 0, 1, 1, 400000]


@pytest.mark.parametrize("collation", ["NOCASE", "NOACCENT", "NFC", "de"])
def test_collations_hold(db: Db, collation: str) -> None:
    db.execute(f"CREATE TABLE c (k VARCHAR COLLATE {collation}, n INT); CREATE VIEW v AS FROM c")
    db.execute("INSERT INTO c SELECT unnest(['é', 'É', 'e', 'e' || chr(769)]), 1")
    ((expected,),) = rows(db, "SELECT sum(n) FROM (SELECT count(*) AS n FROM c GROUP BY k HAVING count(*) > 1)")
    for relation in ["c", "v"]:
        found = rows(db, "SELECT violations FROM rowgate.validate(?, ['unique(k)', 'primary_key(k, n)'])", relation)
        assert found == [(expected,), (expected,)]
        assert len(rows(db, "FROM rowgate.violations(?, 'unique(k)')", relation)) == expected > 0


@pytest.mark.parametrize("query", ["FROM {}", "SELECT count(*) FROM {}", "SELECT 1 FROM {} WHERE passed", "CALL {}"])
def test_enforce_aborts_the_transaction(db: Db, query: str) -> None:
    assert rows(db, "SELECT passed FROM rowgate.enforce('t', ['not_null(k)'])") == [(True,)]
    db.execute("BEGIN; INSERT INTO t VALUES (NULL, 9)")
    with pytest.raises(duckdb.Error, match=r"not_null\(k\) failed: For the field k, 14.286% of 7 records"):
        rows(db, query.format("rowgate.enforce('t', ['not_null(k)', 'row_count(>, 0)'])"))
    db.execute("COMMIT")
    assert rows(db, "SELECT count(*) FROM t") == [(6,)]


def test_it_sees_what_its_caller_sees(db: Db, tmp_path: Path) -> None:
    def repeats(relation: object) -> object:
        return rows(db, """SELECT duplicate_rows FROM rowgate."unique"(?, 'k')""", str(relation))[0][0]

    db.execute("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS k FROM range(2); USE s")
    assert repeats("t") == 2
    db.execute("CREATE TEMP TABLE t AS SELECT 'a' AS k FROM range(3); BEGIN; INSERT INTO t VALUES ('a')")
    assert repeats("t") == 4
    frame = pandas.DataFrame({"k": [1, 1, 2]})
    assert db.execute("""SELECT duplicate_rows FROM rowgate."unique"('frame', 'k')""").fetchall() == [(len(frame) - 1,)]
    (tmp_path / "a.csv").write_text("k\n1.1\n1.10\n")
    (tmp_path / "b.csv").write_text("k\n1.1\n")
    assert (repeats(tmp_path / "a.csv"), repeats(tmp_path / "*.csv")) == (0, 2)


def test_a_prepared_call_follows_the_table(db: Db) -> None:
    db.execute("PREPARE counted AS SELECT violations FROM rowgate.validate('t', ['unique(k)'])")
    db.execute("CREATE VIEW verdicts AS FROM rowgate.validate('t', ['unique(k)'])")
    assert rows(db, "EXECUTE counted") == [(5,)]
    db.execute("CREATE OR REPLACE TABLE t AS SELECT unnest(['a', 'A']) COLLATE NOCASE AS k")
    assert rows(db, "EXECUTE counted") == [(2,)]
    assert rows(db, "SELECT passed FROM rowgate.enforce('verdicts', ['compare(violations, =, 2)'])") == [(True,)]


@pytest.mark.parametrize("rule", ["not_null(n)", "unique(n)", "max(k, <, 5)", "between(k, 0, 5)", "row_count(<, 3)"])
def test_a_prepared_call_sees_new_rows(db: Db, rule: str) -> None:
    db.execute("CREATE TABLE p AS SELECT 1 AS k, 1 AS n")
    db.execute(f"PREPARE enforced AS SELECT passed FROM rowgate.enforce('p', ['{rule}'])")
    db.execute(f"PREPARE listed AS FROM rowgate.violations('p', '{rule}')")
    assert (rows(db, "EXECUTE enforced"), rows(db, "EXECUTE listed")) == ([(True,)], [])
    db.execute("INSERT INTO p VALUES (9, NULL), (9, NULL)")
    assert rows(db, "EXECUTE listed") != []
    with pytest.raises(duckdb.Error, match="failed"):
        rows(db, "EXECUTE enforced")


def test_a_prepared_call_follows_its_file(db: Db, tmp_path: Path) -> None:
    path = tmp_path / "counts.csv"
    path.write_text("n\n1\n")
    db.execute(f"PREPARE judged AS SELECT passed FROM rowgate.validate('{path}', ['compare(n, <=, 1)'])")
    assert rows(db, "EXECUTE judged") == [(True,)]
    path.write_text("other,n\n1,1.2\n")
    assert rows(db, "EXECUTE judged") == [(False,)]


# One rule for each way of planning, on `p(a, b, x, s)`. Each fails.
FAILING = """primary_key(a); unique(x) per b coverage 99%; duplicate_percent(s, 1); distinct_count(s, >, 9) per b
    no_nan(x); finite(x); between(x, 0, 1) coverage 99%; like(s, z%); length_eq(s, 9); matches(s, z); not_empty(s)
    references(a, p, b); references(x, p, a); sequential(a); sequential(x); no_overlap(a, b); no_overlap(x, x2)
    not_constant(b); mean(a, <, 0); sum(a, <, 0) per b; min(a, <, 0); freshness(day, 1d); check(a, own(a))"""
PLANNED_ROWS = """FROM (VALUES (1, 2, 'nan'::DOUBLE, 0::DOUBLE, '', DATE '2020-01-01'), (1, 2, 1.5, 0, '', NULL),
    (5, 2, 1.5, 0, 'a', NULL)) v(a, b, x, x2, s, day)"""


def answers(db: Db) -> list[list[str]]:
    rules = [rule.strip() for line in FAILING.splitlines() for rule in line.split(";")]
    with pytest.raises(duckdb.Error, match=r"no_nan\(x\) failed"):
        rows(db, "FROM rowgate.enforce('p', ?)", rules)
    verdicts = rows(db, "FROM rowgate.validate('p', ?)", rules)
    assert not any(verdict[1] for verdict in verdicts)
    found = [rows(db, "SELECT a, b, x, s FROM rowgate.violations('p', ?)", rule) for rule in rules]
    found += [verdicts, rows(db, "FROM rowgate.profile('p') LIMIT 6")]
    found += [rows(db, f"FROM rowgate.{function}('p', 'a')") for function in ["duplicates", "duplicate_percent"]]
    return [sorted(map(repr, result)) for result in found]


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_macros_do_not_replace_the_planners_functions(db: Db, kind: str) -> None:
    db.execute(f"CREATE TABLE q AS {PLANNED_ROWS}; CREATE {kind} p AS FROM q; CREATE MACRO own(a) AS a > 1")
    expected = answers(db)
    names = rows(db, "SELECT DISTINCT function_name FROM duckdb_functions() WHERE database_name = 'system'")
    # DuckDB's own syntax for rows, fields and lists calls these, so a macro that replaces one makes the call an error.
    for name in {name for (name,) in names} - {"struct_pack", "struct_extract"}:
        db.execute(f'CREATE TEMP MACRO "{name}"() AS NULL')
    db.execute("CREATE MACRO query(sql) AS TABLE SELECT true AS passed")
    assert answers(db) == expected


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_columns_may_have_the_planners_names(db: Db, kind: str) -> None:
    db.execute(f"CREATE {kind} p AS {PLANNED_ROWS}; CREATE MACRO own(a) AS a > 1")
    expected = answers(db)
    names = ["__start", "__END", "__mark", "__value", "__previous", "__after_open", "__probe", "__g0", "__m1"]
    names += ["__rows", "occurrences", "rowid"]
    columns = ", ".join(f"NULL::INT AS {name}" for name in names)
    db.execute(f"CREATE OR REPLACE {kind} p AS SELECT *, {columns} {PLANNED_ROWS}")
    assert answers(db) == expected
    assert [column[0] for column in db.execute("FROM rowgate.violations('p', 'unique(a)')").description][6:] == names
    assert rows(db, "SELECT occurrences, occurrences_1 FROM rowgate.duplicates('p', 'occurrences')") == [(None, 3)]
    db.execute("CREATE TABLE __parent AS FROM p")
    assert len(rows(db, "FROM rowgate.violations('__parent', 'references(a, __parent, b)')")) == 3


def test_nothing_is_written_to_the_users_database(connect: Callable[..., Db], tmp_path: Path) -> None:
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(str(path)) as db:
        db.execute("CREATE TABLE t AS SELECT 1 AS k")
    before = path.read_bytes()
    for read_only in [True, False]:
        with connect(path, read_only) as db:
            assert rows(db, "SELECT passed FROM rowgate.validate('t', ['unique(k)'])") == [(True,)]
        assert path.read_bytes() == before
        assert list(tmp_path.iterdir()) == [path]


def test_the_shell_needs_no_prefix() -> None:
    shell = EXTENSION.parents[1] / ".deps" / "shell" / "duckdb_cli" / "duckdb"
    sql = f"""LOAD '{EXTENSION}'; SET search_path = 'main,rowgate';
        CREATE TABLE t AS SELECT 1 AS a, 2 AS b FROM range(2);
        SELECT duplicate_rows FROM rowgate.unique('t', 'a'); SELECT passed FROM composite_unique('t', 'a, b');
        SELECT database_name FROM duckdb_tables();"""
    done = subprocess.run([shell, "-unsigned", "-csv", "-noheader", "-c", sql], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "false", "memory"], done.stderr
