"""Columns of every sort: their types, their missing values and their labels."""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from kinds import KINDS, as_arrow, violations

import rowgate
import rowgate._frames.pandas

NAN = math.nan
NOON = datetime(2026, 3, 1, 12)
LATER = NOON + timedelta(hours=1)


@pytest.fixture(params=["with pyarrow", "without pyarrow"])
def either_conversion(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setattr(rowgate._frames.pandas, "_HAS_PYARROW", request.param == "with pyarrow")
    yield


def series(first: object, second: object, dtype: object) -> pd.Series:
    """A value, another value twice, and a missing one."""
    return pd.Series([first, second, second, None], dtype=dtype)


PANDAS_COLUMNS = {
    "category": (series("a", "b", "category"), "in_list(c, b, unused)"),
    "ordered category": (series("a", "b", pd.CategoricalDtype(["b", "a", "z"], True)), "compare(c, >, a)"),
    "category of numbers": (series(9, 10, "category"), "compare(c, >, 9)"),
    "bins": (pd.Series(pd.cut([1, 8, 9, 99], [0, 5, 10])), "like(c, '(5%')"),
    "Int64": (series(2**62, 2**62 + 1, "Int64"), f"compare(c, >, {2**62})"),
    "UInt8": (series(1, 255, "UInt8"), "compare(c, >, 1)"),
    "Float64": (series(0.5, 1.5, "Float64"), "between(c, 1, 2)"),
    "boolean": (series(False, True, "boolean"), "in_list(c, true)"),
    "str": (series("é", "ab", "str"), "length_eq(c, 2)"),
    "string[python]": (series("é", "ab", "string[python]"), "length_eq(c, 2)"),
    "object text": (pd.Series(["é", "ab", "ab", NAN], dtype=object), "length_eq(c, 2)"),
    "object integers": (series(9, 10, object), "compare(c, >, 9)"),
    "object decimals": (series(Decimal("1.1"), Decimal("1.125"), object), "compare(c, >, 1.12)"),
    "object dates": (series(date(2026, 1, 1), date(2026, 1, 2), object), "compare(c, >, 2026-01-01)"),
    "mixed objects": (series("n/a", 5, object), "valid_type(c, INTEGER)"),
    "Arrow integers": (series(1, 2, "int32[pyarrow]"), "compare(c, >, 1)"),
    "Arrow floats": (series(0.5, 1.5, "double[pyarrow]"), "between(c, 1, 2)"),
    "Arrow decimals": (series(Decimal(1), Decimal(2), pd.ArrowDtype(pa.decimal128(9, 2))), "compare(c, >, 1)"),
    "Arrow lists": (series([1], [1, 2], pd.ArrowDtype(pa.list_(pa.int8()))), "length_eq(c, 2)"),
    "timestamps": (series(NOON, LATER, "datetime64[ns]"), "compare(c, >, '2026-03-01 12:30:00')"),
    "zoned": (series(NOON, LATER, "datetime64[us, Asia/Tokyo]"), "compare(c, >, '2026-03-01 03:30:00+00')"),
    "zoned ns": (series(NOON, LATER, "datetime64[ns, Asia/Tokyo]"), "compare(c, >, '2026-03-01 03:30:00+00')"),
    "durations": (series(timedelta(1), timedelta(2), "timedelta64[us]"), "check(c, c > INTERVAL 1 DAY)"),
    "periods": (series("2026-01", "2026-02", "period[M]"), "compare(c, >, 2026-01-15)"),
    "sparse": (series("a", "b", pd.SparseDtype(object)), "in_list(c, b)"),
    "lists": (series([1], [1, 2], object), "length_eq(c, 2)"),
    "structs": (series({"a": 1}, {"a": 2}, object), "check(c, c.a > 1)"),
}


@pytest.mark.usefixtures("either_conversion")
@pytest.mark.parametrize(("column", "rule"), PANDAS_COLUMNS.values(), ids=PANDAS_COLUMNS.keys())
def test_a_pandas_column(column: pd.Series, rule: str) -> None:
    frame = pd.DataFrame({"c": column})
    assert violations(frame, rule, "unique(c)", "not_null(c)") == [1, 2, 1]
    good, bad = rowgate.split(frame, rule)
    pd.testing.assert_frame_equal(good, frame.iloc[1:])
    pd.testing.assert_frame_equal(bad[["c"]], frame.iloc[:1])


POLARS_COLUMNS: dict[str, tuple[Any, Any, Any, str]] = {
    "Categorical": ("a", "b", pl.Categorical, "in_list(c, b, unused)"),
    "Enum": ("a", "b", pl.Enum(["z", "b", "a"]), "compare(c, >, a)"),
    "long text": ("x" * 30, "y" * 30, pl.String, "matches(c, y+)"),
    "Binary": (b"a", b"\xff", pl.Binary, "check(c, c <> 'a')"),
    "Int128": (10**30, 10**30 + 1, pl.Int128, f"compare(c, >, {10**30})"),
    "UInt64": (1, 2**64 - 1, pl.UInt64, "compare(c, >, 1)"),
    "Float16": (0.5, 1.5, pl.Float16, "between(c, 1, 2)"),
    "Decimal": (Decimal("1.10"), Decimal("1.11"), pl.Decimal(9, 2), "compare(c, >, 1.1)"),
    "Date": (date(2026, 1, 1), date(2026, 1, 2), pl.Date, "compare(c, >, 2026-01-01)"),
    "Time": (NOON.time(), LATER.time(), pl.Time, "compare(c, >, '12:30:00')"),
    "Duration": (timedelta(1), timedelta(2), pl.Duration, "check(c, c > INTERVAL 1 DAY)"),
    "zoned": (
        NOON.replace(tzinfo=UTC),
        LATER.replace(tzinfo=UTC),
        pl.Datetime("ns", "Asia/Tokyo"),
        "compare(c, >, '2026-03-01 21:30:00+09')",
    ),
    "List": (["a"], ["a", "b" * 20], pl.List(pl.String), "length_eq(c, 2)"),
    "List of categories": (["a"], ["b"], pl.List(pl.Categorical), "check(c, c[1] = 'b')"),
    "List of nothing": ([], [None], pl.List(pl.Null), "length_eq(c, 1)"),
    "Array": ([1, 1], [1, 2], pl.Array(pl.Int8, 2), "check(c, c[2] = 2)"),
    "Struct": ({"a": [1]}, {"a": [2]}, pl.Struct({"a": pl.List(pl.Int64)}), "check(c, c.a[1] > 1)"),
}


@pytest.mark.parametrize(("first", "second", "dtype", "rule"), POLARS_COLUMNS.values(), ids=POLARS_COLUMNS.keys())
def test_a_polars_column_in_many_batches(first: object, second: object, dtype: pl.DataType, rule: str) -> None:
    # The batches start at odd places among the values, and inside a byte of the NULL mask.
    frame = pl.DataFrame({"c": pl.Series([second, first, second, second, None] * 7001, dtype=dtype)}).slice(1)
    assert violations(frame, rule, "not_null(c)", "duplicate_percent(c, 0)") == [7001, 7001, len(frame) - 3]
    good, bad = rowgate.split(frame, rule)
    is_bad = pl.int_range(pl.len()) % 5 == 0
    polars.testing.assert_frame_equal(good, frame.filter(~is_bad))
    polars.testing.assert_frame_equal(bad.drop("_failed_rules"), frame.filter(is_bad))


@pytest.mark.parametrize(
    ("column", "rule", "expected"),
    [
        (pd.Series([pd.Timestamp(1), pd.Timestamp(2)], dtype=object), "unique(c)", 0),
        (pd.Series([2**70, 2**70 + 1]), "unique(c)", 0),
        (pd.Series(pd.Categorical([None])), "in_list(c, a)", 0),
        (pd.Series(np.array([1, NAN], ">f8")), "no_nan(c)", 1),
        (pd.Series(np.array([1, NAN], np.float16)), "no_nan(c)", 1),
        (pd.Series(pd.arrays.SparseArray([1, NAN])), "no_nan(c)", 1),
    ],
)
def test_an_odd_pandas_column(column: pd.Series, rule: str, expected: int) -> None:
    assert violations(pd.DataFrame({"c": column}), rule) == [expected]


def test_polars_objects_are_read_as_text() -> None:
    frame = pl.DataFrame({"c": pl.Series([Decimal(1), Decimal(1), None], dtype=pl.Object), "n": [1, 2, 3]})
    assert violations(frame, "unique(c)", "not_null(c)") == [2, 1]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["a", "b", "b", None], pa.string_view()),
        pa.array(["a", "b", "b", None]).dictionary_encode(),
        pa.chunked_array([pa.array(["a", "b"]).dictionary_encode(), pa.array(["b", None]).dictionary_encode()]),
        pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", "b", "b", None]),
        pa.array([[("k", 1)], [("k", 2)], [("k", 2)], None], pa.map_(pa.string(), pa.int8())),
        pa.array([1, 2, 2, None], pa.float32()).cast(pa.float16()),
    ],
    ids=lambda column: str(column.type),
)
def test_an_arrow_column(column: pa.Array) -> None:
    table = pa.table({"c": column}, metadata={"owner": "sales"})
    assert violations(table, "unique(c)", "not_null(c)") == [2, 1]
    good, _ = rowgate.split(table, ["not_null(c)", "unique(c)"])
    assert good.schema.equals(table.schema, check_metadata=True)
    assert good.to_pylist() == table.to_pylist()[:1]


