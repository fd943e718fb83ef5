"""Where rules are judged: in the package's own sessions, in the caller's, and from several threads."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from kinds import violations

import rowgate

MACROS = """CREATE TEMP MACRO constraint_even(n) AS n % 2 = 0;
    CREATE MACRO constraint_few(relation, most) AS TABLE
        SELECT 'too many' FROM query_table(relation) HAVING count(*) > most"""


def catalog(db: duckdb.DuckDBPyConnection) -> list[tuple[object, ...]]:
    return db.execute("SELECT table_name FROM information_schema.tables ORDER BY ALL").fetchall()


def test_connect_loads_the_extension(tmp_path: Path) -> None:
    with rowgate.connect(tmp_path / "shop.duckdb", config={"threads": 1}) as db:
        db.execute("CREATE TABLE t AS SELECT 1 AS id FROM range(2)")
        assert db.execute("SELECT passed FROM rowgate.validate('t', ['unique(id)'])").fetchall() == [(False,)]
    with rowgate.connect(tmp_path / "shop.duckdb", read_only=True) as db:
        assert violations(db.table("t"), "unique(id)") == [2]
        assert not rowgate.validate("t", "unique(id)", connection=db)


def test_a_connection_brings_its_macros_and_tables_and_is_left_as_it_was() -> None:
    with rowgate.connect() as db:
        db.execute(f"{MACROS}; CREATE TABLE frame AS SELECT 0 AS n; BEGIN; CREATE TABLE known AS SELECT 2 AS n")
        before = catalog(db)
        rules = ["even(n)", "references(n, known, n)", "few(2)", "few(2) where n > 1"]
        for frame in (pl.DataFrame({"n": [1, 2, 4]}), pd.DataFrame({"n": [1, 2, 4]})):
            assert [check.violations for check in rowgate.validate(frame, rules, connection=db).checks] == [1, 2, 1, 0]
            assert list(rowgate.split(frame, rules[:2], connection=db)[0]["n"]) == [2]
        assert catalog(db) == before
        with pytest.raises(rowgate.RuleError, match="no constraint called `even`"):
            rowgate.validate(frame, "even(n)")
        db.execute("CREATE OR REPLACE TEMP MACRO constraint_even(n) AS true")
        assert rowgate.validate(frame, "even(n)", connection=db)


def test_a_relation_is_judged_in_its_own_session() -> None:
    with rowgate.connect() as db:
        db.execute(
            f"{MACROS}; BEGIN; CREATE TEMP TABLE t AS SELECT 'aA'[i] COLLATE NOCASE AS k, i FROM range(1, 3) r(i)"
        )
        before = catalog(db)
        assert violations(db.table("t"), "unique(k)", "even(i)", "few(1)", "references(i, t, i)") == [2, 1, 1, 0]
        assert catalog(db) == before


def test_a_relation_keeps_its_types_and_zone_where_the_extension_is_not_loaded() -> None:
    with duckdb.connect() as db:
        db.execute("""SET TimeZone = 'Asia/Tokyo'; BEGIN; CREATE TABLE t AS SELECT
            340282366920938463463374607431768211455::UHUGEINT - i::UHUGEINT AS big, 'z'::ENUM('z', 'a') AS e,
            uuid() AS u, TIMESTAMPTZ '2026-03-01 20:00:00+00' AS at, [i::HUGEINT] AS l FROM range(2) r(i)""")
        assert violations(db.table("t"), "unique(big)", "compare(e, <, a)", "compare(at, >, 2026-03-02)") == [0, 0, 0]
        good, _ = rowgate.split(db.table("t"), "unique(big)")
        assert good.types == db.table("t").types
        good.insert_into("t")
        assert db.execute("SELECT count(*), count(DISTINCT t) FROM t").fetchall() == [(4, 2)]
        with pytest.raises(rowgate.Error, match="column k has a collation"):
            rowgate.validate(db.sql("SELECT 'a' AS plain, 'a' COLLATE NOCASE AS k"), "unique(k)")
        with pytest.raises(rowgate.Error, match="rowgate.connect"):
            rowgate.validate(pl.DataFrame({"n": [1]}), "unique(n)", connection=db)
    assert violations(duckdb.sql("SELECT 1 AS n FROM range(2)"), "unique(n)") == [2]


def test_a_volatile_relation_is_split_once() -> None:
    with rowgate.connect() as db:
        good, bad = rowgate.split(db.sql("SELECT i, random() AS x FROM range(1000) r(i)"), "compare(x, <, 0.5)")
        assert sorted(good.project("i").fetchall() + bad.project("i").fetchall()) == [(i,) for i in range(1000)]
        assert violations(good, "compare(x, <, 0.5)") == [0]


def test_a_repeated_call_follows_its_frames() -> None:
    rules = ["max(n, <, 5)", "not_null(n)", "references(n, parents, n)"]

    def passed(n: object, parent: object = 1) -> list[bool]:
        tables = {"parents": pl.DataFrame({"n": [parent]})}
        return [check.passed for check in rowgate.validate(pl.DataFrame({"n": [1, n]}), rules, tables=tables).checks]

    assert passed(1) == [True, True, True]
    assert passed(9) == [False, True, False]
    assert passed(None) == [True, False, True]
    assert passed(1, parent=2) == [True, True, False]
    assert passed(1, parent=1.5) == [True, True, False]
    assert violations(pl.DataFrame({"other": [0], "n": ["a"]}), "not_null(n)") == [0]
    assert violations(pl.DataFrame({"n": [None], "other": ["a"]}, {"n": pl.Int64, "other": str}), "not_null(n)") == [1]


@pytest.mark.parametrize("rule", ["references(n, '{}', n)", "check(n, n IN (SELECT n FROM '{}'))"])
def test_a_repeated_call_follows_a_file(tmp_path: Path, rule: str) -> None:
    path, frame = tmp_path / "known.csv", pl.DataFrame({"n": [1]})
    path.write_text("n\n1\n")
    assert rowgate.validate(frame, rule.format(path))
    path.write_text("other,n\n1,1.2\n")
    assert not rowgate.validate(frame, rule.format(path))


def test_a_repeated_call_follows_the_clock() -> None:
    for _ in range(3):
        assert rowgate.validate(pl.DataFrame({"at": [datetime.now(UTC)]}), 'check(at, "at" <= now())')


def test_no_frame_is_kept_after_a_call() -> None:
    values = np.arange(100)
    alive = weakref.ref(values)
    frame = pd.DataFrame({"n": values}, copy=False)
    assert rowgate.validate(frame, "unique(n)")
    assert len(rowgate.split(frame, "unique(n)")[1]) == 0
    del frame, values
    gc.collect()
    assert alive() is None


def test_a_rule_cannot_see_the_callers_variables() -> None:
    frame = others = pl.DataFrame({"n": [1]})
    for name in ["others", "query", "self"]:
        with pytest.raises(rowgate.RuleError, match="does not exist"):
            rowgate.validate(frame, f"references(n, {name}, n)")
    assert rowgate.validate(frame, "references(n, frame, n)", tables={"Frame": others.clone()})


def test_threads_do_not_mix_their_answers() -> None:
    shared = pl.DataFrame({"id": range(20_000)})

    def work(repeats: int) -> None:
        ids = [*range(20_000), *range(repeats)]
        frame = pl.DataFrame({"id": ids}) if repeats % 2 else pd.DataFrame({"id": ids})
        rules = ["unique(id)", "references(id, shared, id)"]
        for _ in range(5):
            assert rowgate.validate(frame, rules, tables={"shared": shared}).checks[0].violations == 2 * repeats
            assert len(rowgate.split(frame, rules[0])[1]) == 2 * repeats
            assert rowgate.validate(shared, rules[0])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))


def test_the_given_connection_judges_a_relation_of_another() -> None:
    with rowgate.connect() as home, rowgate.connect() as other:
        home.execute("CREATE TABLE shops AS SELECT 7 AS id")
        other.execute("CREATE TABLE shops AS SELECT 8 AS id")
        orders, rule = home.sql("SELECT 7 AS shop"), "references(shop, shops, id)"
        assert rowgate.validate(orders, rule, connection=home)
        assert not rowgate.validate(orders, rule, connection=other)
        good, bad = rowgate.split(orders, rule, connection=other)
        assert (good.fetchall(), bad.fetchall()) == ([], [(7, [rule])])


def test_a_json_column_is_copied_from_a_connection_without_the_extension() -> None:
    with duckdb.connect() as db:
        assert violations(db.sql("SELECT '{}'::JSON AS payload FROM range(2)"), "unique(payload)") == [2]
