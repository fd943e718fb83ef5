//! `rowgate explain`

use petgraph::Direction::Incoming;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Relation, catalogue, manual};

use super::Outcome;
use crate::cli::Common;
use crate::engine::{self, Access, Engine};
use crate::gate::{self, Judge, Listing, Rows};
use crate::problem::{Problem, Problems};
use crate::project::window::{END_MARK, START_MARK};
use crate::project::{Config, Model, Project};
use crate::report::{Format, Output, Status, printable};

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

pub fn run(options: &Options, common: &Common, output: &Output) -> Outcome {
    let text = match options.name.as_deref().map(|name| (name, catalogue::find(name, &[]))) {
        None => list(),
        Some((_, Ok(definition))) => format!("# {}\n\n{}", definition.name, manual::entry(definition)),
        Some((name, Err(unknown))) => {
            let mut config = Config::load(common)?;
            if !Project::is_at(&config) {
                return Err(unknown.into());
            }
            models(name, &mut config, unknown.into())?
        }
    };
    match output.format {
        Format::Json => output.print_result("text", &text),
        _ => output.print(&text.lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect::<String>()),
    }
    Ok(Status::Passed)
}

fn list() -> String {
    let sections = manual::sections().map(|(title, definitions)| {
        format!(
            "{title}\n{}\n",
            definitions.iter().map(|definition| format!("  {}\n", definition.example.call)).collect::<String>()
        )
    });
    sections.collect::<String>() + "`rowgate explain NAME` gives the manual for one.\n"
}

fn models(selector: &str, config: &mut Config, no_such_constraint: Problem) -> Result<String, Problems> {
    let (mut project, _) = crate::json_checks::load_project(config)?;
    project.select(selector).map_err(|problem| Problem {
        message: format!("there is no model or constraint called `{selector}`"),
        help: problem.help.or(no_such_constraint.help),
        ..problem
    })?;
    config.enter()?;
    let engine = engine::connect(config, &project.macros, Access::DryRun)?;
    let existing = gate::complete_graph(&mut project, config, engine.as_ref())?;
    let chosen = project.select(selector)?;
    let needed = project.graph.reach(&chosen, Incoming);
    let mut plans = Vec::new();
    // The plan depends on the columns' types. Empty tables, which the dry run undoes, give them without running anything.
    for index in project.graph.order.iter().filter(|index| needed.contains(index)) {
        let model = &project.models[*index];
        let table = engine.home().full_name(&model.table);
        let mut draft = engine.draft(&table, engine.home().key(&table).and_then(|key| existing.get(&key)))?;
        let query = [START_MARK, END_MARK]
            .iter()
            .fold(model.body.query().to_owned(), |query, mark| query.replace(mark, "NULL"));
        let staged = draft.replace(&format!("SELECT * FROM ({query}\n) AS __model LIMIT 0"), false);
        let privacy = model.privacy(engine.dialect().lexicon());
        let staged = staged.map_err(|error| Problem::from(error).at(model.body.place(None)).revealed(&privacy))?;
        if chosen.contains(index) {
            let relation = Relation { name: model.table.to_string(), ..engine.describe(&Source::Table(staged.table))? };
            plans.push(plan(model, &relation, engine.as_ref()).map_err(|problem| problem.revealed(&privacy))?);
        }
    }
    Ok(plans.join("\n"))
}

fn plan(model: &Model, relation: &Relation, engine: &dyn Engine) -> Result<String, Problem> {
    let checks = &model.body.checks;
    let mut text = format!(
        "-- {}, of kind {}, is staged from:\n{};\n",
        printable(&model.name),
        model.write.kind.name(),
        model.body.query()
    );
    if checks.is_empty() {
        return Ok(text + "\n-- It has no checks.\n");
    }
    let judge = Judge::of_model(engine, model, checks, &Listing::NotOffered);
    text += "\n-- One query judges:\n";
    text.extend(checks.iter().map(|check| format!("--   {}\n", printable(&check.rule.text))));
    Ok(format!("{text}{};\n", judge.sql(Rows::all_of(relation, Baseline::FirstRun))?))
}
