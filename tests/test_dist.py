"""Each way to install rowgate ends in a program that works with no environment set."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "build" / "dist"


def output(*command: object, cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(part) for part in command], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_works(prefix: Path, folder: Path) -> None:
    (folder / "linked").symlink_to(prefix / "bin" / "rowgate")
    output(prefix / "bin" / "rowgate", "init", "shop", cwd=folder, env={})
    assert "2 published" in output(folder / "linked", "run", cwd=folder / "shop", env={})
    assert (prefix / "lib" / "rowgate" / "rowgate.duckdb_extension").is_file()
    assert "no_overlap" in (prefix / "share" / "bash-completion" / "completions" / "rowgate").read_text()


def test_the_archive_runs_wherever_it_is_unpacked(tmp_path: Path) -> None:
    (archive,) = DIST.glob("*.tar.gz")
    output("tar", "-xzf", archive, cwd=tmp_path)
    (tree,) = tmp_path.iterdir()
    assert_works(tree.rename(tmp_path / "moved here"), tmp_path)


def test_the_wheel_installs_in_a_new_environment(tmp_path: Path) -> None:
    (wheel,) = DIST.glob("*.whl")
    output(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    output("env/bin/pip", "install", wheel, "duckdb==2.0.1", cwd=tmp_path)
    assert_works(tmp_path / "env", tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "extension.md").read_text(), re.S)
    assert "False" in output("env/bin/python", "-c", example, cwd=tmp_path, env={})


def test_the_readmes_route_outlives_its_checkout(tmp_path: Path) -> None:
    (route,) = re.findall(r"^git clone .*$", (ROOT / "README.md").read_text(), re.M)
    # The libraries that this checkout has compiled save minutes, and change nothing else.
    shutil.copytree(ROOT / "target" / "release", tmp_path / "target" / "release")
    route = route.replace("$ROWGATE_URL", f"file://{ROOT}").replace("~/.local", str(tmp_path / "prefix"))
    output("sh", "-c", f"export CARGO_TARGET_DIR={tmp_path}/target; {route}", cwd=tmp_path)
    for built in ["rowgate", "target"]:
        shutil.rmtree(tmp_path / built)
    assert_works(tmp_path / "prefix", tmp_path)
