//! Models that replace whole windows of time. The table `src` is each run's batch.

use super::incremental::{load, loaded};
use crate::support::{Sandbox, assert_mentions};

const DAILY: &str =
    "-- @kind: microbatch\n-- @event_time: seen\n-- @batch_size: day\n-- @begin: 2026-03-01";
const MARCH_1_AND_2: [&str; 4] = [
    "--event-time-start",
    "2026-03-01",
    "--event-time-end",
    "2026-03-03",
];

#[test]
fn microbatch_replaces_whole_utc_windows() {
    let project = Sandbox::with_models(&[("a", &format!("{DAILY}\nFROM src"))]);
    project.write("rowgate.toml", "[settings]\nTimeZone = 'Pacific/Auckland'");
    let batch = |version: u8| {
        format!("SELECT {version} AS version, unnest(['2026-02-28 23:59Z', '2026-03-01 00:00Z', '2026-03-02 00:00Z', '2026-03-02 23:59Z',
                 '2026-03-03 00:00Z', (now() - INTERVAL 24 HOUR)::VARCHAR, (now() + INTERVAL 49 HOUR)::VARCHAR])::TIMESTAMPTZ AS seen")
    };
    let versions = || project.rows("SELECT version FROM a ORDER BY seen").concat();
    load(&project, &batch(1), &[], 0);
    assert_eq!(versions(), "11111", "from `begin` to now");
    load(&project, &batch(2), &[], 0);
    assert_eq!(versions(), "11112", "today and one window back");
    load(
        &project,
        &batch(3),
        &[
            "--event-time-start",
            "2026-03-02 06:00",
            "--event-time-end",
            "2026-03-02 07:00",
        ],
        0,
    );
    assert_eq!(versions(), "13312");
    project.execute("COMMENT ON TABLE a IS 'Built by rowgate: kind=microbatch rows=5 loaded_at=2026-03-03T08:00:00'");
    load(&project, &batch(4), &[], 0);
    assert_eq!(versions(), "13344", "runs that were missed are made up for");
    assert_mentions(
        &load(
            &project,
            "SELECT 5 AS version, NULL::TIMESTAMPTZ AS seen",
            &[],
            2,
        )
        .to_string(),
        &["belong to no window"],
    );
}

#[test]
fn a_bad_window_cannot_hide_in_the_coverage_of_good_ones() {
    let project = Sandbox::new();
    project.execute("CREATE TABLE known AS FROM range(98) r(id)");
    for rule in ["compare(id, <, 98)", "references(id, known, id)"] {
        project.model(
            "a",
            &format!("{DAILY}\n-- @constraint: {rule} coverage 90%\nFROM src"),
        );
        load(
            &project,
            "SELECT id, DATE '2026-03-01' + (id // 98)::INT AS seen FROM range(100) r(id)",
            &[],
            1,
        );
        load(
            &project,
            "SELECT id, DATE '2026-03-01' + (id % 2)::INT AS seen FROM range(100) r(id)",
            &["--full-refresh"],
            0,
        );
        project.execute("DROP TABLE a");
    }
}

#[test]
fn a_window_is_emptied_only_on_request() {
    let days = "SELECT unnest([DATE '2026-03-01', DATE '2026-03-02', DATE '2026-03-03']) AS seen";
    let project = loaded(DAILY, days);
    let (one_day, no_day) = (
        "SELECT DATE '2026-03-01' AS seen",
        "SELECT DATE '2026-03-01' AS seen WHERE false",
    );
    let refusal = |batch| load(&project, batch, &MARCH_1_AND_2, 2)["errors"][0]["message"].clone();
    assert_eq!(
        refusal(one_day),
        "the batch would empty 1 window that held rows: 2026-03-02"
    );
    assert_eq!(
        refusal(no_day),
        "the batch would empty 2 windows that held rows: 2026-03-01, 2026-03-02"
    );
    assert!(
        !project
            .rows("SELECT message FROM _rowgate.models")
            .concat()
            .contains("2026")
    );
    project.model("a", &format!("{DAILY}\n-- @tags: pii\nFROM src"));
    let masked = "the batch would empty 1 window that held rows (the details are hidden, because of the tag pii)";
    assert_eq!(refusal(one_day), masked);
    let report = load(
        &project,
        no_day,
        &[&MARCH_1_AND_2[..], &["--allow-empty-windows"]].concat(),
        0,
    );
    assert_eq!(report["models"][0]["removed_row_count"], 2);
    assert_eq!(project.rows("FROM a"), ["2026-03-03"]);
}

#[test]
fn rows_are_cast_before_they_are_cut_to_windows() {
    let project = Sandbox::with_models(&[("a", &format!("{DAILY}\nFROM src"))]);
    project.write("rowgate.toml", "[settings]\nTimeZone = 'Asia/Tokyo'");
    let hours = "SELECT id, TIMESTAMP '2026-03-01' + to_hours(id) AS seen FROM range(72) r(id)";
    load(&project, hours, &[], 0);
    load(
        &project,
        &format!("SELECT id, seen AT TIME ZONE 'Asia/Tokyo' AS seen FROM ({hours})"),
        &MARCH_1_AND_2,
        0,
    );
    assert_eq!(
        project.rows(&format!(
            "SELECT count(*), (SELECT count(*) FROM ({hours} EXCEPT FROM a)) FROM a"
        )),
        ["72|0"]
    );
}

#[test]
fn an_hourly_model_of_dates_loads_whole_days() {
    let today =
        |rows: u8| format!("SELECT (now() AT TIME ZONE 'UTC')::DATE AS seen FROM range({rows})");
    let project = loaded(&DAILY.replace("day", "hour"), &today(1));
    assert_eq!(project.rows("SELECT count(*) FROM a"), ["1"]);
    load(&project, &today(3), &[], 0);
    assert_eq!(project.rows("SELECT count(*) FROM a"), ["3"]);
}

#[test]
fn the_windows_after_a_first_load_of_chosen_ones_are_not_skipped() {
    let project = Sandbox::with_models(&[("a", &format!("{DAILY}\nFROM src"))]);
    let days = "SELECT DATE '2026-03-01' + day::INT AS seen FROM range(6) r(day)";
    load(&project, days, &MARCH_1_AND_2, 0);
    load(
        &project,
        days,
        &[
            "--event-time-start",
            "2026-03-03",
            "--event-time-end",
            "2026-03-04",
        ],
        0,
    );
    let report = load(&project, days, &[], 0);
    assert_eq!(
        (
            &report["models"][0]["row_count"],
            &report["models"][0]["table_row_count"]
        ),
        (&3.into(), &6.into())
    );
}
