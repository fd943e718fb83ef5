"""Every kind of frame gets the verdicts that the extension gives a table of the same rows."""

import random
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
from kinds import KINDS, as_arrow, each_kind, violations

import rowgate

Make = Callable[[pa.Table], Any]

ORDERS = pa.table(
    {
        "id": [5, 2, 2, 3, 4, 1],
        "shop": [7, 7, 8, 9, 8, 7],
        "total": [20, -5, 30, 2000, 1, 8],
        "status": ["open", "paid", "paid", None, "lost", "open"],
    }
)
SHOPS = pa.table({"id": [7, 8]})
TOTAL, SHOP, STATUS, KEY = RULES = [
    "between(total, 0, 1000)",
    "references(shop, Shops, id)",
    "in_list(status, 'open,paid')",
    "primary_key(id)",
]


def in_sql(query: str, *parameters: object, **tables: pa.Table) -> list[tuple[Any, ...]]:
    with rowgate.connect() as db:
        for name, table in tables.items():
            db.from_arrow(table).create(name)
        return db.execute(query, parameters).fetchall()


@each_kind
def test_verdicts_are_the_extensions(make: Make) -> None:
    rules = [*RULES, "row_count(=, 6)", "not_null(status) where shop = 7", "check(total, frame.total <> 8)"]
    result = rowgate.validate(make(ORDERS), rules, tables={"shops": make(SHOPS)})
    expected = in_sql("FROM rowgate.validate('frame', ?)", rules, frame=ORDERS, shops=SHOPS)
    assert [astuple(check)[:5] for check in result.checks] == expected
    assert [check.violations for check in result.failures] == [2, 1, 1, 2, 1]
    assert not result.passed


@each_kind
def test_split_keeps_the_kind_and_the_order(make: Make) -> None:
    frame = make(ORDERS)
    good, bad = rowgate.split(frame, RULES, tables={"shops": make(SHOPS)})
    assert type(good) is type(bad) is type(frame)
    assert as_arrow(good).to_pylist() == ORDERS.take([0, 2, 5]).to_pylist()
    bad = as_arrow(bad)
    assert bad.column_names == [*ORDERS.column_names, "_failed_rules"]
    assert bad.drop_columns("_failed_rules").to_pylist() == ORDERS.take([1, 3, 4]).to_pylist()
    assert bad["_failed_rules"].to_pylist() == [[TOTAL], [TOTAL, SHOP], [STATUS]]


@each_kind
def test_enforce_raises_at_once_or_gives_the_rows_back(make: Make) -> None:
    with pytest.raises(rowgate.CheckFailed, match=r"^primary_key\(id\) failed: For the field id") as raised:
        rowgate.enforce(make(ORDERS), ["not_null(id)", KEY])
    assert [check.passed for check in raised.value.result.checks] == [True, False]
    frame = make(ORDERS)
    passed = rowgate.enforce(frame, "not_null(id)")
    assert type(passed) is type(frame)
    assert as_arrow(passed).to_pylist() == ORDERS.to_pylist()


@each_kind
def test_a_profile_is_the_extensions(make: Make) -> None:
    assert list(map(astuple, rowgate.profile(make(ORDERS)))) == in_sql("FROM rowgate.profile('t')", t=ORDERS)
    assert [column.is_estimate for column in rowgate.profile(make(ORDERS), exact=False)] == [True] * 4


@each_kind
def test_an_empty_frame_has_verdicts_and_splits_in_two(make: Make) -> None:
    empty = ORDERS.slice(0, 0)
    result = rowgate.validate(make(empty), [*RULES, "row_count(>, 0)"], tables={"shops": SHOPS})
    assert [check.passed for check in result.checks] == [True, True, True, True, False]
    good, bad = map(as_arrow, rowgate.split(make(empty), [TOTAL, KEY]))
    assert (len(good), good.column_names) == (0, ORDERS.column_names)
    assert (len(bad), bad.column_names) == (0, [*ORDERS.column_names, "_failed_rules"])


@each_kind
def test_identical_rows_count_as_one_under_keep(make: Make) -> None:
    versions = pa.table({"id": [1, 1, 2, 2, 3, 3], "at": [1, 1, 1, 1, 1, 2], "note": list("aabcde")})
    good, _ = rowgate.split(make(versions), "unique(id) keep last by at")
    assert as_arrow(good)["note"].to_pylist() == ["a", "e"]


