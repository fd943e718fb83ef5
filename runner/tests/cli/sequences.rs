//! Random sequences of good and bad batches through each kind, against a list in memory.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::strategy::Strategy;

use crate::support::Sandbox;
use crate::support::random::for_random;

#[derive(Debug, Clone, Copy)]
struct Row {
    key: (Option<u8>, u8),
    day: u8,
    code: u8,
    amount: i8,
}

struct Kind {
    directives: &'static str,
    /// Whether the batch replaces the old row.
    replaces: fn(&Row, &[Row]) -> bool,
}

const KINDS: [Kind; 6] = [
    Kind {
        directives: "@kind: table",
        replaces: |_, _| true,
    },
    Kind {
        directives: "@kind: append",
        replaces: |_, _| false,
    },
    Kind {
        directives: "@kind: merge\n-- @unique_key: a, b",
        replaces: |old, batch| batch.iter().any(|new| new.key == old.key),
    },
    Kind {
        directives: "@kind: delete+insert\n-- @unique_key: a, b",
        replaces: |old, batch| batch.iter().any(|new| new.key == old.key),
    },
    Kind {
        directives: "@kind: insert_overwrite\n-- @partition_by: a",
        replaces: |old, batch| batch.iter().any(|new| new.key.0 == old.key.0),
    },
    Kind {
        directives: "@kind: microbatch\n-- @event_time: day\n-- @batch_size: day\n-- @begin: 2026-01-01",
        replaces: |_, _| false,
    },
];

impl Row {
    fn text(&self) -> String {
        let first = self
            .key
            .0
            .map_or("NULL".to_owned(), |part| part.to_string());
        format!(
            "{first}|{}|2026-01-0{}|{}|{}",
            self.key.1, self.day, self.code, self.amount
        )
    }
}

/// The table after the run, or `None` if the run must be refused. A microbatch run loads the window
/// `day`.
fn expected(
    kind: &Kind,
    table: &[Row],
    batch: &[Row],
    day: u8,
    full_refresh: bool,
) -> Option<Vec<Row>> {
    let is = |name: &str| kind.directives.contains(name);
    let batch: Vec<Row> = batch
        .iter()
        .filter(|row| !is("microbatch") || row.day == day)
        .copied()
        .collect();
    let goes = |old: &Row| (kind.replaces)(old, &batch) || is("microbatch") && old.day == day;
    let stays = |old: &&Row| !full_refresh && !is("table") && !goes(old);
    let after: Vec<Row> = table.iter().filter(stays).chain(&batch).copied().collect();
    let codes: HashSet<_> = after.iter().map(|row| row.code).collect();
    let keys: HashSet<_> = after
        .iter()
        .map(|row| row.key)
        .filter(|key| key.0.is_some())
        .collect();
    (codes.len() == after.len()
        && batch.iter().all(|row| row.amount >= 0)
        && (!is("merge") || keys.len() == after.len()))
    .then_some(after)
}

#[test]
fn each_kind_keeps_what_the_list_keeps() {
    let row = (
        weighted(0.85, 0..3_u8),
        0..2_u8,
        1..3_u8,
        0..25_u8,
        -1..15_i8,
    )
        .prop_map(|(a, b, day, code, amount)| Row {
            key: (a, b),
            day,
            code,
            amount,
        });
    let run = (vec(row, 0..4), 1..3_u8, proptest::bool::weighted(0.1));
    for_random(3, vec(run, 9), |runs| {
        for kind in &KINDS {
            let checks = "-- @constraint: unique(code)\n-- @constraint: compare(amount, >=, 0)";
            let columns = "{a: 'INT', b: 'INT', day: 'DATE', code: 'INT', amount: 'INT'}";
            let query = format!(
                "FROM read_csv('batch.csv', delim = '|', nullstr = 'NULL', auto_detect = false, columns = {columns})"
            );
            let project = Sandbox::with_models(&[(
                "t",
                &format!("-- {}\n{checks}\n{query}", kind.directives),
            )]);
            let mut table: Option<Vec<Row>> = None;
            for (batch, day, full_refresh) in &runs {
                project.write(
                    "batch.csv",
                    batch
                        .iter()
                        .map(|row| row.text() + "\n")
                        .collect::<String>(),
                );
                let (start, end) = (format!("2026-01-0{day}"), format!("2026-01-0{}", day + 1));
                let mut arguments = vec![
                    "run",
                    "--allow-empty-windows",
                    "--event-time-start",
                    &start,
                    "--event-time-end",
                    &end,
                ];
                arguments.extend(full_refresh.then_some("--full-refresh"));
                let after = expected(
                    kind,
                    table.as_deref().unwrap_or_default(),
                    batch,
                    *day,
                    *full_refresh,
                );
                project.text(&arguments, i32::from(after.is_none()));
                table = after.or(table);
                if let Some(table) = &table {
                    let (mut found, mut wanted) = (
                        project.rows("FROM t"),
                        table.iter().map(Row::text).collect::<Vec<_>>(),
                    );
                    found.sort();
                    wanted.sort();
                    assert_eq!(found, wanted, "{}", kind.directives);
                }
            }
        }
    });
}
