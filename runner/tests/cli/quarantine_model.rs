//! Random batches, mends and late parents through each kind, beside a quarantine kept in lists:
//! every row is published, waiting or superseded, exactly once.

use proptest::collection::vec;
use proptest::prelude::Strategy;

use crate::support::Sandbox;
use crate::support::random::for_random;

const RULES: &str = "-- @quarantine: compare(amount, >=, 0)
-- @quarantine: references(parent, parents, id)
-- @quarantine: unique(id)
-- @quarantine_limit: 100%";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    id: i32,
    day: i32,
    parent: i32,
    amount: i32,
}

#[derive(Debug, Clone)]
struct Step {
    /// `None` sends the batch before it again.
    batch: Option<Vec<Row>>,
    /// The parents' ids are those below this number.
    parents: i32,
    /// Whether someone updates the waiting rows' negative amounts first.
    mends: bool,
    /// The first day that a microbatch loads.
    first_day: i32,
    atomic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Table,
    Append,
    Merge,
    DeleteInsert,
    InsertOverwrite,
    Microbatch,
}

impl Kind {
    fn directives(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Append => "append",
            Self::Merge => "merge\n-- @unique_key: id",
            Self::DeleteInsert => "delete+insert\n-- @unique_key: parent",
            Self::InsertOverwrite => "insert_overwrite\n-- @partition_by: day",
            Self::Microbatch => {
                "microbatch\n-- @event_time: day\n-- @batch_size: day\n-- @begin: 2026-01-01"
            }
        }
    }

    fn supersedes(self, new: &Row, old: &Row) -> bool {
        match self {
            Self::Table => true,
            Self::Append => new == old,
            Self::Merge => new.id == old.id,
            Self::DeleteInsert => new.parent == old.parent,
            Self::InsertOverwrite | Self::Microbatch => new.day == old.day,
        }
    }
}

#[derive(Debug, Default, PartialEq)]
struct Tables {
    published: Vec<Row>,
    waiting: Vec<Row>,
}

impl Tables {
    fn run(&mut self, kind: Kind, batch: &[Row], step: &Step) {
        let mut batch = batch.to_vec();
        if kind == Kind::Microbatch {
            batch.retain(|row| row.day >= step.first_day);
        }
        let is_superseded = |old: &Row| batch.iter().any(|new| kind.supersedes(new, old));
        match kind {
            Kind::Table => *self = Self::default(),
            Kind::Append | Kind::Merge => {}
            Kind::Microbatch => self.published.retain(|old| old.day < step.first_day),
            _ => self.published.retain(|old| !is_superseded(old)),
        }
        let mut retried = std::mem::take(&mut self.waiting);
        retried.retain(|old| !is_superseded(old));
        self.sift(kind, &batch, step.parents);
        self.sift(kind, &retried, step.parents);
        self.published.sort_unstable();
        self.waiting.sort_unstable();
    }

    fn sift(&mut self, kind: Kind, rows: &[Row], parents: i32) {
        let is_valid = |row: &Row| row.amount >= 0 && row.parent < parents;
        let published = self.published.clone();
        for row in rows {
            let has_id = |other: &&Row| other.id == row.id;
            let copies = rows.iter().filter(|row| is_valid(row)).filter(has_id);
            let is_taken = kind != Kind::Merge && published.iter().any(|old| old.id == row.id);
            if is_valid(row) && copies.count() == 1 && !is_taken {
                self.published.retain(|old| old.id != row.id);
                self.published.push(*row);
            } else {
                self.waiting.push(*row);
            }
        }
    }

    fn read(project: &Sandbox) -> Self {
        let connection = project.connect();
        let rows = |table: &str| {
            let query =
                format!("SELECT id, day(day) - 1, parent, amount FROM {table} ORDER BY ALL");
            let mut statement = connection.prepare(&query).unwrap();
            let rows = statement.query_map([], |row| {
                Ok(Row {
                    id: row.get(0)?,
                    day: row.get(1)?,
                    parent: row.get(2)?,
                    amount: row.get(3)?,
                })
            });
            rows.unwrap().map(Result::unwrap).collect()
        };
        Self {
            published: rows("sales"),
            waiting: rows("sales__quarantine"),
        }
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let row = (0..8, 0..3, 0..5, -1..4).prop_map(|(id, day, parent, amount)| Row {
        id,
        day,
        parent,
        amount,
    });
    let batch = proptest::option::weighted(0.85, vec(row, 0..5));
    let seldom = || proptest::bool::weighted(0.3);
    let steps = vec((batch, seldom(), seldom(), 0..3, seldom()), 7);
    steps.prop_map(|steps| {
        let mut parents = 2;
        let mut step = |(batch, parent_arrives, mends, first_day, atomic)| {
            parents += i32::from(parent_arrives);
            Step {
                batch,
                parents,
                mends,
                first_day,
                atomic,
            }
        };
        steps.into_iter().map(&mut step).collect()
    })
}

fn deliver(project: &Sandbox, batch: &[Row], parents: i32) {
    let mut sql = format!(
        "CREATE OR REPLACE TABLE parents AS SELECT range::INT AS id FROM range({parents});
         CREATE OR REPLACE TABLE source (id INT, day DATE, parent INT, amount INT);"
    );
    for row in batch {
        sql += &format!(
            "INSERT INTO source VALUES ({}, DATE '2026-01-01' + {}, {}, {});",
            row.id, row.day, row.parent, row.amount
        );
    }
    project.execute(&sql);
}

/// `ROWGATE_PROJECTS` sets how many projects there are of each kind.
fn agrees_with_the_lists(kind: Kind) {
    let projects = std::env::var("ROWGATE_PROJECTS").map_or(2, |count| count.parse().unwrap());
    for_random(projects, steps(), |steps| {
        let model = format!("-- @kind: {}\n{RULES}\nFROM source", kind.directives());
        let project = Sandbox::with_models(&[("sales", &model)]);
        let (mut expected, mut batch) = (Tables::default(), Vec::new());
        for step in steps {
            if step.mends && !expected.waiting.is_empty() {
                project.execute("UPDATE sales__quarantine SET amount = abs(amount)");
                for row in &mut expected.waiting {
                    row.amount = row.amount.abs();
                }
            }
            batch = step.batch.clone().unwrap_or(batch);
            deliver(&project, &batch, step.parents);

            let start = format!("2026-01-0{}", step.first_day + 1);
            let mut arguments = vec!["run"];
            arguments.extend(step.atomic.then_some("--atomic"));
            if kind == Kind::Microbatch {
                arguments.extend(["--allow-empty-windows", "--event-time-start", &start]);
                arguments.extend(["--event-time-end", "2026-01-04"]);
            }
            let said = project.text(&arguments, 0);
            expected.run(kind, &batch, &step);
            assert_eq!(Tables::read(&project), expected, "{step:?}\n{said}");
            project.text(&["check"], 0);
        }
    });
}

#[test]
fn table() {
    agrees_with_the_lists(Kind::Table);
}

#[test]
fn append() {
    agrees_with_the_lists(Kind::Append);
}

#[test]
fn merge() {
    agrees_with_the_lists(Kind::Merge);
}

#[test]
fn delete_insert() {
    agrees_with_the_lists(Kind::DeleteInsert);
}

#[test]
fn insert_overwrite() {
    agrees_with_the_lists(Kind::InsertOverwrite);
}

#[test]
fn microbatch() {
    agrees_with_the_lists(Kind::Microbatch);
}
