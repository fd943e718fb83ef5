"""How time and peak memory grow with ten times the input, for each feature through each interface."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import EXTENSION, PROGRAM, ROOT, ROWS, SHELL, THREADS, connect, fresh_folder, watched

EVENTS = """SELECT md5(i::VARCHAR) AS id, (hash(i) % 1000)::INT AS shop, hash(i, 1) % 50000 / 100 AS total,
    TIMESTAMP '2026-01-01' + to_seconds(i) AS seen_at, 'note ' || hash(i, 2) % 100000 AS note FROM range({}) r(i)"""
RULES = ["primary_key(id)", "between(total, 0, 500)", "references(shop, shops, id)", "matches(note, note [0-9]+)"]
# One row in a thousand breaks the range.
SIFTING = [RULES[0], "between(total, 0, 499.49)", RULES[2]]
FILE_RULES = [RULES[0], RULES[1], RULES[3]]


@dataclass
class Job:
    #: Makes an input of some size in a folder.
    prepare: Callable[[Path, int], None]
    size: int
    #: The command for an input of some size.
    command: Callable[[int], list[object]]
    code: int = 0
    model: str = ""


def tables(folder: Path, rows: int) -> None:
    with connect(folder / "source.duckdb") as db:
        db.execute(f"CREATE TABLE events AS {EVENTS.format(rows)}; CREATE TABLE shops AS FROM range(1000) r(id)")


def large_files(folder: Path, rows: int) -> None:
    with connect() as db:
        for ending in ["csv", "jsonl", "parquet"]:
            db.execute(f"COPY ({EVENTS.format(rows)}) TO '{folder}/events.{ending}'")


def small_files(folder: Path, files: int) -> None:
    for file in range(files):
        rows = "".join(f"{file}-{row},{row}.5,note {row}\n" for row in range(20))
        (folder / f"{file}.csv").write_text("id,total,note\n" + rows)


def wide_table(folder: Path, width: int) -> None:
    columns = ", ".join(f"(hash(i, {at}) % 1000)::{'INT' if at % 2 else 'TEXT'} AS c{at}" for at in range(width))
    with connect(folder / "source.duckdb") as db:
        db.execute(f"CREATE TABLE t AS SELECT i % 1990 AS id, {columns} FROM range(2000) r(i)")


def models(folder: Path, count: int) -> None:
    (folder / "models").mkdir()
    for n in range(count):
        query = f"FROM m{n // 3}" if n else "FROM range(1000) r(id)"
        (folder / "models" / f"m{n}.sql").write_text(f"-- @constraint: primary_key(id)\n{query}")


def program(*arguments: str) -> Callable[[int], list[object]]:
    return lambda _: [PROGRAM, *arguments, "--threads", THREADS]


def check(relation: str, rules: list[str]) -> Callable[[int], list[object]]:
    return program("check", relation, *(word for rule in rules for word in ("-c", rule)))


def not_null_on_each(width: int) -> list[object]:
    return check("t", [f"not_null(c{at})" for at in range(width)])(width)


def extension(function: str, relation: str, rules: list[str]) -> Callable[[int], list[object]]:
    query = f"SELECT max(COLUMNS(*)) FROM rowgate.{function}('{relation}', {rules})"
    script = f"SET threads = {THREADS}; LOAD '{EXTENSION}'; {query}"
    return lambda _: [SHELL, "-unsigned", "warehouse.duckdb", "-c", script]


def python(function: str, rules: list[str]) -> Callable[[int], list[object]]:
    script = f"""import sys; sys.path.insert(0, '{ROOT / "python"}')
