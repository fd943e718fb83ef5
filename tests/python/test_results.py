"""Results, errors and the program's report, as a user sees them."""

import pickle
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest

import rowgate

ROOT = Path(__file__).resolve().parents[2]
FRAME = pl.DataFrame({"id": [1, 1], "word": ["a", "b"]})
MARKUP = "<img src=x>$a$ &amp; \x1b[2J\u202e"


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.tags.add(tag)

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


def test_a_result_is_true_only_if_it_passed() -> None:
    assert rowgate.validate(FRAME, "not_null(id)")
    result = rowgate.validate(FRAME, iter(["not_null(id)", " unique(id) "]))
    assert not result
    assert [(check.rule, bool(check)) for check in result.checks] == [("not_null(id)", True), ("unique(id)", False)]


def test_a_result_prints_as_a_table() -> None:
    result = rowgate.validate(FRAME, ["unique(word)", "row_count(>, 2)"])
    assert repr(result).splitlines() == [
        "✗ 1 of 2 checks failed",
        "rule             passed  row_count  violations  message",
        "unique(word)     True    2          0",
        f"row_count(>, 2)  False   2                      {result.checks[1].message}",
    ]


def test_values_stay_text() -> None:
    frame = pl.DataFrame({MARKUP: [MARKUP]})
    rule = f"max(\"{MARKUP}\", <, '!')"
    result = rowgate.validate(frame, rule)
    with pytest.raises(rowgate.CheckFailed) as failed:
        rowgate.enforce(frame, rule)
    with pytest.raises(rowgate.RuleError) as wrong:
        rowgate.validate(frame, MARKUP)
    shown = r"<img src=x>$a$ &amp; \x1b[2J\u202e"
    for table in (result, result.checks, rowgate.profile(frame)):
        page = Page(table._repr_html_())
        assert page.tags - {"p"} == {"table", "tr", "th", "td"}
        assert any(shown in text for text in page.texts)
    for text in (repr(result), repr(rowgate.profile(frame)), str(failed.value), str(wrong.value)):
        assert shown in text
        assert "\x1b" not in text


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("uniqe(id)", "did you mean `unique`"),
        ("unique(idd)", "did you mean `id`"),
        ("between(id, 1", "parenthes"),
        ("", "constraint is missing"),
        ("references(id, missing, id)", "missing does not exist"),
        ("check(id, no_such_function(id))", "no_such_function"),
        ("check(word, word::INT > 0)", "Could not convert"),
        ("check(id, true); DROP TABLE frame; --')", "unexpected"),
    ],
)
@pytest.mark.parametrize("function", ["validate", "enforce", "split"])
def test_a_bad_rule_is_named_and_is_no_failed_check(function: str, rule: str, reason: str) -> None:
    with pytest.raises(rowgate.RuleError, match=reason) as raised:
        getattr(rowgate, function)(FRAME, ["unique(id)", rule, "not_null(id)"])
    assert raised.value.rule == rule
    assert str(raised.value).startswith(f"{rule}: ")
    assert "LINE" not in str(raised.value)
    assert not isinstance(raised.value, rowgate.CheckFailed)


def test_a_bad_rule_is_named_in_the_callers_transaction() -> None:
    with (
        rowgate.connect() as db,
        pytest.raises(rowgate.RuleError, match=r"^check\(word, word::INT > 0\): Could not convert"),
    ):
        rowgate.validate(FRAME, ["unique(id)", "check(word, word::INT > 0)"], connection=db.execute("BEGIN"))


def test_split_refuses_what_flag_refuses() -> None:
    with pytest.raises(rowgate.RuleError, match=r"^row_count\(>, 0\): this rule judges the rows together"):
        rowgate.split(FRAME, "row_count(>, 0)")
    with pytest.raises(rowgate.Error, match="already has a column _failed_rules"):
        rowgate.split(rowgate.split(FRAME, "unique(id)")[1], "unique(id)")
    with pytest.raises(ValueError, match="at least one rule"):
        rowgate.split(FRAME, [])


def test_errors_cross_between_processes() -> None:
    for error in (rowgate.CheckFailed(rowgate.validate(FRAME, "unique(id)")), rowgate.RuleError("a()", "no")):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy)) == (type(error), str(error))


def python(code: str, *options: str) -> str:
    done = subprocess.run([sys.executable, *options, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_importing_loads_no_library() -> None:
    libraries = "{'duckdb', 'numpy', 'pandas', 'polars', 'pyarrow'}"
    assert python(f"import sys, rowgate; print({libraries} & sys.modules.keys())") == "set()"


@pytest.mark.parametrize(("library", "needs"), [("polars", ["_polars"]), ("pandas", ["numpy", "dateutil", "six"])])
def test_one_library_is_enough(tmp_path: Path, library: str, needs: list[str]) -> None:
    for installed in Path(pl.__file__).parents[1].iterdir():
        if installed.name.startswith((library, *needs)):
            (tmp_path / installed.name).symlink_to(installed)
    code = f"""import sys; sys.path.append({str(tmp_path)!r})
import rowgate, {library}
frame = {library}.DataFrame({{"n": [1.0, 1.0, float("nan"), 2.0], "word": list("abcd")}})
rules = ["unique(n)", "no_nan(n)"]
print([check.violations for check in rowgate.validate(frame, rules).checks], *rowgate.split(frame, rules)[0]["word"])"""
    assert python(code, "-S") == "[2, 1] d"


@pytest.fixture
def shop(tmp_path: Path) -> Path:
    for name in ["models", "macros", "data"]:
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "rowgate.toml", tmp_path)
    return tmp_path


def test_run_gives_the_programs_report(shop: Path) -> None:
    assert rowgate.run(shop, dry_run=True, vars={"region": "north"}, options=["--threads", "1"]).passed
    assert not rowgate.run(shop, select="orders")
    assert rowgate.run(shop)
    shutil.copy(shop / "data" / "bad_batch" / "orders.csv", shop / "data")
    report = rowgate.run(shop, select=["orders+"], exclude="payments")
    assert (report.status, report.passed) == ("failed", False)
    assert [(model.name, model.status) for model in report.models] == [
        ("orders", "failed"),
        ("daily_revenue", "skipped"),
    ]
    check, as_json = report.models[0].checks[0], report.json["models"][0]["checks"][0]
    assert (check.rule, check.violations, check.samples) == ("primary_key(order_id)", 2, [{"order_id": 5003}])
    assert check.diagnosis is not None
    assert check.diagnosis.cause == "reload"
    assert as_json.keys() <= vars(check).keys()
    assert report.json["models"][0].keys() <= vars(report.models[0]).keys()
    assert "primary_key(order_id)" in repr(report)
    assert "daily_revenue" in Page(report._repr_html_()).texts


def test_run_reports_errors_and_keeps_values_from_being_options(shop: Path) -> None:
    report = rowgate.run(shop, select="--full-refresh")
    assert (report.status, len(report.models)) == ("error", 0)
    assert "--full-refresh" in report.errors[0].message
    with pytest.raises(rowgate.Error, match="gave no report"):
        rowgate.run(shop, options=["--help"])
