"""Each way to install rowgate ends in a program that works with no environment set."""

import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "build" / "dist"
DUCKDB = ROOT / ".deps" / "duckdb-2.0.1"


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
    output("env/bin/pip", "install", wheel, cwd=tmp_path)
    assert_works(tmp_path / "env", tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "extension.md").read_text(), re.S)
    assert "False" in output("env/bin/python", "-c", example, cwd=tmp_path, env={})


def pip_install(*options: object, cwd: Path) -> None:
    (wheel,) = DIST.glob("*.whl")
    output(sys.executable, "-m", "pip", "install", "--no-deps", *options, wheel, cwd=cwd)


@pytest.mark.parametrize("option", ["--target", "--prefix", "--root"])
def test_the_wheel_works_wherever_pip_puts_it(tmp_path: Path, option: str) -> None:
    pip_install(option, "installed", cwd=tmp_path)
    moved = (tmp_path / "installed").rename(tmp_path / "moved here")
    (marker,) = moved.rglob("rowgate/py.typed")
    (script,) = (path for path in moved.rglob("bin/rowgate") if "_native" not in path.parts)
    env = {"PYTHONPATH": f"{marker.parents[1]}:{DUCKDB}"}
    output(script, "init", "shop", cwd=tmp_path, env=env)
    code = """import rowgate
assert rowgate.extension_path().is_file()
assert rowgate.validate("shop/data/orders.csv", "primary_key(order_id)")
assert rowgate.run("shop")"""
    output(sys.executable, "-c", code, cwd=tmp_path, env=env)


@pytest.mark.skipif(sys.platform != "linux", reason="auditwheel is for Linux")
def test_the_wheels_tag_is_the_one_that_auditwheel_finds(tmp_path: Path) -> None:
    (wheel,) = DIST.glob("*.whl")
    audit = json.loads(output(sys.executable, "-m", "auditwheel", "show", "--json", wheel, cwd=tmp_path))
    assert wheel.stem.endswith(f"-py3-none-{audit['overall_tag']}"), audit
    assert audit["overall_tag"].startswith("manylinux_2_")
    assert audit["overall_tag"].endswith(platform.machine())


def test_the_python_examples_run_from_the_installed_wheel(tmp_path: Path) -> None:
    pip_install("--target", "installed", cwd=tmp_path)
    for name in ["models", "macros", "data"]:
        shutil.copytree(ROOT / name, tmp_path / name)
    env = {"PYTHONPATH": f"{tmp_path / 'installed'}:{DUCKDB}", "PYTHONUTF8": "1"}
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert "checks failed" in output(sys.executable, "-c", example, cwd=tmp_path, env=env)

    sessions = re.findall(r"```pycon\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)
    (tmp_path / "manual.txt").write_text("\n".join(sessions))
    report = output(sys.executable, "-m", "doctest", "-v", "-o", "ELLIPSIS", "manual.txt", cwd=tmp_path, env=env)
    assert f"{''.join(sessions).count('>>> ')} passed" in report


def test_the_descriptor_names_this_commit(tmp_path: Path) -> None:
    output("make", "descriptor", "REPOSITORY=someone/rowgate", cwd=ROOT)
    descriptor = (ROOT / "build" / "community" / "extensions" / "rowgate" / "description.yml").read_text()
    assert f"github: someone/rowgate\n  ref: {output('git', 'rev-parse', 'HEAD', cwd=ROOT)}" in descriptor
    assert not re.search("VERSION|MAINTAINER", descriptor)
    (excluded,) = re.findall(r'excluded_platforms: (".*")', descriptor)
    assert f"exclude_archs: {excluded}" in (ROOT / ".github" / "workflows" / "community.yml").read_text()
    (example,) = re.findall(r"hello_world: \|\n((?:    .*\n)+)", descriptor)
    pip_install("--target", "installed", cwd=tmp_path)
    code = "import sys, rowgate; print(len(rowgate.connect().execute(sys.argv[1]).fetchall()))"
    env = {"PYTHONPATH": f"{tmp_path / 'installed'}:{DUCKDB}"}
    assert output(sys.executable, "-c", code, example, cwd=tmp_path, env=env) == "3\n"


def test_the_readmes_route_outlives_its_checkout(tmp_path: Path) -> None:
    (route,) = re.findall(r"^git clone .*$", (ROOT / "README.md").read_text(), re.M)
    # The libraries that this checkout has compiled save minutes, and change nothing else.
    shutil.copytree(ROOT / "target" / "release", tmp_path / "target" / "release")
    route = route.replace("$ROWGATE_URL", f"file://{ROOT}").replace("~/.local", str(tmp_path / "prefix"))
    output("sh", "-c", f"export CARGO_TARGET_DIR={tmp_path}/target; {route}", cwd=tmp_path)
    for built in ["rowgate", "target"]:
        shutil.rmtree(tmp_path / built)
    assert_works(tmp_path / "prefix", tmp_path)