import polars, rowgate
rowgate.{function}(polars.read_parquet('events.parquet'), {rules})"""
    return lambda _: [sys.executable, "-c", script]


def model(directive: str, rules: list[str], query: str = "FROM events", head: str = "") -> str:
    return head + "".join(f"-- @{directive}: {rule}\n" for rule in rules) + query


USUAL = ROWS // 20
RUN = program("run")
SNAPSHOT = "-- @kind: snapshot\n-- @unique_key: id\n"
JOBS = {
    "check, a table": Job(tables, USUAL, check("events", RULES)),
    "check, a failing key": Job(tables, USUAL, check("events", ["unique(note)"]), 1),
    "check, groups": Job(tables, USUAL, check("events", ["no_overlap(seen_at, seen_at) per note"])),
    "profile, a table": Job(tables, USUAL, program("profile", "events")),
    "run, constraints": Job(tables, USUAL, RUN, model=model("constraint", RULES)),
    "run, quarantine": Job(tables, USUAL, RUN, model=model("quarantine", SIFTING)),
    "run, snapshot": Job(tables, USUAL, RUN, model=model("constraint", RULES[1:], head=SNAPSHOT)),
    "extension, validate": Job(tables, USUAL, extension("validate", "events", RULES)),
    "extension, flag": Job(tables, USUAL, extension("flag", "events", SIFTING)),
    "check, CSV": Job(large_files, USUAL, check("events.csv", FILE_RULES)),
    "check, JSON Lines": Job(large_files, USUAL, check("events.jsonl", FILE_RULES)),
    "check, Parquet": Job(large_files, USUAL, check("events.parquet", FILE_RULES)),
    "check, a failing key in CSV": Job(large_files, USUAL, check("events.csv", ["unique(note)"]), 1),
    "profile, CSV": Job(large_files, USUAL, program("profile", "events.csv")),
    "run, CSV": Job(large_files, USUAL, RUN, model=model("constraint", FILE_RULES, "FROM 'events.csv'")),
    "extension, CSV": Job(large_files, USUAL, extension("validate", "events.csv", FILE_RULES)),
    "Python, validate": Job(large_files, USUAL, python("validate", FILE_RULES)),
    "Python, split": Job(large_files, USUAL, python("split", SIFTING[:2])),
    "check, many files": Job(small_files, 3000, check("*.csv", FILE_RULES)),
    "run, many files": Job(small_files, 3000, RUN, model=model("constraint", FILE_RULES, "FROM '*.csv'")),
    "check, a wide table's failing key": Job(wide_table, 1500, check("t", ["unique(id)"]), 1),
    "check, each of many columns": Job(wide_table, 1500, not_null_on_each),
    "profile, a wide table": Job(wide_table, 1500, program("profile", "t")),
    "run, many models": Job(models, 200, RUN),
}


def measure(job: Job, folder: Path, size: int) -> tuple[float, int]:
    """The least seconds and the most bytes of three runs, each on a fresh database."""
    source, database = folder / "source.duckdb", folder / "warehouse.duckdb"
    if job.model:
        (folder / "models").mkdir()
        (folder / "models" / "own.sql").write_text(job.model)
    runs = []
    for _ in range(3):
        database.unlink(missing_ok=True)
        if source.exists():
            shutil.copy(source, database)
        runs.append(watched(job.command(size), folder, job.code))
    if job.model:
        shutil.rmtree(folder / "models")
    return min(seconds for seconds, _, _ in runs), max(peak for _, peak, _ in runs)


def prepared(job: Job, size: int) -> Path:
    folder = fresh_folder(f"growth/{size}")
    job.prepare(folder, size)
    return folder


last_prepare = None
for name, job in JOBS.items():
    if not all(word in name for word in sys.argv[1:]):
        continue
    sizes = [job.size, 10 * job.size]
    if job.prepare != last_prepare:
        fresh_folder("growth")
        folders, last_prepare = [prepared(job, size) for size in sizes], job.prepare
    (seconds, peak), (more_seconds, more_peak) = (measure(job, *each) for each in zip(folders, sizes, strict=True))
    growth = f"{more_seconds / seconds:.1f}x the time and {more_peak / peak:.1f}x the memory"
    print(f"{name:<34} {seconds:.3f} s and {peak / 1e6:.0f} MB at {job.size:,}; {growth} at ten times that", flush=True)
shutil.rmtree(fresh_folder("growth"))
