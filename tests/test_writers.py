"""One random table, as four libraries write it in three formats, gets one verdict through all three interfaces.

The expected counts come from plain Python, over the values that each file keeps.
"""

import json
import math
import os
import random
import subprocess
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

BUILD = Path(__file__).resolve().parents[1] / "build"
# Each seed has its number of rows. Few rows let some rules pass, and many bring out every value.
ROWS_BY_SEED = {1: 8, 2: 60, 3: 1000}

# A table's values by column. Timestamps are counts of their unit since 1970, because Python's have no nanoseconds.
Columns = dict[str, list[Any]]
# Whether a rule passed, and its violations. Text is the error of a rule that could not be evaluated.
Verdict = tuple[bool, int] | str

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "quantity": pa.int64(),
        "big": pa.int64(),
        "ratio": pa.float64(),
        "score": pa.float64(),
        "price": pa.decimal128(12, 2),
        "note": pa.string(),
        "flag": pa.bool_(),
        "day": pa.date32(),
        "seen": pa.timestamp("us"),
        "zoned": pa.timestamp("us", "Europe/Stockholm"),
        "nanos": pa.timestamp("ns"),
        "zoned_nanos": pa.timestamp("ns", "UTC"),
    }
)
NOTES = ["plain", "NA", "a,b", "a;b", "tab\there", 'say "hi"', "it's", "two\nlines", "cr\r\nlf", " padded ", "Åsa", ""]
NOON = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp())
FIRST_DAY = date(2026, 3, 1)
# Neighbouring integers from here on are one DOUBLE.
BIG = 2**60


def random_columns(seed: int) -> Columns:
    rng, rows = random.Random(seed), ROWS_BY_SEED[seed]

    def near() -> int:
        """From a range in which some values repeat and most do not."""
        return rng.randrange(-2 * rows, 2 * rows)

    def values(draw: Callable[[], Any], first: Any, null_share: float = 0.15) -> list[Any]:  # noqa: ANN401
        """`first` makes the column's type plain in a format that does not store it."""
        drawn = [first] + [None if rng.random() < null_share else draw() for _ in range(rows - 1)]
        rng.shuffle(drawn)
        return drawn

    def micros() -> int:
        """Near noon, so that an offset which is dropped or applied twice moves values across it."""
        return (NOON + rng.randrange(-7200, 7200)) * 10**6 + rng.choice([0, 0, 250_000, 1])

    return {
        "id": values(near, 1, null_share=0),
        "quantity": values(near, 1),
        "big": values(lambda: BIG + near(), BIG, null_share=0),
        "ratio": values(lambda: rng.choice([near() / 4] * 5 + [math.nan, math.inf, -math.inf]), 0.25),
        # With no infinity beside them, NaNs lie outside the range that a Parquet file's statistics give.
        "score": values(lambda: rng.choice([near() / 4, math.nan]), 0.25),
        "price": values(lambda: Decimal(near()).scaleb(-2), Decimal("1.10")),
        "note": values(lambda: rng.choice(NOTES), "plain"),
        "flag": values(lambda: rng.random() < 0.8, True),
        "day": values(lambda: FIRST_DAY + timedelta(near()), FIRST_DAY),
        "seen": values(micros, NOON * 10**6),
        "zoned": values(micros, NOON * 10**6),
        "nanos": values(lambda: NOON * 10**9 + near(), NOON * 10**9 + 1),
        "zoned_nanos": values(lambda: NOON * 10**9 + near(), NOON * 10**9 + 1),
    }


def write_with_duckdb(table: pa.Table, path: Path) -> None:
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'America/New_York'")
        db.register("written", table)
        db.execute(f"COPY written TO '{path}'")


WRITERS: dict[str, Callable[[pa.Table, Path], object]] = {
    "duckdb.csv": write_with_duckdb,
    "duckdb.jsonl": write_with_duckdb,
    "duckdb.parquet": write_with_duckdb,
    # pyarrow writes no JSON.
    "pyarrow.csv": pyarrow.csv.write_csv,
    "pyarrow.parquet": pyarrow.parquet.write_table,
    "polars.csv": lambda table, path: pl.DataFrame(table).write_csv(path),
    "polars.jsonl": lambda table, path: pl.DataFrame(table).write_ndjson(path),
    "polars.parquet": lambda table, path: pl.DataFrame(table).write_parquet(path),
    "pandas.csv": lambda table, path: table.to_pandas().to_csv(path, index=False),
    "pandas.jsonl": lambda table, path: table.to_pandas().to_json(
        path, orient="records", lines=True, date_format="iso", date_unit="ns"
    ),
    "pandas.parquet": lambda table, path: table.to_pandas().to_parquet(path),
}


