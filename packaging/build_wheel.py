"""Packs the Python package and the installed tree as a wheel beside that tree. Usage: build_wheel.py TREE VERSION"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

ROOT = Path(__file__).resolve().parents[1]
EXTENSION = "rowgate.duckdb_extension"
METADATA = """\
Metadata-Version: 2.1
Name: rowgate
Version: {version}
Summary: Keeps bad rows out of DuckDB tables and data frames
License: MIT
Classifier: Typing :: Typed
Requires-Python: >=3.10
Requires-Dist: duckdb>=1.4.5
Description-Content-Type: text/markdown

{readme}"""


def needed_glibc_versions(binary: Path) -> Iterator[tuple[int, int]]:
    with binary.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".gnu.version_r")
        assert isinstance(section, GNUVerNeedSection), f"{binary} names no versions of symbols"
        for _, versions in section.iter_versions():
            for version in versions:
                if found := re.match(r"GLIBC_(\d+)\.(\d+)", version.name):
                    yield int(found[1]), int(found[2])


def platform_tag(binaries: Iterable[Path]) -> str:
    if sys.platform == "darwin":
        # The system that built the program is the oldest that it is known to run on.
        return f"macosx_{platform.mac_ver()[0].split('.')[0]}_0_{platform.machine()}"
    major, minor = max(version for binary in binaries for version in needed_glibc_versions(binary))
    return f"manylinux_{major}_{minor}_{platform.machine()}"


def add_package(tree: Path, package: Path) -> list[Path]:
    """Copies the package, with the binaries inside it, and returns those."""
    shutil.copytree(ROOT / "python" / "rowgate", package, ignore=shutil.ignore_patterns("__pycache__", "_native"))
    native = package / "_native"
    # The program finds its library in ../lib/rowgate.
    for folder in ["bin", "lib"]:
        shutil.copytree(tree / folder, native / folder)
    (native / "lib" / "rowgate" / EXTENSION).rename(native / EXTENSION)
    return [path for path in native.rglob("*") if path.is_file()]


def add_data(tree: Path, data: Path) -> None:
    """In an environment, completions, the manual and the extension are also where `make install` puts them."""
    shutil.copytree(tree / "share", data / "share")
    shutil.copytree(tree / "lib", data / "lib", ignore=shutil.ignore_patterns("libduckdb.*"))


def build(tree: Path, version: str, root: Path) -> None:
    binaries = add_package(tree, root / "rowgate")
    add_data(tree, root / f"rowgate-{version}.data" / "data")
    info = root / f"rowgate-{version}.dist-info"
    info.mkdir()
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{platform_tag(binaries)}\n")
    (info / "METADATA").write_text(METADATA.format(version=version, readme=(ROOT / "README.md").read_text()))
    (info / "entry_points.txt").write_text("[console_scripts]\nrowgate = rowgate.__main__:main\n")
    subprocess.run([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", tree.parent], check=True)


with tempfile.TemporaryDirectory() as folder:
    build(Path(sys.argv[1]), sys.argv[2], Path(folder))
