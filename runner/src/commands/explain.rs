//! `rowgate explain`

use petgraph::Direction::Incoming;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Relation, catalogue, manual};
use rowgate_engine::{Access, Engine};
use rowgate_gate::outcome::Status;
use rowgate_gate::{Judge, Listing, Rows};
use rowgate_project::window::{END_MARK, START_MARK};
use rowgate_project::{Body, Node};

use super::CommandResult;
use crate::arguments::Common;
use crate::report::{Format, Output, printable};
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate explain              list the constraints
  rowgate explain no_overlap   the manual for one
  rowgate explain orders       the SQL that builds and checks a model";

/// Show the manual for a constraint, or the planned SQL for a model
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A constraint's name, or a model's name or path
    name: Option<String>,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let text = match options
        .name
        .as_deref()
        .map(|name| (name, catalogue::find(name, &[])))
    {
        None => list(),
        Some((_, Ok(definition))) => {
            format!("# {}\n\n{}", definition.name, manual::entry(definition))
        }
        Some((name, Err(unknown))) => {
            let mut workspace = Workspace::open(common)?;
            if !workspace.has_project() {
                return Err(unknown.into());
            }
            models(name, &mut workspace, output, unknown.into())?
        }
    };
    match output.format {
        Format::Json => output.print_result("text", &text),
        _ => output.print(
            &text
                .lines()
                .map(|line| printable(&line.replace('\t', "    ")) + "\n")
                .collect::<String>(),
        ),
    }
    Ok(Status::Passed)
}

fn list() -> String {
    let sections = manual::sections().map(|(title, definitions)| {
        format!(
            "{title}\n{}\n",
            definitions
                .iter()
                .map(|definition| format!("  {}\n", definition.example.call))
                .collect::<String>()
        )
    });
    sections.collect::<String>() + "`rowgate explain NAME` gives the manual for one.\n"
}

fn models(
    selector: &str,
    workspace: &mut Workspace,
    output: &Output,
    no_such_constraint: Problem,
) -> Result<String, Problems> {
    let mut project = workspace.load_project(output)?;
    project.select(selector).map_err(|problem| Problem {
        message: format!("there is no model or constraint called `{selector}`"),
        help: problem.help.or(no_such_constraint.help),
        ..problem
    })?;
    workspace.enter()?;
    let engine = workspace.connect(&project.macros, Access::DryRun)?;
    let existing =
        rowgate_gate::complete_graph(&mut project, workspace.parser()?, engine.as_ref())?;
    let chosen = project.select(selector)?;
    let needed = project.graph.reach(&chosen, Incoming);
    let mut plans = Vec::new();
    // The plan depends on the columns' types. Empty tables, which the dry run undoes, give them without running anything.
    for index in project
        .graph
        .order
        .iter()
        .filter(|index| needed.contains(index))
    {
        let model = &project.nodes[*index];
        let table = engine.search_path().full_name(&model.table);
        let mut draft = engine.draft(&table, existing.get(&model.id(engine.search_path())))?;
        let privacy = model.privacy(engine.dialect().lexicon());
        let body = rowgate_gate::compile(model, false, engine.as_ref())
            .map_err(|problem| problem.revealed(&privacy))?;
        let query = [START_MARK, END_MARK]
            .iter()
            .fold(body.query().to_owned(), |query, mark| {
                query.replace(mark, "NULL")
            });
        let staged = draft.replace(
            &format!("SELECT * FROM ({query}\n) AS __model LIMIT 0"),
            false,
        );
        let staged =
            staged.map_err(|error| Problem::from(error).at(body.place(None)).revealed(&privacy))?;
        if chosen.contains(index) {
            let relation = Relation {
                name: model.table.to_string(),
                ..engine.describe(&Source::Table(staged.table))?
            };
            plans.push(
                plan(model, &body, &relation, engine.as_ref())
                    .map_err(|problem| problem.revealed(&privacy))?,
            );
        }
    }
    Ok(plans.join("\n"))
}

fn plan(
    model: &Node,
    body: &Body,
    relation: &Relation,
    engine: &dyn Engine,
) -> Result<String, Problem> {
    let checks = &body.checks;
    let mut text = format!(
        "-- {}, of kind {}, is staged from:\n{};\n",
        printable(&model.name),
        model.write.kind.name(),
        body.query()
    );
    if checks.is_empty() {
        return Ok(text + "\n-- It has no checks.\n");
    }
    let judge = Judge::of_model(engine, model, checks, &Listing::NotOffered);
    text += "\n-- One query judges:\n";
    text.extend(
        checks
            .iter()
            .map(|check| format!("--   {}\n", printable(&check.rule.text))),
    );
    Ok(format!(
        "{text}{};\n",
        judge.sql(Rows::all_of(relation, Baseline::FirstRun))?
    ))
}