def kept_values(columns: Columns, file: str) -> Columns:
    """What is left of the table once it is in the file."""
    kept = dict(columns)
    for name in ("ratio", "score"):
        if file.startswith("pandas"):
            kept[name] = [None if value is None or math.isnan(value) else value for value in kept[name]]
        if file in ("pandas.jsonl", "polars.jsonl"):
            kept[name] = [value if value is not None and math.isfinite(value) else None for value in kept[name]]
    if file == "pandas.jsonl":
        # pandas cuts a timestamp with a zone to microseconds.
        kept["zoned_nanos"] = [value and value // 1000 * 1000 for value in kept["zoned_nanos"]]
    if file.endswith(".csv"):
        kept["note"] = [value or None for value in kept["note"]]
    return kept


def expected_verdicts(columns: Columns) -> dict[str, Verdict]:
    def breaking(column: str, holds: Callable[[Any], bool]) -> int:
        return sum(value is not None and not holds(value) for value in columns[column])

    def repeated(*key: str) -> int:
        # Unlike the floats themselves, the texts of two NaNs are equal.
        keys = Counter(repr(row) for row in zip(*(columns[name] for name in key), strict=True))
        return sum(rows for rows in keys.values() if rows > 1)

    violations = {f"not_null({name})": values.count(None) for name, values in columns.items()}
    violations |= {f"unique({name})": repeated(name) for name in columns}
    violations |= {
        "composite_unique(id, note)": repeated("id", "note"),
        "between(id, -5, 9)": breaking("id", lambda value: -5 <= value <= 9),
        "compare(quantity, >=, 0)": breaking("quantity", lambda value: value >= 0),
        f"compare(big, <=, {BIG + 1})": breaking("big", lambda value: value <= BIG + 1),
        "no_nan(ratio)": breaking("ratio", lambda value: not math.isnan(value)),
        "no_nan(score)": breaking("score", lambda value: not math.isnan(value)),
        "between(score, -100000, 100000)": breaking("score", lambda value: -100000 <= value <= 100000),
        "finite(ratio)": breaking("ratio", math.isfinite),
        "between(ratio, -100000, 100000)": breaking("ratio", lambda value: -100000 <= value <= 100000),
        "compare(ratio, >, 0.25)": breaking("ratio", lambda value: value > 0.25),
        "between(price, -0.07, 1.10)": breaking("price", lambda value: Decimal("-0.07") <= value <= Decimal("1.10")),
        "not_in(note, ['NA', 'a,b', 'say \"hi\"'])": breaking(
            "note", lambda text: text not in ("NA", "a,b", 'say "hi"')
        ),
        "length_between(note, 3, 6)": breaking("note", lambda text: 3 <= len(text) <= 6),
        "check(flag, flag)": breaking("flag", bool),
        f"compare(day, >=, {FIRST_DAY})": breaking("day", lambda value: value >= FIRST_DAY),
        "compare(seen, <=, '2026-03-01 12:00:00')": breaking("seen", lambda value: value <= NOON * 10**6),
        "compare(zoned, <=, '2026-03-01 12:00:00+00')": breaking("zoned", lambda value: value <= NOON * 10**6),
        "compare(nanos, <=, '2026-03-01 12:00:00')": breaking("nanos", lambda value: value <= NOON * 10**9),
        "compare(zoned_nanos, <=, '2026-03-01 12:00:00+00')": breaking(
            "zoned_nanos", lambda value: value <= NOON * 10**9
        ),
    }
    return {rule: (count == 0, count) for rule, count in violations.items()}


def through_program(arguments: list[str], rules: list[str], folder: Path) -> list[Verdict]:
    command = [str(BUILD / "bin" / "rowgate"), *arguments, "--format", "json"]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"TZ": "UTC"}, capture_output=True, text=True)
    checks = [check for model in json.loads(done.stdout)["models"] for check in model["checks"]]
    assert len(checks) == len(rules), done.stdout
    verdicts: list[Verdict] = []
    for check in checks:
        is_judged = check["status"] in ("passed", "failed")
        verdicts.append((check["status"] == "passed", check["violations"]) if is_judged else check["message"])
    return verdicts


def through_check(path: Path, rules: list[str]) -> list[Verdict]:
    return through_program(["check", path.name, *(f"--constraint={rule}" for rule in rules)], rules, path.parent)


def through_model(path: Path, rules: list[str]) -> list[Verdict]:
    (path.parent / "models").mkdir()
    directives = "".join(f"-- @constraint: {rule}\n" for rule in rules)
    (path.parent / "models" / "loaded.sql").write_text(f"{directives}FROM '{path.name}'")
    return through_program(["run"], rules, path.parent)


def through_extension(path: Path, rules: list[str]) -> list[Verdict]:
    with duckdb.connect(config={"allow_unsigned_extensions": "true"}) as db:
        db.execute(f"LOAD '{BUILD}/rowgate.duckdb_extension'; SET TimeZone = 'UTC'")
        return validate(db, path, rules)


def validate(db: duckdb.DuckDBPyConnection, path: Path, rules: list[str]) -> list[Verdict]:
    try:
        rows = db.execute("SELECT passed, violations FROM rowgate.validate(?, ?)", [str(path), rules]).fetchall()
    except duckdb.Error as error:
        # One rule's error fails the whole call, so each is asked alone to find it.
        if len(rules) > 1:
            return [verdict for rule in rules for verdict in validate(db, path, [rule])]
        return [str(error).splitlines()[0]]
    return [(passed, violations) for passed, violations in rows]


@pytest.mark.parametrize("seed", ROWS_BY_SEED)
@pytest.mark.parametrize("file", WRITERS)
def test_a_file_has_one_verdict(file: str, seed: int, tmp_path: Path) -> None:
    columns, path = random_columns(seed), tmp_path / file
    WRITERS[file](pa.table(columns, schema=SCHEMA), path)
    expected = expected_verdicts(kept_values(columns, file))
    mismatches = []
    for interface in (through_check, through_model, through_extension):
        for rule, found in zip(expected, interface(path, list(expected)), strict=True):
            if found != expected[rule]:
                mismatches.append(f"{interface.__name__}: {rule} gives {found}, not {expected[rule]}")
    assert not mismatches, "\n".join(mismatches)
