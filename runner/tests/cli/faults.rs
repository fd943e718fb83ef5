//! Nothing is lost when the process, the disk or the terminal fails.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Sandbox, assert_mentions};

const SIGKILL: i32 = 9;

const KINDS: [&str; 8] = [
    "snapshot\n-- @unique_key: id",
    "table",
    "view",
    "append",
    "merge\n-- @unique_key: id",
    "delete+insert\n-- @unique_key: id",
    "insert_overwrite\n-- @partition_by: day",
    "microbatch\n-- @event_time: day\n-- @batch_size: year\n-- @begin: 2026-01-01\n-- @lookback: 99",
];

/// More rows than a row group, so that DuckDB writes blocks before it commits. Each version has
/// half new ids. A table sets some of them aside, which the next version's rule would release.
fn write_version(project: &Sandbox, kind: &str, version: u32) {
    let query = format!(
        "SELECT i + {version} * 70000 AS id, {version} AS version, DATE '2026-01-01' + (id % 3)::INT AS day FROM range(140000) r(i)"
    );
    let quarantine = match kind {
        "view" => String::new(),
        _ => format!("-- @quarantine: check(id, id % 100 <> {version})\n"),
    };
    project.model(
        "a",
        &format!(
            "-- @kind: {kind}\n{quarantine}-- @constraint: composite_unique(id, version)\n-- @audit: row_count(>, 0)\n{query}"
        ),
    );
}

fn contents(project: &Sandbox) -> Vec<String> {
    let summary = |table: String| {
        project.rows(&format!(
            "SELECT '{table}', version, count(*), sum(id) FROM {table} GROUP BY ALL ORDER BY ALL"
        ))
    };
    let tables = project.rows("SHOW TABLES");
    tables.into_iter().flat_map(summary).collect()
}

/// `ROWGATE_KILLS` sets how many runs of each kind are killed.
#[test]
fn a_killed_run_leaves_its_table_wholly_old_or_wholly_new() {
    let kills: u32 = std::env::var("ROWGATE_KILLS").map_or(2, |kills| kills.parse().unwrap());
    for (number, kind) in KINDS.into_iter().enumerate() {
        let project = Sandbox::new();
        let restore = || {
            let _ = std::fs::remove_file(project.path("warehouse.duckdb.wal"));
            std::fs::copy(project.path("old.duckdb"), project.path("warehouse.duckdb")).unwrap();
        };
        write_version(&project, kind, 1);
        project.text(&["run"], 0);
        let old = contents(&project);
        std::fs::copy(project.path("warehouse.duckdb"), project.path("old.duckdb")).unwrap();
        write_version(&project, kind, 2);
        let started = Instant::now();
        project.text(&["run"], 0);
        let (length, new) = (started.elapsed(), contents(&project));
        assert_ne!(old, new);
        for kill in 0..kills {
            // Steps of the golden ratio spread any number of kills evenly over the run.
            let share = (f64::from(kill * 7 + number as u32) * 0.618_034).fract();
            let mut delay = length.mul_f64(share * 1.05);
            // A run that ends before its kill proves nothing, so it is repeated with an earlier
            // one.
            loop {
                restore();
                write_version(&project, kind, 2);
                let mut run = project
                    .command(&["run"])
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap();
                std::thread::sleep(delay);
                run.kill().unwrap();
                let status = run.wait().unwrap();
                if status.signal() == Some(SIGKILL) {
                    break;
                }
                assert!(status.success() && !delay.is_zero(), "{kind}: {status}");
                delay = delay * 3 / 4;
            }
            let found = contents(&project);
            assert!(found == old || found == new, "{kind}: {found:?}");
            write_version(&project, kind, 3);
            project.text(&["run"], 0);
        }
    }
}

