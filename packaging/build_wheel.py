"""Packs the installed tree as a wheel beside it. Usage: build_wheel.py TREE VERSION"""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def platform_tag() -> str:
    """The system that built the program is the oldest that it is known to run on."""
    if sys.platform == "darwin":
        return f"macosx_{platform.mac_ver()[0].split('.')[0]}_0_{platform.machine()}"
    return f"manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"


def build(tree: Path, version: str, root: Path) -> None:
    # pip lays these out as bin/ and lib/ of the environment, where the program looks for its library.
    data, info = root / f"rowgate-{version}.data", root / f"rowgate-{version}.dist-info"
    shutil.copytree(tree / "bin", data / "scripts")
    for folder in ["lib", "share"]:
        shutil.copytree(tree / folder, data / "data" / folder)
    shutil.copytree(HERE / "rowgate", root / "rowgate", ignore=shutil.ignore_patterns("__pycache__"))
    info.mkdir()
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{platform_tag()}\n")
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: rowgate\nVersion: {version}\nSummary: Keeps bad rows out of DuckDB tables\n"
        f"License: MIT\nDescription-Content-Type: text/markdown\n\n{(HERE.parent / 'README.md').read_text()}"
    )
    subprocess.run([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", tree.parent], check=True)


with tempfile.TemporaryDirectory() as folder:
    build(Path(sys.argv[1]), sys.argv[2], Path(folder))