@each_kind
def test_the_children_of_a_bad_row_are_bad(make: Make) -> None:
    staff = pa.table({"id": [1, 2, 3, 4], "boss": [1, 1, 2, 3]})
    good, _ = rowgate.split(make(staff), ["check(id, id <> 2)", "references(boss, frame, id)"])
    assert as_arrow(good)["id"].to_pylist() == [1]
    frame = make(staff)
    good, _ = rowgate.split(frame, ["check(id, id <> 2)", "references(boss, staff, id)"], tables={"staff": frame})
    assert as_arrow(good)["id"].to_pylist() == [1]


ROW_RULES = ["compare(n, >, 2)", "not_null(word)", "references(n, parents, id)", "length_between(word, 1, 19)"]
KEY_RULES = [
    "unique(id)",
    "primary_key(word, id)",
    "unique(word) where n < 5",
    "unique(id) per n",
    "composite_unique(id, word) where n > 50",
    "unique(id) keep first by n",
]


@pytest.mark.parametrize("kind", ["pandas", "Polars", "Arrow table", "relation"])
@pytest.mark.parametrize(("seed", "size"), [(1, 40), (2, 900), (3, 9000), (4, 40_000), (5, 40_000)])
def test_a_split_is_the_extensions_flag(kind: str, seed: int, size: int) -> None:
    dice = random.Random(seed)
    words = [None, *(f"{'long-' * (n % 4)}{n}" for n in range(size * 3))]
    table = pa.table(
        {
            "id": [dice.randrange(size * 4) for _ in range(size)],
            "n": [dice.randrange(100) for _ in range(size)],
            "word": [dice.choice(words) if dice.random() < 0.98 else None for _ in range(size)],
        }
    )
    parents = pa.table({"id": list(range(98))})
    rules = dice.sample(ROW_RULES, 2) + dice.sample(KEY_RULES, 2)
    dice.shuffle(rules)
    good, bad = map(as_arrow, rowgate.split(KINDS[kind](table), rules, tables={"parents": parents}))
    flagged = in_sql("FROM rowgate.flag('t', ?) WHERE len(_failed_rules) > 0", rules, t=table, parents=parents)
    assert sorted((tuple(row.values()) for row in bad.to_pylist()), key=repr) == sorted(flagged, key=repr)
    assert len(good) == size - len(flagged) < size
    assert rowgate.validate(good, rules, tables={"parents": parents}).passed


def test_a_file_is_read_as_the_extension_reads_it(tmp_path: Path) -> None:
    path = tmp_path / "it's.csv"
    path.write_text("version,n\n1.10,3\n1.1,-1\n2,1\n2,2\n1.3,0\n")
    assert violations(path, "unique(version)") == violations(str(tmp_path / "*.csv"), "unique(version)") == [2]
    assert rowgate.enforce(path, "not_null(n)") is path
    assert [column.distinct_count for column in rowgate.profile(path)] == [4, 5]
    good, bad = rowgate.split(path, ["compare(n, >=, 0)", "unique(version)"])
    assert good.project("n").fetchall() == [(3,), (0,)]
    assert bad.project("n, _failed_rules[1]").fetchall()[:2] == [(-1, "compare(n, >=, 0)"), (1, "unique(version)")]
    frame = pl.DataFrame({"n": [3, 4]})
    assert rowgate.validate(frame, "references(n, file, n)", tables={"file": path}).checks[0].violations == 1


def test_a_large_file_keeps_its_order(tmp_path: Path) -> None:
    ids = [n * 7919 % 300_000 for n in range(300_001)]
    pyarrow.parquet.write_table(pa.table({"id": ids}), tmp_path / "ids.parquet", row_group_size=20_000)
    good, bad = rowgate.split(tmp_path / "ids.parquet", "unique(id)")
    assert as_arrow(good)["id"].to_pylist() == ids[1:-1]
    assert len(bad) == 2
    assert violations(pyarrow.dataset.dataset(tmp_path), "unique(id)") == [2]


