//! `rowgate explain`

use petgraph::Direction::Incoming;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{catalogue, manual};
use rowgate_engine::Access;
use rowgate_gate::explain::{self, NodePlan};
use rowgate_gate::outcome::Status;

use super::CommandResult;
use crate::arguments::Common;
use crate::printable::printable;
use crate::report::{Format, Output};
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
    let catalog = rowgate_gate::complete_graph(&mut project, workspace.parser()?, engine.as_ref())?;
    let chosen = project.select(selector)?;
    let needed = project.graph.reach(&chosen, Incoming);
    let plans = explain::plans(&project, &chosen, &needed, &catalog, engine.as_ref())?;
    Ok(plans.iter().map(plan_text).collect::<Vec<_>>().join("\n"))
}

fn plan_text(plan: &NodePlan) -> String {
    let mut text = format!(
        "-- {}, of kind {}, is staged from:\n{};\n",
        printable(&plan.node.name),
        plan.node.write.kind.name(),
        plan.query
    );
    let Some(sql) = &plan.checks_query else {
        return text + "\n-- It has no checks.\n";
    };
    text += "\n-- One query judges:\n";
    for rule in &plan.rules {
        text += &format!("--   {}\n", printable(rule));
    }
    format!("{text}{sql};\n")
}