/// A project with `a` published, whose next run prints a line for `_first` and then works on `a`
/// without end.
fn endless() -> Sandbox {
    let project = Sandbox::with_models(&[("a", "SELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.model("_first", "SELECT 1 AS id");
    project.model(
        "a",
        "SELECT i AS id FROM range(1000000000000000) r(i), _first WHERE hash(i) < 1000",
    );
    project
}

fn send(signal: &str, run: &Child) {
    let status = Command::new("kill")
        .args([signal, &run.id().to_string()])
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn a_second_run_is_refused_and_ctrl_c_rolls_the_first_back() {
    let project = endless();
    let mut first = project
        .command(&["run"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
    assert_mentions(&lines.next().unwrap().unwrap(), &["_first"]);
    for arguments in [&["run"][..], &["check", "a", "-c", "unique(id)"]] {
        assert_mentions(
            &project.text(&[arguments, &["--wait", "0s"]].concat(), 2),
            &[
                "warehouse.duckdb is locked by another process",
                &first.id().to_string(),
            ],
        );
    }
    send("-INT", &first);
    assert_eq!(first.wait().unwrap().code(), Some(130));
    assert_eq!(project.rows("FROM a"), ["1"]);
}

#[test]
fn a_run_waits_for_a_lock_and_says_when_it_gave_up() {
    let project = Sandbox::with_models(&[("a", "SELECT 1")]);
    let holder = project.connect();
    assert_eq!(
        project.json(&["run", "--wait", "1s"], 2)["errors"][0]["cause"],
        "locked"
    );
    let mut run = project
        .command(&["run", "--wait", "5m"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    std::thread::sleep(Duration::from_millis(500));
    assert!(run.try_wait().unwrap().is_none());
    drop(holder);
    assert!(run.wait().unwrap().success());
}

/// Runs rowgate with a cap on the size of any file, which fails a write just as a full disk does.
fn with_full_disk(project: &Sandbox, blocks: u32, arguments: &str) -> (Option<i32>, String) {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments} 2>&1");
    let mut command = Command::new("sh");
    let output = command
        .args(["-c", &script, env!("CARGO_BIN_EXE_rowgate")])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let project = Sandbox::with_models(&[("a", "SELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.model("a", "SELECT hash(i) AS id FROM range(2000000) r(i)");
    let (code, text) = with_full_disk(&project, 4096, "run");
    assert_eq!(code, Some(2), "{text}");
    assert_mentions(&text, &["warehouse.duckdb", "File too large"]);
    assert_eq!(project.rows("FROM a"), ["1"]);

    project.execute("CREATE VIEW keys AS SELECT hash(i) AS id FROM range(5000000) r(i)");
    let (code, text) = with_full_disk(
        &project,
        4096,
        "check keys -c 'unique(id)' --memory-limit 30MB",
    );
    assert_eq!(code, Some(2), "{text}");
    assert_mentions(&text, &["cannot spill keys", "Free some space"]);
    project.text(&["run"], 0);
}

#[test]
fn a_full_disk_or_a_kill_leaves_no_part_of_an_export_or_a_page() {
    let model = |rows: u64| format!("-- @kind: view\n-- @export: out/a.csv\nFROM range({rows})");
    let project = Sandbox::with_models(&[("a", &model(1))]);
    project.text(&["run"], 0);
    project.text(&["report", "-o", "out/page.html"], 0);
    let files =
        || ["out/a.csv", "out/page.html"].map(|file| std::fs::read(project.path(file)).unwrap());
    let before = files();

    project.model("a", &model(u64::from(u32::MAX)));
    for (blocks, command) in [(40_000, "run"), (2, "report -o out/page.html")] {
        let (code, text) = with_full_disk(&project, blocks, command);
        assert!(code == Some(2) && text.contains("File too large"), "{text}");
    }
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 2);

    let mut run = project
        .command(&["run"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !project.path("out/.a.csv.partial").exists() {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(files() == before);
}

#[test]
fn a_full_disk_leaves_no_stub_that_blocks_the_next_try() {
    let project = Sandbox::new();
    assert_eq!(with_full_disk(&project, 0, "init shop").0, Some(2));
    project.text(&["init", "shop"], 0);
    assert_eq!(with_full_disk(&project, 4, "run --project shop").0, Some(2));
    project.text(&["run", "--project", "shop"], 0);
}

/// A project whose every run appends one batch to `a`, and checkpoints as it commits.
fn appending() -> Sandbox {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @kind: append\nSELECT hash(i) AS id FROM range(100000) r(i)",
    )]);
    project.write("rowgate.toml", "[settings]\ncheckpoint_threshold = '1KB'");
    project
}

fn batches(project: &Sandbox) -> usize {
    project.rows("SELECT count(*) // 100000 FROM a")[0]
        .parse()
        .unwrap()
}

/// Whether the write-ahead log holds something that no checkpoint has moved to the database.
fn has_log(project: &Sandbox) -> bool {
    let log = project.path("warehouse.duckdb.wal").metadata();
    log.is_ok_and(|log| log.len() > 0)
}

#[test]
fn the_report_says_whether_a_commit_on_a_full_disk_went_through() {
    let project = appending();
    let mut published = 0;
    let mut faults = 0;
    // The log has room for the batch, but sooner or later the database has none for its checkpoint.
    for _ in 0..8 {
        let (_, text) = with_full_disk(&project, 6000, "run");
        faults += usize::from(text.contains("File too large"));
        published += usize::from(text.contains("✓ a"));
        assert_eq!(batches(&project), published, "{text}");
    }
    assert!(faults > 0, "the disk was never full");
}

#[test]
fn the_report_says_whether_an_interrupted_commit_went_through() {
    let project = appending();
    project.text(&["run"], 0);
    let mut interrupted = 0;
    for _ in 0..40 {
        let before = batches(&project);
        let mut run = project
            .command(&["run"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The log is written as the commit starts.
        while !has_log(&project) && run.try_wait().unwrap().is_none() {}
        if run.try_wait().unwrap().is_none() {
            send("-INT", &run);
        }
        let output = run.wait_with_output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let untrue = if batches(&project) > before {
            "rolled back"
        } else {
            "✓ a"
        };
        assert!(!text.contains(untrue), "{text}");
        // The signal can come too late, and such a run does not count.
        interrupted += usize::from(output.status.code() == Some(130));
        if interrupted == 4 {
            return;
        }
    }
    panic!("only {interrupted} runs were interrupted");
}

#[test]
fn a_read_only_folder_can_be_checked_but_not_built() {
    let project = Sandbox::with_models(&[("a", "-- @constraint: unique(id)\nSELECT 1 AS id")]);
    project.text(&["run"], 0);
    project.model("a", "-- @constraint: unique(id)\nSELECT 2 AS id");
    let set_mode = |path: &str, mode| {
        std::fs::set_permissions(project.path(path), PermissionsExt::from_mode(mode)).unwrap()
    };
    // Permissions do not bind root, so it runs a copy of the program as nobody.
    let is_root = std::os::unix::fs::MetadataExt::uid(&project.path("").metadata().unwrap()) == 0;
    std::fs::copy(env!("CARGO_BIN_EXE_rowgate"), project.path("rowgate")).unwrap();
    let library = format!("libduckdb{}", std::env::consts::DLL_SUFFIX);
    std::fs::copy(
        std::path::Path::new(env!("DUCKDB_LIB_DIR")).join(&library),
        project.path(&library),
    )
    .unwrap();
    let run = |subcommand: &str| {
        let mut command = Command::new("sh");
        command
            .args([
                "-c",
                "LD_LIBRARY_PATH=\"$PWD\" exec ./rowgate \"$0\" 2>&1",
                subcommand,
            ])
            .current_dir(project.path(""));
        let output = if is_root {
            command.uid(65534).gid(65534)
        } else {
            &mut command
        }
        .output()
        .unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    for database_mode in [0o444, 0o666] {
        set_mode("warehouse.duckdb", database_mode);
        set_mode("", 0o555);
        let (checked, (built, text)) = (run("check"), run("run"));
        set_mode("", 0o755);
        assert_eq!(
            (checked.0, built),
            (Some(0), Some(2)),
            "{}{text}",
            checked.1
        );
        assert_mentions(&text, &["Permission denied"]);
    }
    assert_eq!(project.rows("FROM a"), ["1"]);
}

#[test]
fn a_closed_pipe_does_not_stop_the_run_or_change_its_code() {
    let project = Sandbox::with_models(&[
        ("a", "-- @constraint: not_null(id)\nSELECT NULL::INT AS id"),
        ("b", "SELECT 1 AS id"),
    ]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.command(&["run"]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(
        &String::from_utf8(output.stderr).unwrap(),
        &["the output was closed"],
    );
    assert_eq!(project.rows("FROM b"), ["1"]);
}

#[test]
fn quotes_and_escapes_in_names_and_data_stay_text() {
    let (name, column) = (
        "it's \"x\"; --\u{1b}[31m",
        "\"a'); DROP TABLE keep; --\"\"\u{1b}]0;x\u{7}\"",
    );
    let model = format!(
        "-- @kind: merge\n-- @unique_key: {column}\n-- @warning: in_list({column}, '''); DROP TABLE keep; --')\n--   owner: \u{1b}[2J\n\
         SELECT '\u{1b}[2J' || chr(155) || chr(0) || '''' AS {column}"
    );
    let project = Sandbox::with_models(&[(&format!("s'\"/{name}"), &model)]);
    project.execute("CREATE TABLE keep AS SELECT 1");
    let own_styles = regex::Regex::new("\u{1b}\\[(0|1|32|33|9[0-7])m").unwrap();
    for arguments in [
        &["run"][..],
        &["run", "--failures", "it's"],
        &["check"],
        &["check", "--format", "json"],
        &["explain", "models"],
    ] {
        let output = project
            .command(arguments)
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(0), "{text}");
        let without_own_styles = own_styles.replace_all(&text, "");
        assert!(
            !without_own_styles.contains(|ch: char| ch.is_control() && ch != '\n'),
            "{without_own_styles:?}"
        );
    }
    assert_eq!(project.rows("FROM keep"), ["1"]);
}

#[test]
fn an_atomic_run_that_is_stopped_keeps_no_model() {
    for signal in ["-INT", "-KILL"] {
        let project = endless();
        // The file of its warning shows that `_first` is written.
        project.model("_second", "-- @warning: compare(id, >, 1)\nFROM _first");
        let mut command = project.command(&["run", "--atomic", "--failures", "out"]);
        let mut run = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while !project.path("out").exists() {
            assert!(run.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(10));
        }
        send(signal, &run);
        let printed = std::io::read_to_string(run.stdout.take().unwrap()).unwrap();
        assert!(!run.wait().unwrap().success());
        assert!(
            !printed.contains('✓') && !printed.contains("published"),
            "{printed}"
        );
        assert_eq!(
            project.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"),
            ["a"]
        );
    }
}
