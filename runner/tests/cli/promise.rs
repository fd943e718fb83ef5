//! The promise, on random projects and batches: `check` passes after a run that passed, and each
//! table holds the rows that a list in memory does.
//!
//! `shops` and `sales` load `raw_shops` and `raw_sales`. Each sale refers to a shop, perhaps
//! through the view `open_shops`. The view `recent` checks `sales`, and `totals` reads it.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::{btree_map, vec};
use proptest::prelude::{Strategy, any};
use proptest::sample::select;

use crate::support::Sandbox;
use crate::support::random::for_random;

/// An id, and a shop's region or a sale's shop.
type Row = (u8, u8);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Table,
    Append,
    Merge,
    InsertOverwrite,
}

const KINDS: [Kind; 4] = [
    Kind::Table,
    Kind::Append,
    Kind::Merge,
    Kind::InsertOverwrite,
];
const MAX_SALES: usize = 4;

impl Kind {
    fn directives(self) -> &'static str {
        match self {
            Self::Table => "-- @kind: table",
            Self::Append => "-- @kind: append",
            Self::Merge => "-- @kind: merge\n-- @unique_key: id",
            Self::InsertOverwrite => "-- @kind: insert_overwrite\n-- @partition_by: other",
        }
    }

    fn write(self, table: &[Row], batch: &[Row], full_refresh: bool) -> Vec<Row> {
        let is_replaced = |old: &Row| match self {
            Self::Table => true,
            Self::Append => false,
            Self::Merge => batch.iter().any(|new| new.0 == old.0),
            Self::InsertOverwrite => batch.iter().any(|new| new.1 == old.1),
        };
        let mut rows: Vec<Row> = table
            .iter()
            .filter(|old| !full_refresh && !is_replaced(old))
            .chain(batch)
            .copied()
            .collect();
        rows.sort_unstable();
        rows
    }
}

#[derive(Debug, Clone)]
struct Step {
    shops: Vec<Row>,
    sales: Vec<Row>,
    selector: &'static str,
    atomic: bool,
    full_refresh: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Tables {
    shops: Vec<Row>,
    sales: Vec<Row>,
}

impl Tables {
    fn read(project: &Sandbox) -> Self {
        let connection = project.connect();
        let rows = |table: &str| {
            let mut statement = connection
                .prepare(&format!("FROM {table} ORDER BY ALL"))
                .unwrap();
            statement
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))
                .unwrap()
                .map(Result::unwrap)
                .collect()
        };
        Self {
            shops: rows("shops"),
            sales: rows("sales"),
        }
    }

    fn hold(&self) -> bool {
        let shops: BTreeSet<u8> = self.shops.iter().map(|shop| shop.0).collect();
        self.sales.iter().all(|sale| shops.contains(&sale.1)) && self.sales.len() <= MAX_SALES
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let rows = |rows: BTreeMap<u8, u8>| Vec::from_iter(rows);
    let shops = btree_map(0..4_u8, 0..2_u8, 2..5).prop_map(rows);
    let sales = btree_map(0..4_u8, 0..4_u8, 0..3).prop_map(rows);
    let selector = select(
        &[
            "models", "models", "shops+", "shops", "sales", "sales+", "totals",
        ][..],
    );
    let options = (
        proptest::bool::weighted(0.3),
        proptest::bool::weighted(0.25),
    );
    let step = (shops, sales, selector, options).prop_map(
        |(shops, sales, selector, (atomic, full_refresh))| Step {
            shops,
            sales,
            selector,
            atomic,
            full_refresh,
        },
    );
    vec(step, 8)
}

fn project(shops: Kind, sales: Kind, through_view: bool) -> Sandbox {
    let parent = if through_view { "open_shops" } else { "shops" };
    Sandbox::with_models(&[
        ("shops", &format!("{}\nFROM raw_shops", shops.directives())),
        ("open_shops", "-- @kind: view\nFROM shops"),
        (
            "sales",
            &format!(
                "{}\n-- @constraint: references(other, {parent}, id)\nFROM raw_sales",
                sales.directives()
            ),
        ),
        (
            "recent",
            &format!("-- @kind: view\n-- @constraint: row_count(<=, {MAX_SALES})\nFROM sales"),
        ),
        (
            "totals",
            &format!(
                "-- @constraint: compare(n, <=, {MAX_SALES})\nSELECT count(*) AS n FROM recent"
            ),
        ),
    ])
}

fn deliver(project: &Sandbox, shops: &[Row], sales: &[Row]) {
    let table = |name: &str, rows: &[Row]| {
        let inserts: String = rows
            .iter()
            .map(|row| format!("INSERT INTO {name} VALUES {row:?};"))
            .collect();
        format!("CREATE OR REPLACE TABLE {name} (id INT, other INT); {inserts}")
    };
    project.execute(&(table("raw_shops", shops) + &table("raw_sales", sales)));
}

/// `ROWGATE_PROJECTS` sets how many.
#[test]
fn check_passes_after_every_good_run_and_no_row_is_lost() {
    let projects =
        std::env::var("ROWGATE_PROJECTS").map_or(10, |projects| projects.parse().unwrap());
    let inputs = (
        select(&KINDS[..]),
        select(&KINDS[..]),
        any::<bool>(),
        steps(),
    );
    for_random(
        projects,
        inputs,
        |(shop_kind, sale_kind, through_view, steps)| {
            let project = project(shop_kind, sale_kind, through_view);
            deliver(&project, &[(0, 0), (1, 1)], &[(0, 0)]);
            project.text(&["run"], 0);
            let mut before = Tables::read(&project);
            for step in steps {
                deliver(&project, &step.shops, &step.sales);
                let mut arguments = vec!["run", step.selector];
                arguments.extend(step.atomic.then_some("--atomic"));
                arguments.extend(step.full_refresh.then_some("--full-refresh"));
                let (ran, after) = (project.rowgate(&arguments), Tables::read(&project));

                let builds_shops = ["models", "shops+", "shops"].contains(&step.selector);
                let builds_sales = ["models", "shops+", "sales", "sales+"].contains(&step.selector);
                let mut written = before.clone();
                if builds_shops {
                    written.shops = shop_kind.write(&before.shops, &step.shops, step.full_refresh);
                }
                if builds_sales {
                    written.sales = sale_kind.write(&before.sales, &step.sales, step.full_refresh);
                }
                let said = format!("{arguments:?} on {before:?} gave {after:?}:\n{}", ran.text);
                match ran.code {
                    Some(0) => {
                        assert_eq!(after, written, "{said}");
                        // A run of a part cannot answer for what an earlier one, which failed, left
                        // elsewhere.
                        if before.hold() || step.selector == "models" {
                            assert!(after.hold(), "{said}");
                            project.text(&["check"], 0);
                        }
                    }
                    Some(1) if step.atomic => {
                        assert_eq!(after, before, "{said}");
                        assert!(
                            !(before.hold() && written.hold()),
                            "there was nothing to refuse: {said}"
                        );
                    }
                    Some(1) => {
                        assert!(
                            [&before.shops, &written.shops].contains(&&after.shops),
                            "{said}"
                        );
                        assert!(
                            [&before.sales, &written.sales].contains(&&after.sales),
                            "{said}"
                        );
                        let halfway = Tables {
                            shops: written.shops.clone(),
                            sales: before.sales.clone(),
                        };
                        assert!(
                            !(before.hold() && halfway.hold() && written.hold()),
                            "there was nothing to refuse: {said}"
                        );
                    }
                    _ => panic!("{said}"),
                }
                before = after;
            }
        },
    );
}
