"""Nine rules on a data frame: `rowgate.validate` and `rowgate.split` beside Dataframely and Pandera.

Everyone has all cores, a new frame object for each run, and rules that they have used before. "First call" times new
rules.
"""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import dataframely as dy
import numpy as np
import pandera.pandas
import pandera.polars
import polars as pl
from harness import agree, best, record

import rowgate

SIZES = [int(size) for size in sys.argv[1:]] or [1_000, 100_000, 1_000_000, 6_000_000]
STATUSES = ["open", "paid", "shipped", "returned"]
SKU = "SKU-[0-9]{6}"
RULES = [
    "primary_key(id)",
    "not_null(customer)",
    "between(qty, 1, 50)",
    "compare(price, >, 0)",
    "no_nan(price)",
    "not_null(status)",
    f"in_list(status, '{','.join(STATUSES)}')",
    "length_between(email, 5, 60)",
    f"matches(sku, {SKU})",
]


def orders(size: int) -> pl.DataFrame:
    random = np.random.default_rng(1)
    customers = pl.Series(random.integers(0, size // 10, size))
    return pl.DataFrame(
        {
            "id": random.permutation(size),
            "customer": customers,
            "qty": random.integers(1, 51, size),
            "price": random.uniform(1, 1000, size),
            "status": pl.Series(STATUSES).gather(random.integers(0, len(STATUSES), size)),
            "email": "user" + customers.cast(pl.String) + "@example.com",
            "sku": "SKU-" + pl.Series(random.integers(0, 1_000_000, size)).cast(pl.String).str.zfill(6),
        }
    )


def with_faults(frame: pl.DataFrame) -> pl.DataFrame:
    """One row in a hundred is bad: two share a key, and one fails each of three other rules."""
    place = pl.int_range(pl.len()) % 500
    return frame.with_columns(
        id=pl.when(place == 1).then(pl.col("id").shift()).otherwise("id"),
        qty=pl.when(place == 100).then(0).otherwise("qty"),
        status=pl.when(place == 200).then(pl.lit("lost")).otherwise("status"),
        sku=pl.when(place == 300).then(pl.lit("none")).otherwise("sku"),
    ).rechunk()


def dataframely_schema() -> type[dy.Schema]:
    class Orders(dy.Schema):  # type: ignore[misc]
        id = dy.Int64(primary_key=True)
        customer = dy.Int64(nullable=False)
        qty = dy.Int64(nullable=True, min=1, max=50)
        price = dy.Float64(nullable=True, min_exclusive=0, allow_inf=True, allow_nan=False)
        status = dy.String(nullable=False, check=lambda status: status.is_in(STATUSES))
        email = dy.String(nullable=True, min_length=5, max_length=60)
        sku = dy.String(nullable=True, regex=f"^{SKU}$")

    return Orders


def pandera_schema(pa: Any, drop_invalid_rows: bool = False) -> Any:  # noqa: ANN401
    """A float column that is not nullable refuses NaN."""
    columns = {
        "id": pa.Column(int, unique=True),
        "customer": pa.Column(int),
        "qty": pa.Column(int, pa.Check.in_range(1, 50), nullable=True),
        "price": pa.Column(float, pa.Check.gt(0)),
        "status": pa.Column(str, pa.Check.isin(STATUSES)),
        "email": pa.Column(str, pa.Check.str_length(5, 60), nullable=True),
        "sku": pa.Column(str, pa.Check.str_matches(f"^{SKU}$"), nullable=True),
    }
    return pa.DataFrameSchema(columns, drop_invalid_rows=drop_invalid_rows)


def dataframely_split(schema: type[dy.Schema], frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    good, failures = schema.filter(frame)
    return good, failures.invalid()


def race(job: str, frame: Any, runners: dict[str, Callable[[Any], Any]]) -> None:  # noqa: ANN401
    """Each runner gives the rows that it lets through. They take turns, so that a slow spell falls on all."""
    turns, repeats = (5, 10) if len(frame) <= 100_000 else (2, 3)
    fresh = frame.clone if isinstance(frame, pl.DataFrame) else lambda: frame.copy(deep=False)
    seconds = dict.fromkeys(runners, float("inf"))
    answers = {}
    for _, (name, runner) in itertools.product(range(turns), runners.items()):
        time, passed = best(lambda: runner(fresh()), repeats)  # noqa: B023
        seconds[name] = min(seconds[name], time)
        answers[name] = (len(passed), passed["id"].sum(), passed["id"].tail(3).to_list())
        del passed
    agree(job, answers)
    record(job, seconds.pop("rowgate"), seconds)


def validated(frame: Any, rules: list[str] = RULES) -> Any:  # noqa: ANN401
    return frame if rowgate.validate(frame, rules).passed else frame[:0]


def on_polars(clean: pl.DataFrame, faulty: pl.DataFrame) -> None:
    schema, strict = dataframely_schema(), pandera_schema(pandera.polars)
    dropping = pandera_schema(pandera.polars, drop_invalid_rows=True)
    validators = {"rowgate": validated, "Dataframely": schema.validate, "Pandera": strict.validate}
    race(f"validate, Polars, {len(clean):,} rows", clean, validators)
    # Pandera gives only the good rows.
    splitters: dict[str, Callable[[Any], Any]] = {
        "rowgate": lambda frame: rowgate.split(frame, RULES)[0],
        "Dataframely": lambda frame: dataframely_split(schema, frame)[0],
        "Pandera": lambda frame: dropping.validate(frame, lazy=True),
    }
    race(f"split, Polars, {len(faulty):,} rows", faulty, splitters)


def on_pandas(clean: pl.DataFrame, faulty: pl.DataFrame) -> None:
    strict, dropping = pandera_schema(pandera.pandas), pandera_schema(pandera.pandas, drop_invalid_rows=True)
    validators = {"rowgate": validated, "Pandera": strict.validate}
    race(f"validate, pandas, {len(clean):,} rows", clean.to_pandas(), validators)
    splitters: dict[str, Callable[[Any], Any]] = {
        "rowgate": lambda frame: rowgate.split(frame, RULES)[0],
        "Pandera": lambda frame: dropping.validate(frame, lazy=True),
    }
    race(f"split, pandas, {len(faulty):,} rows", faulty.to_pandas(), splitters)


def first_call(clean: pl.DataFrame) -> None:
    limits = itertools.count(100)
    validators: dict[str, Callable[[Any], Any]] = {
        "rowgate": lambda frame: validated(frame, [rule.replace("60", str(next(limits))) for rule in RULES]),
        "Dataframely": lambda frame: dataframely_schema().validate(frame),
        "Pandera": lambda frame: pandera_schema(pandera.polars).validate(frame),
    }
    race(f"first call, Polars, {len(clean):,} rows", clean, validators)


for size in SIZES:
    clean = orders(size)
    faulty = with_faults(clean)
    on_polars(clean, faulty)
    on_pandas(clean, faulty)
    if size <= 100_000:
        first_call(clean)
