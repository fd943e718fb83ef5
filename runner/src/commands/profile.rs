//! `rowgate profile`

use std::time::Instant;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::profile::{Accuracy, EXACT_ROWS};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Privacy, Relation, Rule, column_list};
use rowgate_engine::Access;
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome};
use rowgate_gate::profile::{self, Key, Profile, Profiler};
use rowgate_gate::{Judge, Listing, Rows};
use rowgate_project::{Declared, Macros, Stage};

use super::CommandResult;
use super::recording::Recording;
use crate::arguments::Common;
use crate::report::Output;
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate profile orders.csv                   counts, duplicates and keys
  rowgate profile orders.csv --suggest         annotations that hold today
  rowgate profile orders --columns 'customer_id, ordered_on'
  rowgate profile 'events/*.parquet' --key event_id";

/// Show each column's NULLs, distinct values and duplicates, and find the keys
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A table, or a CSV, Parquet or JSON file or glob
    relation: String,
    /// Profile only this column, or these columns together. May be given several times
    #[arg(long, value_name = "COLUMNS")]
    columns: Vec<String>,
    /// Declare a key besides those of the table's model. If it repeats, the exit code is 1
    #[arg(long = "key", value_name = "COLUMNS")]
    keys: Vec<String>,
    /// How many of each column's most frequent duplicates to show
    #[arg(long, value_name = "N", default_value_t = 3)]
    top: u32,
    /// Count every column exactly, however many rows there are
    #[arg(long)]
    exact: bool,
    /// Estimate every column that is not a declared key
    #[arg(long, conflicts_with = "exact")]
    approx: bool,
    /// Print annotations that hold today, ready to paste into a model
    #[arg(long, conflicts_with = "columns")]
    suggest: bool,
    #[command(flatten)]
    recording: Recording,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let (started, source) = (Instant::now(), Source::parse(&options.relation)?);
    let mut workspace = Workspace::open(common)?;
    let Known {
        model,
        mut declared,
        privacy,
        macros,
    } = known(&source, &mut workspace, output)?;
    let mut report = model.unwrap_or_else(|| ModelOutcome {
        name: options.relation.clone(),
        ..Default::default()
    });
    for key in &options.keys {
        declared.push(Declared::new(
            Rule::unique(column_list(key)?),
            Stage::Constraint,
            None,
        ));
    }
    let access = match source {
        Source::File { .. } => Access::FilesOnly,
        Source::Table(_) if workspace.config.attach.is_empty() => Access::Read,
        Source::Table(_) => Access::ReadIfThere,
    };
    let engine = workspace.connect(&macros, options.recording.access(access, &workspace)?)?;
    engine.monitor().show(format!("profiling {}", report.name));
    let relation = engine
        .describe(&source)
        .map_err(|error| Problem::from(error).revealed(&privacy))?;
    let (engine, listing) = (engine.as_ref(), &Listing::NotOffered);
    let judge = Judge {
        engine,
        name: &report.name,
        own_table: None,
        declared: &declared,
        privacy: privacy.clone(),
        listing,
    };
    let (rows, is_key) = (
        Rows::all_of(&relation, Baseline::Unknown),
        |check: &Declared| check.rule.definition.family == Family::Key,
    );
    let keys = declared
        .iter()
        .filter(|check| is_key(check))
        .map(|check| positions(&check.rule.args.columns, &relation));
    let keys = keys.collect::<Result<Vec<Key>>>()?;
    let profile = Profiler::new(engine, &source, &relation, &judge.privacy)
        .and_then(|profiler| options.profile(&profiler, &relation, &keys))
        .map_err(|problem| problem.revealed(&judge.privacy))?;
    if !keys.is_empty() {
        report.checks = judge
            .judge(rows, is_key)
            .reports
            .into_iter()
            .map(|(_, check)| check)
            .collect();
    }
    report.row_count = profile.columns.first().map(|column| column.row_count);
    report.profile = Some(profile);
    report.settle(started, &privacy);
    output.model(Action::Profile, &report);
    let mut report = Outcome::new(Action::Profile, vec![report]);
    report.warnings.extend(
        relation
            .skipped()
            .iter()
            .map(|lines| Problem::new(&lines.note)),
    );
    Ok(output.finish(&options.recording.keep(report, engine)))
}

/// What the project says about the relation.
#[derive(Default)]
struct Known {
    model: Option<ModelOutcome>,
    declared: Vec<Declared>,
    privacy: Privacy,
    macros: Macros,
}

fn known(
    source: &Source,
    workspace: &mut Workspace,
    output: &Output,
) -> std::result::Result<Known, Problems> {
    let (Source::Table(table), true) = (source, workspace.has_project()) else {
        return Ok(Known::default());
    };
    let project = workspace.load_project(output)?;
    // A view's paths start at the project.
    workspace.enter()?;
    let parser = workspace.parser()?;
    let privacy = project.privacy_of(table, parser);
    let Some(model) = project
        .graph
        .find(table, parser)
        .map(|index| &project.nodes[index])
    else {
        return Ok(Known {
            privacy,
            ..Known::default()
        });
    };
    let declared = model.body_when(true).checks.clone();
    Ok(Known {
        model: Some(ModelOutcome::of_model(model)),
        declared,
        privacy,
        macros: project.macros,
    })
}

fn positions(names: &[String], relation: &Relation) -> Result<Key> {
    let position = |name: &String| {
        let column = relation.column(name)?;
        Ok(relation
            .columns
            .iter()
            .take_while(|other| other.name != column.name)
            .count())
    };
    names.iter().map(position).collect()
}

impl Options {
    fn profile(
        &self,
        profiler: &Profiler,
        relation: &Relation,
        declared: &[Key],
    ) -> Result<Profile> {
        let chosen = self
            .columns
            .iter()
            .map(|list| positions(&column_list(list)?, relation));
        let chosen = chosen.collect::<Result<Vec<Key>>>()?;
        let width = relation.columns.len();
        let mut keys = if chosen.is_empty() {
            (0..width).map(|at| vec![at]).collect()
        } else {
            chosen.clone()
        };
        for key in declared {
            keys.extend((!keys.contains(key)).then(|| key.clone()));
        }
        let accuracy = match (self.exact, self.approx) {
            (true, _) => Accuracy::Exact,
            (_, true) => Accuracy::Estimate,
            _ => Accuracy::AsNeeded,
        };
        let mut profile = Profile {
            columns: profiler.measure(&keys, declared, accuracy)?,
            ..Profile::default()
        };
        for (key, column) in keys.iter().zip(&mut profile.columns) {
            // Listing them means grouping every row, which is what an estimate is there to avoid.
            let is_affordable =
                !column.is_estimate || column.row_count <= EXACT_ROWS || chosen.contains(key);
            if self.top > 0 && column.uniqueness < 1.0 && is_affordable {
                column.duplicates = profiler.duplicates(key, self.top.into())?;
            }
        }
        if chosen.is_empty() {
            profile.keys = Some(profile::find_keys(profiler, &profile.columns[..width])?);
        }
        if self.suggest {
            profile.suggestions = profile::suggest(profiler, &profile)?;
        }
        Ok(profile)
    }
}