@pytest.mark.parametrize("kind", ["pandas", "Polars", "Arrow table"])
def test_one_instant_in_two_zones_is_one_key(kind: str) -> None:
    def zoned(zone: str) -> object:
        return KINDS[kind](pa.table({"at": pa.array([NOON.replace(tzinfo=UTC)], pa.timestamp("us", zone))}))

    assert rowgate.validate(zoned("Asia/Tokyo"), "references(at, other, at)", tables={"other": zoned("UTC")}).passed


@pytest.mark.usefixtures("either_conversion")
@pytest.mark.parametrize("kind", ["pandas", "Polars", "Arrow table"])
@pytest.mark.parametrize("size", [0, 2])
def test_a_column_of_no_type_takes_any_rule(kind: str, size: int) -> None:
    frame = KINDS[kind](pa.table({"c": pa.nulls(size)}))
    assert violations(frame, "in_list(c, a, b)", "between(c, 1, 5)", "email(c)", "not_null(c)") == [0, 0, 0, size]


NAN_RULES = ["no_nan(x)", "finite(x)", "between(x, 0, 1)", "compare(x, >, 0)", "max(x, <, 5)", "check(x, x < 9)"]


@pytest.mark.usefixtures("either_conversion")
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_nan_fails_in_pandas_as_it_does_in_polars(dtype: str) -> None:
    values = np.array([0.5, NAN, 2.0], dtype)
    in_pandas, in_polars = pd.DataFrame({"x": values}), pl.DataFrame({"x": values})
    result = rowgate.validate(in_pandas, NAN_RULES)
    assert result == rowgate.validate(in_polars, NAN_RULES) == rowgate.validate(pa.table({"x": values}), NAN_RULES)
    assert not any(result.checks)
    assert "convert_dtypes" in repr(result)
    bad, expected = (as_arrow(rowgate.split(frame, NAN_RULES[:4])[1]) for frame in (in_pandas, in_polars))
    assert bad["_failed_rules"].to_pylist() == expected["_failed_rules"].to_pylist()