def test_a_lazy_frame_runs_once() -> None:
    runs: list[int] = []

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        runs.append(1)
        return frame * len(runs)

    passed = rowgate.enforce(pl.LazyFrame({"n": [1]}).map_batches(numbered), ["max(n, <=, 1)", "unique(n)"])
    assert passed.collect()["n"].to_list() == [1]


def test_the_pandas_index_is_kept_and_the_frame_is_not_changed() -> None:
    index = pd.MultiIndex.from_tuples([("b", 1), ("a", 1), ("a", 1), ("c", 0)], names=["shop", "day"])
    frame = pd.DataFrame({"n": [1, -1, 2, -2]}, index=index)
    before = frame.copy(deep=True)
    good, bad = rowgate.split(frame, "compare(n, >, 0)")
    pd.testing.assert_frame_equal(good, frame.iloc[[0, 2]])
    pd.testing.assert_frame_equal(bad.drop(columns="_failed_rules"), frame.iloc[[1, 3]])
    assert bad["_failed_rules"].tolist() == [["compare(n, >, 0)"]] * 2
    pd.testing.assert_frame_equal(frame, before)


def test_other_objects_are_refused() -> None:
    with pytest.raises(TypeError, match="not list"):
        rowgate.validate([1, 2], "not_null(a)")
    with pytest.raises(TypeError, match="not Series"):
        rowgate.validate(pl.Series("a", [1]), "not_null(a)")
    with pytest.raises(rowgate.Error, match="no columns"):
        rowgate.validate(pd.DataFrame(), "row_count(=, 0)")
    with pytest.raises(rowgate.Error, match="missing.csv") as raised:
        rowgate.validate("missing.csv", "not_null(a)")
    assert not isinstance(raised.value, rowgate.RuleError | rowgate.CheckFailed | duckdb.Error)


@pytest.mark.parametrize(
    "listed", ["a.b", "a|b", "", " ", "é", "(?i)a", "a\\", "[a-z]+", "it's", "a\nb", "#&-~", "a" * 300]
)
def test_a_listed_text_matches_only_itself(listed: str) -> None:
    table = pa.table({"word": [listed, f"{listed}\n", f"x{listed}", "axb", "a", "A", "e\u0301", "z", None]})
    quoted = listed.replace("'", "''")
    rules = [f"in_list(word, ['{quoted}', 'z'])", f"not_in(word, ['{quoted}', 'z'])"]
    expected = in_sql("SELECT violations FROM rowgate.validate('t', ?)", rules, t=table)
    assert violations(table, *rules) == [count for (count,) in expected] == [6, 2]


@each_kind
def test_operands_and_column_contracts(make: Make) -> None:
    table = pa.table({"buyer": [{"email": "A@x.se"}, {"email": "a@x.se"}, {"email": "b"}], "qty": [[1], [2], [3, 0]]})
    rules = ["unique(lower(buyer.email))", "compare(qty[], >, 0)", "email(buyer.email)"]
    assert violations(make(table), *rules, "columns(buyer, qty BIGINT[])") == [2, 1, 1, 0]
    _, bad = rowgate.split(make(table), rules)
    assert as_arrow(bad)["_failed_rules"].to_pylist() == [rules[:1], rules[:1], rules[1:]]
    assert [check.row_count for check in rowgate.validate(make(table), ["has_columns(id)", "unique(id)"]).failures][
        1
    ] is None


def test_a_split_takes_any_number_of_rules() -> None:
    rules = [f"not_in(n, {n})" for n in range(70)]
    for count in (62, 63, 70):
        _, bad = rowgate.split(pl.DataFrame({"n": [61, 99, 0, 99]}), [*rules[:count], "unique(n)"])
        assert bad["_failed_rules"].to_list() == [[rules[61]], ["unique(n)"], [rules[0]], ["unique(n)"]]


def test_a_reader_that_was_read_does_not_pass_as_empty() -> None:
    reader = ORDERS.to_reader()
    assert not rowgate.validate(reader, KEY)
    with pytest.raises(rowgate.Error, match="has read this reader to its end"):
        rowgate.validate(reader, KEY)


def test_the_good_rows_of_a_file_have_distinct_keys_in_their_type(tmp_path: Path) -> None:
    path = tmp_path / "prices.csv"
    path.write_text("price\n1.0\n1\n2.5\n")
    good, _ = rowgate.split(path, "unique(price)")
    assert good.fetchall() == [(2.5,)]
