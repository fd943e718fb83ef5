"""Runs the SQL logic tests in this folder. Usage: run.py EXTENSION

The files are in DuckDB's dialect of sqllogictest, so its own runners take them too. Those are in no package registry,
so this reads the part of the dialect that the files use, and refuses any other.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb


@dataclass
class Record:
    line: int
    header: list[str]
    sql: str
    expected: list[str]


def records(text: str) -> Iterator[Record]:
    line = 1
    for block in text.split("\n\n"):
        if lines := [each for each in block.splitlines() if each and not each.startswith("#")]:
            header, *body = lines
            end = body.index("----") if "----" in body else len(body)
            yield Record(line, header.split(), "\n".join(body[:end]), body[end + 1 :])
        line += block.count("\n") + 2


def shown_rows(db: duckdb.DuckDBPyConnection, query: str) -> list[list[str]]:
    rows = db.sql(query).project("COLUMNS(*)::VARCHAR").fetchall()
    return [["NULL" if value is None else value or "(empty)" for value in row] for row in rows]


def fault(db: duckdb.DuckDBPyConnection, record: Record, extension: Path) -> str | None:
    """Runs the record, and says how the outcome differs from the expected one."""
    try:
        match record.header:
            case ["require", "rowgate"]:
                db.load_extension(str(extension))
            case ["require", "json"]:
                db.execute("SELECT json('1')")
            case ["statement", "ok"]:
                db.execute(record.sql).fetchall()
            case ["statement", "error"] if record.expected:
                db.execute(record.sql).fetchall()
                return "there was no error"
            case ["query", columns]:
                rows = shown_rows(db, record.sql)
                if rows != [row.split("\t") for row in record.expected] or any(len(r) != len(columns) for r in rows):
                    return f"the rows were {rows}"
            case _:
                return "this runner does not know the record"
    except duckdb.Error as error:
        if record.header != ["statement", "error"] or "\n".join(record.expected) not in str(error):
            return str(error)
    return None


def main(extension: Path) -> None:
    files = sorted(Path(__file__).parent.glob("*.test"))
    count = 0
    for file in files:
        with duckdb.connect(config={"allow_unsigned_extensions": "true"}) as db:
            for record in records(file.read_text()):
                if found := fault(db, record, extension):
                    sys.exit(f"{file}:{record.line}: {found}\n{record.sql}")
                count += 1
    if count == 0:
        sys.exit("there are no tests")
    print(f"{count} records in {len(files)} files passed on DuckDB {duckdb.__version__}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