@pytest.mark.usefixtures("either_conversion")
def test_a_missing_float_fails_in_pandas_as_it_does_in_polars() -> None:
    rules = ["not_null(x)", "primary_key(x)", "null_percent(x, 10)", "check(x, x IS NOT NULL)"]
    frame = pd.DataFrame({"x": [0.5, None]})
    result = rowgate.validate(frame, rules)
    assert result == rowgate.validate(pl.DataFrame({"x": [0.5, None]}), rules)
    assert not any(result.checks)
    assert rowgate.profile(frame)[0].null_count == 1
    assert rowgate.split(frame, ["no_nan(x)", "not_null(x)"])[1]["_failed_rules"][1] == ["no_nan(x)", "not_null(x)"]
    assert violations(frame.convert_dtypes(), "no_nan(x)", "between(x, 0, 1)", "not_null(x)") == [0, 0, 1]


@pytest.mark.usefixtures("either_conversion")
@pytest.mark.parametrize(("end", "kept"), [("last", [1, 3, 4]), ("first", [2, 3, 4])])
def test_a_nan_never_beats_a_value_under_keep(end: str, kept: list[int]) -> None:
    frame = pd.DataFrame({"id": [1, 1, 1, 2, 3, 3], "seen": [NAN, 7.0, 5.0, NAN, 2.0, NAN], "other": NAN})
    rule = f"unique(id) keep {end} by seen"
    for _ in ("planned", "prepared"):
        good, bad = rowgate.split(frame, rule)
        assert good.index.tolist() == kept
        assert bad["_failed_rules"].tolist() == [[rule]] * 3
    # The row that is kept must still meet the other rules in both readings.
    assert rowgate.split(frame, [rule, "no_nan(seen)"])[0].index.tolist() == [kept[0], 4]
    with pytest.raises(rowgate.RuleError, match="nope"):
        rowgate.split(frame, [rule, "check(id, nope(id))"])


