//! `rowgate profile`

use rowgate_constraints::problem::Problems;
use rowgate_constraints::profile::Accuracy;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Privacy, Rule, column_list};
use rowgate_engine::Access;
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome};
use rowgate_gate::profile::Request;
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
    let source = Source::parse(&options.relation)?;
    let mut workspace = Workspace::open(common)?;
    let Known {
        model,
        mut declared,
        privacy,
        macros,
    } = known(&source, &mut workspace, output)?;
    for key in &options.keys {
        declared.push(Declared::new(
            Rule::unique(column_list(key)?),
            Stage::Constraint,
            None,
        ));
    }
    let access = match source {
        Source::File { .. } => Access::FilesOnly,
        Source::Table(_) => workspace.access_to_tables(),
    };
    let engine = workspace.connect(&macros, options.recording.access(access, &workspace)?)?;
    let columns = options.columns.iter().map(|list| column_list(list));
    let request = Request {
        source,
        declared,
        privacy,
        columns: columns.collect::<Result<_, _>>()?,
        accuracy: options.accuracy(),
        top: options.top.into(),
        suggest: options.suggest,
    };
    let named = model.unwrap_or_else(|| ModelOutcome::of_relation(options.relation.clone()));
    let profiled = request.run(engine.as_ref(), named)?;
    output.model(Action::Profile, &profiled);
    let outcome = Outcome::new(Action::Profile, vec![profiled]);
    Ok(output.finish(&options.recording.keep(outcome, engine.as_ref())))
}

/// What the project says about the relation.
#[derive(Default)]
struct Known {
    model: Option<ModelOutcome>,
    declared: Vec<Declared>,
    privacy: Privacy,
    macros: Macros,
}

fn known(source: &Source, workspace: &mut Workspace, output: &Output) -> Result<Known, Problems> {
    let (Source::Table(table), true) = (source, workspace.has_project()) else {
        return Ok(Known::default());
    };
    let project = workspace.load_project(output)?;
    // A view's paths start at the project.
    workspace.enter()?;
    let parser = workspace.parser()?;
    let privacy = project.privacy_of(table, parser);
    let Some(model) = project
        .node_of(table, parser)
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

impl Options {
    fn accuracy(&self) -> Accuracy {
        if self.exact {
            Accuracy::Exact
        } else if self.approx {
            Accuracy::Estimate
        } else {
            Accuracy::AsNeeded
        }
    }
}
