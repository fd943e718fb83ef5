//! `rowgate check`

use std::path::PathBuf;
use std::time::Instant;

use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Rule};

use super::Outcome;
use crate::cli::Common;
use crate::engine::{self, Access, Engine};
use crate::gate::{Judge, Listing, Rows};
use crate::problem::{Problem, Problems};
use crate::progress;
use crate::project::{self, Config, Declared, Project, Selectors, Stage};
use crate::report::{Action, ModelReport, Output, Report};

const EXAMPLES: &str = "\
Examples:
  rowgate check orders.csv -c 'primary_key(id)' -c 'between(total, 0, 10000)'
  rowgate check staging.orders --db shop.duckdb -c 'references(customer_id, customers, id)'
  rowgate check                     re-check every built model
  rowgate check orders+ --tag critical";

/// Check a table or a file, or re-check the built models. Changes nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// With -c: a table, or a CSV, Parquet or JSON file or glob. Without: the models to re-check [default: all]
    #[arg(value_name = "RELATION|SELECTOR")]
    targets: Vec<String>,
    /// A constraint, written as in a model
    #[arg(short, long = "constraint", value_name = "CONSTRAINT")]
    constraints: Vec<String>,
    #[command(flatten)]
    selectors: Selectors,
    /// Run only the checks that have one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Write every offending row to Parquet files in this folder
    #[arg(long, value_name = "DIR")]
    failures: Option<PathBuf>,
}

/// A relation and its checks.
struct Target {
    report: ModelReport,
    source: Source,
    checks: Vec<Declared>,
}

pub fn run(options: &Options, common: &Common, output: &Output) -> Outcome {
    let again = options.constraints.iter().flat_map(|text| ["-c".to_owned(), text.clone()]);
    let again = ["check".to_owned()].into_iter().chain(again).chain(common.repeated()).collect();
    let listing = Listing::new(options.failures.as_ref(), again, false)?;
    let mut config = Config::load(common)?;
    let (targets, engine) =
        if options.constraints.is_empty() { built_models(options, &mut config)? } else { relation(options, &config)? };
    let is_wanted =
        |check: &Declared| options.tags.is_empty() || options.tags.iter().any(|tag| check.notes.has_tag(tag));
    let targets: Vec<Target> =
        targets.into_iter().filter(|target| options.tags.is_empty() || target.checks.iter().any(is_wanted)).collect();
    if targets.is_empty() {
        return Err(Problem::new(format!("no check has the tag {}", options.tags.join(" or "))).into());
    }
    let reports = targets.into_iter().map(|target| check(target, engine.as_ref(), &listing, is_wanted));
    let reports = reports.inspect(|report| output.model(Action::Check, report)).collect();
    Ok(output.finish(&Report::new(Action::Check, reports)))
}

fn relation(options: &Options, config: &Config) -> Result<(Vec<Target>, Box<dyn Engine>), Problems> {
    let ([name], [], []) =
        (options.targets.as_slice(), options.selectors.select.as_slice(), options.selectors.exclude.as_slice())
    else {
        return Err(Problem::new("constraints need one table or file to check")
            .help("put a glob in quotes, as in 'data/*.csv'")
            .into());
    };
    let (source, mut problems) = (Source::parse(name)?, Problems::default());
    let macros = project::load_macros(config, &mut problems);
    let lexicon = engine::lexicon(config);
    let declare = |text: &String| {
        let in_text = |error: rowgate_constraints::Error| {
            Problem::from(rowgate_constraints::Error { message: format!("{text}: {}", error.message), ..error })
        };
        problems
            .note(Rule::parse_with(text, &macros.customs, lexicon).map_err(in_text))
            .map(|rule| Declared::new(rule, Stage::Constraint, None))
    };
    let checks: Vec<Declared> = options.constraints.iter().filter_map(declare).collect();
    problems.or(())?;
    let reads_table = |check: &Declared| {
        let has_subquery = check.rule.expressions().any(|sql| sql.to_lowercase().contains("from"));
        has_subquery || matches!(check.rule.args.table, Some(Source::Table(_))) || check.rule.definition.is_custom()
    };
    let access = match source {
        Source::Table(_) if config.attach.is_empty() => Access::Read,
        Source::File { .. } if !checks.iter().any(reads_table) => Access::FilesOnly,
        _ => Access::ReadIfThere,
    };
    let report = ModelReport { name: name.clone(), ..ModelReport::default() };
    Ok((vec![Target { report, source, checks }], engine::connect(config, &macros, access)?))
}

fn built_models(options: &Options, config: &mut Config) -> Result<(Vec<Target>, Box<dyn Engine>), Problems> {
    if let Some(file) = options.targets.iter().find(|target| matches!(Source::parse(target), Ok(Source::File { .. }))) {
        return Err(Problem::new(format!("there is nothing to check {file} against"))
            .help("add a constraint, as in -c 'primary_key(id)'")
            .into());
    }
    let project = Project::load(config, engine::parser(config)?.as_ref())?;
    let chosen = options.selectors.choose(&options.targets, &project)?;
    config.enter()?;
    let engine = engine::connect(config, &project.macros, Access::Read)?;
    let models = project.graph.order.iter().filter(|index| chosen.contains(index)).map(|index| &project.models[*index]);
    let targets = models.map(|model| Target {
        report: ModelReport::of_model(model),
        source: Source::Table(model.table.clone()),
        checks: model.body_when(true).checks.clone(),
    });
    Ok((targets.collect(), engine))
}

fn check(target: Target, engine: &dyn Engine, listing: &Listing, is_wanted: impl Fn(&Declared) -> bool) -> ModelReport {
    let (Target { mut report, source, checks }, started) = (target, Instant::now());
    progress::show(format!("checking {}", report.name));
    match engine.describe(&source) {
        Err(error) if report.kind.is_some() => {
            report.problem = Some(Problem::from(error).help("build it with `rowgate run`"))
        }
        Err(error) => report.problem = Some(error.into()),
        Ok(relation) => {
            let own_table = if let Source::Table(name) = &source { engine.home().key(name) } else { None };
            let needs_baseline = checks.iter().any(|check| check.rule.definition.name == "row_count_delta");
            let published = || engine.existing().ok()?.remove(own_table.as_ref()?)?.marker?.rows;
            let baseline = needs_baseline.then(published).flatten().map_or(Baseline::Unknown, Baseline::Rows);
            let judge = Judge { engine, name: &report.name, own_table, declared: &checks, listing };
            let judged = judge.judge(Rows::all_of(&relation, baseline), is_wanted);
            report.row_count = judged.table_rows;
            report.checks = judged.reports.into_iter().map(|(_, report)| report).collect();
        }
    }
    report.settle(started);
    report
}