def test_nan_is_found_among_objects_and_inside_them() -> None:
    frame = pd.DataFrame({"x": pd.Series([1.0, NAN, None], dtype=object), "xs": [[1.0], [NAN], NAN]})
    assert violations(frame, "no_nan(x)", "not_null(x)", "check(xs, NOT isnan(xs[1]))", "not_null(xs)") == [1, 2, 1, 1]


@pytest.mark.usefixtures("either_conversion")
def test_no_value_is_rounded_to_the_type_of_the_first_ones() -> None:
    frame = pd.DataFrame({"c": pd.Series([1] * 30_001 + [1.25] + [1] * 30_000, dtype=object)})
    assert violations(frame, "compare(c, <=, 1)") == [1]
    days = pd.DataFrame({"c": [NOON.date(), NOON]})
    assert violations(days, "compare(c, <=, '2026-03-01 00:00:00')") == [1]


@pytest.mark.usefixtures("either_conversion")
def test_labels_that_are_not_text_become_text() -> None:
    frame = pd.DataFrame([[1, 1, 1, 1], [1, 2, 2, 2]], columns=[0, 1.5, None, 'a "b"'])
    assert violations(frame, 'unique("0")', 'unique("1.5")', 'unique("a ""b""")') == [2, 0, 0]
    assert rowgate.split(frame, 'unique("0")')[1].columns.tolist()[:2] == [0, 1.5]
    levels = pd.DataFrame([[1, 1], [1, 2]], columns=pd.MultiIndex.from_tuples([("total", "min"), ("id", "")]))
    assert violations(levels, "unique(total_min)", "unique(id)") == [2, 0]
    assert rowgate.split(levels, "unique(id)")[0].equals(levels)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([[1, None, 1]], columns=["a", "a", "a_1"], dtype="Int64"),
        pa.table([[1], [None], [1]], names=["a", "a", "a_1"]),
        pl.DataFrame({"a": [1], "A": [None], "a_1": [1]}),
        (DB := rowgate.connect()).sql("SELECT 1 AS a, NULL AS a, 1 AS a_1"),
    ],
    ids=lambda frame: type(frame).__module__,
)
def test_a_repeated_label_names_no_column(frame: Any) -> None:  # noqa: ANN401
    with pytest.raises(rowgate.RuleError, match="no column `a`"):
        rowgate.validate(frame, "not_null(a)")
    assert violations(frame, "not_null(a_1)", "not_null(a_2)", "not_null(a_3)") == [0, 0, 1]
    labels = list(getattr(frame, "column_names", frame.columns))
    _, bad = rowgate.split(frame, "not_null(a_3)")
    assert (len(bad), list(getattr(bad, "column_names", bad.columns))) == (1, [*labels, "_failed_rules"])


@pytest.mark.parametrize("values", [[Decimal(1), Decimal("NaN")], [1.5, "2", NAN]])
def test_a_nan_that_no_sql_type_holds_does_not_pass(values: list[object]) -> None:
    assert violations(pd.DataFrame({"c": pd.Series(values, dtype=object)}), "no_nan(c)") == [1]


def test_a_column_that_cannot_be_read_is_named() -> None:
    frame = pd.DataFrame({"id": [1], "note": pd.Series(["\udcff"], dtype=object)})
    with pytest.raises(rowgate.Error, match="the column note cannot be read"):
        rowgate.validate(frame, "not_null(id)")
