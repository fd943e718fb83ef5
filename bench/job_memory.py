"""Peak memory and growth of `rowgate check`, as a whole process, on keys that a view makes up as it is read."""

import json
import os

from harness import PROGRAM, ROWS, THREADS, agree, connect, fresh_folder, watched

FOLDER = fresh_folder("memory")
DATABASE = FOLDER / "keys.duckdb"
KEYS = {"dense": "i", "64-bit": "hash(i)", "text": "'customer-' || i"}


def check_once(relation: str, rows: int, *options: str) -> tuple[float, int]:
    command = [str(PROGRAM), "check", relation, "--db", str(DATABASE), "-c", "unique(k)", "--format", "json"]
    command += ["--threads", str(THREADS), *options]
    seconds, peak, output = watched(command)
    (found,) = json.loads(output)["models"][0]["checks"]
    agree(relation, {"rowgate": (found["row_count"], found["violations"]), "expected": (rows, 0)})
    return seconds, peak


def check(relation: str, rows: int, *options: str) -> tuple[float, int]:
    """The least seconds and the most bytes of three runs."""
    seconds, peaks = zip(*(check_once(relation, rows, *options) for _ in range(3)), strict=True)
    return min(seconds), max(peaks)


def made_up(key: str, rows: int) -> tuple[float, int]:
    # A cross join is read in parallel, which one range is not.
    with connect(DATABASE) as db:
        db.execute(f"CREATE OR REPLACE TABLE base AS FROM range({rows // 10}) r(n)")
        db.execute(
            f"CREATE OR REPLACE VIEW v AS SELECT {key} AS k FROM (SELECT n * 10 + d AS i FROM base, range(10) r(d))"
        )
    return check("v", rows)


_, idle = made_up("i", 1000)
for name, sql in KEYS.items():
    (seconds, peak), (more_seconds, more_peak) = made_up(sql, ROWS), made_up(sql, ROWS * 10)
    bytes_a_row = f"{(peak - idle) / ROWS:.1f} bytes a row at {ROWS:,} rows, {(more_peak - idle) / ROWS / 10:.1f}"
    print(f"{name + ' keys':<34} {bytes_a_row} at ten times that, which takes {more_seconds / seconds:.1f}x as long")

with connect(DATABASE) as db:
    db.execute(f"CREATE TABLE stored AS SELECT md5(i::VARCHAR) AS k FROM range({ROWS * 5}) r(i)")
seconds, peak = check("stored", ROWS * 5, "--memory-limit", "500MB")
agree("files left", {"found": sorted(os.listdir(FOLDER)), "expected": [DATABASE.name, "rowgate.toml"]})
print(
    f"{'--memory-limit 500MB':<34} {ROWS * 5:,} stored text keys in {seconds:.1f} s, with a peak of {peak / 1e6:.0f} MB"
)
DATABASE.unlink()
