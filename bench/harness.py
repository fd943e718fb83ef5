"""What every benchmark shares: where things are, how they are timed, and how results are kept and shown."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import duckdb

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("BENCH_DATA", ROOT / "build" / "bench"))
PROGRAM = ROOT / "build" / "bin" / "rowgate"
EXTENSION = ROOT / "build" / "rowgate.duckdb_extension"
SHELL = ROOT / ".deps" / "shell" / "duckdb_cli" / "duckdb"
THREADS = int(os.environ.get("BENCH_THREADS", os.cpu_count() or 1))
ROWS = int(os.environ.get("BENCH_ROWS", 20_000_000))
TPCH_SCALE = os.environ.get("BENCH_TPCH_SCALE", "3")

T = TypeVar("T")


def best(work: Callable[[], T], repeats: int = 3, before: Callable[[], object] | None = None) -> tuple[float, T]:
    """The shortest of several runs in seconds, and the last answer. `before` runs untimed ahead of each."""
    times = []
    for _ in range(repeats):
        if before:
            before()
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return min(times), answer


def connect(path: Path | str = ":memory:", read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """A connection with the benchmark's threads and the extension."""
    db = duckdb.connect(str(path), read_only, {"allow_unsigned_extensions": "true", "threads": THREADS})
    db.execute(f"LOAD '{EXTENSION}'; SET enable_progress_bar = false")
    return db


def rowgate(*arguments: object, cwd: Path | None = None, codes: Sequence[int] = (0,)) -> dict[str, Any]:
    """Runs the program as a whole process, and gives its JSON report."""
    command = [str(part) for part in (PROGRAM, *arguments, "--threads", THREADS, "--format", "json")]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode not in codes:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


# A child's peak starts at its parent's size, so the parent must be a process that holds no data.
WATCH = """import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=sys.stderr)"""


def watched(command: Sequence[object], cwd: Path | None = None, code: int = 0) -> tuple[float, int, str]:
    """A whole process's seconds, its peak of memory in bytes, and its output."""
    words = [str(word) for word in command]
    done = subprocess.run([sys.executable, "-c", WATCH, *words], cwd=cwd, capture_output=True, text=True)
    seconds, peak, status = done.stderr.split()[-3:]
    if int(status) != code:
        sys.exit(f"{words[:8]} ended with {status}:\n{done.stdout[-2000:]}{done.stderr}")
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024), done.stdout


def fresh_folder(name: str) -> Path:
    folder = DATA / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # Without this, a command there would take the example project above it for its own.
    (folder / "rowgate.toml").touch()
    return folder


def tpch() -> Path:
    """A folder with TPC-H's lineitem, orders and part, as Parquet files and in tpch.duckdb. It is made once."""
    folder = DATA / f"tpch-{TPCH_SCALE}"
    if not (folder / "done").exists():
        fresh_folder(folder.name)
        generator = Path(sys.executable).with_name("tpchgen-cli")
        tables = ["lineitem", "orders", "part"]
        options = ["--scale-factor", TPCH_SCALE, f"--tables={','.join(tables)}", f"--output-dir={folder}"]
        subprocess.run([str(generator), "parquet", *options], check=True, capture_output=True)
        with connect(folder / "tpch.duckdb") as db:
            for table in tables:
                db.execute(f"CREATE TABLE {table} AS FROM '{folder / table}.parquet'")
        (folder / "done").touch()
    return folder


def agree(job: str, answers: Mapping[str, object]) -> None:
    """Stops the benchmark unless everyone gave the same answer."""
    first, *others = answers.values()
    if any(answer != first for answer in others):
        sys.exit(f"{job}: the answers differ: {dict(answers)}")


def record(job: str, seconds: float, peers: Mapping[str, float], floor: Mapping[str, float] | None = None) -> None:
    """Prints one job's ratios and keeps them. A peer does the same job; a floor, such as the bare scan, does less."""
    parts = [f"{name} {theirs:.4f} s ({theirs / seconds:.1f}x)" for name, theirs in peers.items()]
    parts += [f"{name} {least:.4f} s (rowgate takes {seconds / least:.2f}x)" for name, least in (floor or {}).items()]
    print(f"{job:<34} rowgate {seconds:.4f} s | " + " | ".join(parts), flush=True)
    path = DATA / "results.json"
    DATA.mkdir(parents=True, exist_ok=True)
    results = json.loads(path.read_text()) if path.exists() else {}
    results[job] = {"rowgate": seconds, "peers": dict(peers), "floor": dict(floor or {})}
    path.write_text(json.dumps(results, indent=1))
