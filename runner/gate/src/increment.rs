//! Adds a batch to a table that keeps its rows, judging the table as it would be after the write.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Relation, Storage};
use rowgate_engine::{Alteration, Draft, Replaced, Staged};
use rowgate_project::window::START_MARK;
use rowgate_project::{Declared, Stage};

use crate::build::{Build, Change, Verdict};
use crate::conform::{Conformed, conform};
use crate::judge::Judged;
use crate::load::{self, Load, has_zone};
use crate::outcome::Status;
use crate::{Rows, old_rows};

/// A staged batch, in the columns and types that its table will have.
struct Batch {
    load: Load,
    staged: Staged,
    relation: Relation,
    conformed: Conformed,
}

pub fn add(build: &Build, draft: &mut dyn Draft) -> Result<Verdict> {
    let old = build.describe(&Staged {
        table: build.table.clone(),
        rows: Some(build.old_rows),
    })?;
    let Batch {
        load,
        staged,
        relation: batch,
        conformed,
    } = stage(build, draft, &old)?;
    let window = load.inspect(build, &batch)?;
    let is_altered = !conformed.alterations.is_empty();
    let mut kept = Relation {
        from: conformed.old_rows,
        storage: old.storage,
        ..batch.clone()
    };
    let empties_windows = load.empties_windows(build, &kept, &batch)?;
    let (mut change, mut alterations) = (Change::Nothing, Vec::new());
    if staged.rows != Some(0) || empties_windows {
        let replaced = load.replaced(build);
        alterations = conformed.alterations;
        change = change_of(&replaced, &alterations);
        kept.from = draft.make_room(&alterations, &replaced, &staged.table)?;
    }
    let table = union(build, &kept, &batch);
    let rows = Rows {
        batch: &batch,
        table: &table,
        // Altered rows are not at fault for what the alteration did to them.
        kept: (!is_altered).then_some(&kept),
        replaces_rows: !matches!(change, Change::Nothing | Change::Adds),
        window: window.as_ref(),
        baseline: build.baseline(),
    };
    let judge = build.judge();
    let is_judged_before_write =
        |check: &Declared| check.stage == Stage::Constraint && !needs_write(build, check);
    let mut judged = judge.judge(rows, is_judged_before_write);

    let mut written = table.clone();
    if change != Change::Nothing
        && (!judged.blocks()
            || build
                .body
                .checks
                .iter()
                .any(|check| needs_write(build, check)))
    {
        match draft.add(&staged.table) {
            Ok(name) => {
                written.from = name.sql(build.engine.dialect());
                build.expose_to_checks(draft)?;
            }
            // The table's own key may refuse the batch too. The failed check says more.
            Err(_) if judged.blocks() => {}
            Err(error) => return Err(error.into()),
        }
    }
    if !build.body.checks.iter().all(is_judged_before_write) {
        // The old rows can no longer be told from the batch's.
        let rows = Rows {
            table: &written,
            kept: None,
            ..rows
        };
        judged.reports.extend(
            judge
                .judge(rows, |check| !is_judged_before_write(check))
                .reports,
        );
    }
    if !judged.blocks() {
        judge_old_rows(build, &written, change, &alterations, &mut judged);
    }
    let before_removal = staged.rows.map(|added| build.old_rows + added);
    Ok(Verdict {
        batch_rows: staged.rows,
        removed_rows: before_removal
            .zip(judged.table_rows)
            .map(|(before, after)| before.saturating_sub(after)),
        judged,
        change,
        remarks: alterations.iter().map(ToString::to_string).collect(),
        loaded_at: load.loaded_at,
    })
}

/// SQL or a view that names the model's own table sees the batch only once that is written.
fn needs_write(build: &Build, check: &Declared) -> bool {
    check.may_query_tables() || build.reads_own_table_by_name(check)
}

fn change_of(replaced: &Replaced, alterations: &[Alteration]) -> Change {
    match replaced {
        _ if !alterations.is_empty() => Change::Anything,
        Replaced::Nothing => Change::Adds,
        Replaced::SameKey { .. } => Change::ReplacesByKey,
        Replaced::Where(_) => Change::Anything,
    }
}

fn union(build: &Build, kept: &Relation, batch: &Relation) -> Relation {
    let names: Vec<String> = batch
        .columns
        .iter()
        .map(|column| build.engine.dialect().identifier(&column.name))
        .collect();
    let list = names.join(", ");
    Relation {
        from: format!(
            "(SELECT {list} FROM {} UNION ALL SELECT {list} FROM {})",
            kept.from, batch.from
        ),
        storage: if batch.storage == Storage::Small {
            kept.storage
        } else {
            batch.storage
        },
        ..batch.clone()
    }
}

fn stage(build: &Build, draft: &mut dyn Draft, old: &Relation) -> Result<Batch> {
    let whole_days = load::fills_whole_days(build, draft, Some(old))?;
    let time_type =
        |relation: &Relation| load::event_time(build, relation).map(|time| time.sql_type.clone());
    let mut cut_type = time_type(old);
    // If the batch widens the event time, its rows are cut again, by the wider type.
    for _ in 0..2 {
        let batch = stage_load(
            build,
            draft,
            old,
            Load::plan(build, whole_days, cut_type.as_deref())?,
        )?;
        if time_type(&batch.relation) == cut_type || time_type(&batch.relation).is_none() {
            return Ok(batch);
        }
        cut_type = time_type(&batch.relation);
    }
    Err(changed_time_type(build))
}

fn stage_load(build: &Build, draft: &mut dyn Draft, old: &Relation, load: Load) -> Result<Batch> {
    let mut staged = draft
        .stage(&load.query)
        .map_err(|error| build.in_query(error, &load))?;
    let mut relation = build.describe(&staged)?;
    let conformed = conform(build, old, &relation)?;
    if let Some(query) = &conformed.query {
        let zone = |relation: &Relation| {
            load::event_time(build, relation).map(|time| has_zone(&time.sql_type))
        };
        let zone_before = zone(&relation);
        staged = draft.stage(query)?;
        relation = build.describe(&staged)?;
        // Such a query picks each window's rows itself, before the cast moves some of them into another window.
        if build.body.query().contains(START_MARK)
            && zone_before.is_some()
            && zone(&relation) != zone_before
        {
            return Err(changed_time_type(build));
        }
    }
    Ok(Batch {
        load,
        staged,
        relation,
        conformed,
    })
}

fn changed_time_type(build: &Build) -> Problem {
    Problem::new("the event time has another type in the batch than in the table, which puts rows in other windows")
        .help("give it the table's type in the model, or alter the table's column")
        .at(build.model.write.key_place.clone())
}

/// Judges once more, on the whole table, the row constraints that the write can make old rows break. The batch has been
/// judged on its own, so that it cannot hide in their `coverage`.
fn judge_old_rows(
    build: &Build,
    table: &Relation,
    change: Change,
    alterations: &[Alteration],
    judged: &mut Judged,
) {
    let reason = |check: &Declared| old_rows::reason(build, check, change, alterations);
    if !build
        .body
        .checks
        .iter()
        .any(|check| reason(check).is_some())
    {
        return;
    }
    let whole = build
        .judge()
        .judge(Rows::all_of(table, build.baseline()), |check| {
            reason(check).is_some()
        });
    for (index, mut report) in whole
        .reports
        .into_iter()
        .filter(|(_, report)| report.status != Status::Passed)
    {
        report.help = reason(&build.body.checks[index])
            .map(|reason| format!("the old rows were judged too, because {reason}"));
        judged.reports.retain(|(of_batch, _)| *of_batch != index);
        judged.reports.push((index, report));
    }
}
