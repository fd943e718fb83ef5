//! `rowgate check`

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Privacy, Rule};
use rowgate_engine::{Access, Engine};
use rowgate_gate::outcome::{Action, ModelOutcome, Outcome};
use rowgate_gate::{Judge, Listing};
use rowgate_project::json_checks::{self, JsonCheck};
use rowgate_project::{Declared, Macros, Stage, private_rules};

use super::CommandResult;
use super::recording::Recording;
use crate::arguments::{Common, EnforcementArgs, SelectorArgs, listing};
use crate::report::Output;
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  rowgate check orders.csv -c 'primary_key(id)' -c 'between(total, 0, 10000)'
  rowgate check staging.orders --db shop.duckdb -c 'references(customer_id, customers, id)'
  rowgate check orders --checks checks.json
  rowgate check                     re-check every built model
  rowgate check orders+ --tag critical";

/// Check a table or a file, or re-check the built models. Changes nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// With -c or --checks: a table, or a CSV, Parquet or JSON file or glob. Without: the models to re-check [default: all]
    #[arg(value_name = "RELATION|SELECTOR")]
    targets: Vec<String>,
    /// A constraint, written as in a model
    #[arg(short, long = "constraint", value_name = "CONSTRAINT")]
    constraints: Vec<String>,
    /// A JSON file with a check, or a list of them
    #[arg(long = "checks", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    selectors: SelectorArgs,
    /// Run only the checks that have one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    #[command(flatten)]
    enforcement: EnforcementArgs,
    /// Write every offending row to Parquet files in this folder
    #[arg(long, value_name = "DIR")]
    failures: Option<PathBuf>,
    #[command(flatten)]
    recording: Recording,
}

/// A relation and its checks.
struct Target {
    report: ModelOutcome,
    source: Source,
    checks: Vec<Declared>,
    /// What the project keeps private in it, besides what these checks do.
    privacy: Privacy,
}

impl Target {
    fn of_relation((name, checks): (String, Vec<Declared>)) -> Result<Self, Problem> {
        let source = Source::parse(&name)?;
        Ok(Self {
            source,
            report: ModelOutcome {
                name,
                ..ModelOutcome::default()
            },
            checks,
            privacy: Privacy::Nothing,
        })
    }

    fn reads_only_files(&self) -> bool {
        let reads_table = |check: &Declared| {
            let has_subquery = check
                .rule
                .expressions()
                .any(|sql| sql.to_lowercase().contains("from"));
            has_subquery
                || matches!(check.rule.args.table, Some(Source::Table(_)))
                || check.rule.definition.is_custom()
        };
        matches!(self.source, Source::File { .. }) && !self.checks.iter().any(reads_table)
    }
}

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let texts = options
        .constraints
        .iter()
        .map(|text| ["-c".to_owned(), text.clone()]);
    let files = options
        .files
        .iter()
        .map(|path| ["--checks".to_owned(), path.display().to_string()]);
    let again = ["check".to_owned()]
        .into_iter()
        .chain(texts.chain(files).flatten())
        .chain(options.enforcement.repeated())
        .chain(common.repeated())
        .collect();
    let listing = listing(options.failures.as_deref(), again, false)?;
    let mut workspace = Workspace::open(common)?;
    let (mut targets, macros) = match options.constraints.is_empty() && options.files.is_empty() {
        true => built_models(options, &mut workspace, output)?,
        false => relations(options, &mut workspace, output)?,
    };
    let is_wanted = |check: &Declared| {
        options.tags.is_empty() || options.tags.iter().any(|tag| check.notes.has_tag(tag))
    };
    let is_used = |tag: &&String| {
        targets
            .iter()
            .flat_map(|target| &target.checks)
            .any(|check| check.notes.has_tag(tag))
    };
    if let Some(tag) = options.tags.iter().find(|tag| !is_used(tag)) {
        return Err(Problem::new(format!("no check has the tag {tag}")).into());
    }
    targets.retain(|target| options.tags.is_empty() || target.checks.iter().any(is_wanted));
    let has_table = targets
        .iter()
        .any(|target| matches!(target.source, Source::Table(_)));
    let access = match targets.iter().all(Target::reads_only_files) {
        true => Access::FilesOnly,
        false if has_table && workspace.config.attach.is_empty() => Access::Read,
        false => Access::ReadIfThere,
    };
    let engine = workspace.connect(&macros, options.recording.access(access, &workspace)?)?;
    // The files of the checks that --tag leaves out are as true as they were.
    let left_out: HashSet<(String, usize)> = (targets.iter())
        .flat_map(|target| {
            target
                .checks
                .iter()
                .enumerate()
                .map(move |(index, check)| (target, index, check))
        })
        .filter(|(_, _, check)| !is_wanted(check))
        .map(|(target, index, _)| (target.report.name.clone(), index))
        .collect();
    let reports = targets
        .into_iter()
        .map(|target| check(target, engine.as_ref(), &listing, is_wanted));
    let mut report = Outcome::new(
        Action::Check,
        reports
            .inspect(|report| output.model(Action::Check, report))
            .collect(),
    );
    listing.remove_stale_files(&mut report, |name, index| {
        !left_out.contains(&(name.to_owned(), index))
    });
    if !options.files.is_empty()
        && report
            .models
            .iter()
            .all(|model| model.checks.is_empty() && model.problem.is_none())
    {
        report.warnings.push(Problem::new(
            "nothing was checked: no check has the status Active",
        ));
    }
    Ok(output.finish(&options.recording.keep(report, engine.as_ref())))
}

/// The relation on the command line, or else those that the JSON checks' containers stand for.
fn relations(
    options: &Options,
    workspace: &mut Workspace,
    output: &Output,
) -> Result<(Vec<Target>, Macros), Problems> {
    let has_selectors =
        !(options.selectors.select.is_empty() && options.selectors.exclude.is_empty());
    if has_selectors
        || options.targets.len() > 1
        || (options.targets.is_empty() && !options.constraints.is_empty())
    {
        let problem = Problem::new("constraints need one table or file to check");
        return Err(problem
            .help("put a glob in quotes, as in 'data/*.csv'")
            .into());
    }
    let mut problems = Problems::default();
    let config = &workspace.config;
    let macros = workspace.read_macros(&mut problems);
    let lexicon = workspace.config.dialect().lexicon();
    let declare = |text: &String| {
        let in_text = |error: rowgate_constraints::Error| {
            Problem::from(rowgate_constraints::Error {
                message: format!("{text}: {}", error.message),
                ..error
            })
        };
        problems
            .note(Rule::parse_with(text, &macros.customs, lexicon).map_err(in_text))
            .map(|rule| Declared::new(rule, Stage::Constraint, None))
    };
    let mut checks: Vec<Declared> = options.constraints.iter().filter_map(declare).collect();
    let mut given = json_checks::load(&options.files, config, &mut problems);
    let mut relations = BTreeMap::<String, Vec<Declared>>::new();
    if let Some(name) = options.targets.first() {
        // A file may hold the checks of many tables.
        let is_own = |check: &JsonCheck| {
            check
                .relation(config)
                .ok()
                .map(|own| own.eq_ignore_ascii_case(name))
        };
        if given.iter().any(|check| is_own(check) == Some(true)) {
            given.retain(|check| is_own(check) != Some(false));
        }
        checks.extend(given.into_iter().map(|check| check.declared));
        relations.insert(name.clone(), checks);
    } else {
        for check in &given {
            if let Some(name) = problems.note(check.relation(config)) {
                relations
                    .entry(name.to_owned())
                    .or_default()
                    .push(check.declared.clone());
            }
        }
    }
    let targets = relations
        .into_iter()
        .filter_map(|relation| problems.note(Target::of_relation(relation)))
        .collect();
    let mut targets: Vec<Target> = problems.or(targets)?;
    options
        .enforcement
        .enforcement()
        .apply(targets.iter_mut().flat_map(|target| &mut target.checks))?;
    add_privacy(&mut targets, workspace, output)?;
    if options.targets.is_empty() {
        workspace.enter()?;
    }
    Ok((targets, macros))
}

fn add_privacy(
    targets: &mut [Target],
    workspace: &Workspace,
    output: &Output,
) -> Result<(), Problems> {
    if !workspace.has_project()
        || targets
            .iter()
            .all(|target| matches!(target.source, Source::File { .. }))
    {
        return Ok(());
    }
    // A mistake in some model must not keep anyone from checking a table.
    let parser = workspace.parser()?;
    let (project, problems) = workspace.read_project(output)?;
    let faulty_files = || {
        problems
            .0
            .iter()
            .filter_map(|problem| Path::new(&problem.place.as_ref()?.file).file_stem())
    };
    for target in targets {
        let Source::Table(table) = &target.source else {
            continue;
        };
        // The mistake may have hidden the tag.
        target.privacy = match faulty_files().any(|stem| stem.eq_ignore_ascii_case(table.table())) {
            true => Privacy::Everything,
            false => project.privacy_of(table, parser),
        };
    }
    Ok(())
}

fn built_models(
    options: &Options,
    workspace: &mut Workspace,
    output: &Output,
) -> Result<(Vec<Target>, Macros), Problems> {
    if let Some(file) = options
        .targets
        .iter()
        .find(|target| matches!(Source::parse(target), Ok(Source::File { .. })))
    {
        return Err(Problem::new(format!("there is nothing to check {file} against"))
            .help("add a constraint, as in -c 'primary_key(id)'; `rowgate profile --suggest` proposes some")
            .into());
    }
    let mut project = workspace.load_project(output)?;
    let mut others = std::mem::take(&mut project.other_checks);
    options
        .enforcement
        .enforcement()
        .apply(project.checks_mut().chain(others.values_mut().flatten()))?;
    workspace.enter()?;
    if options
        .selectors
        .with(&options.targets)
        .follow_dependencies()
    {
        let engine = workspace.connect(&project.macros, Access::ReadIfThere)?;
        rowgate_gate::complete_graph(&mut project, workspace.parser()?, engine.as_ref())?;
    }
    let chosen = options.selectors.with(&options.targets).choose(&project)?;
    let lexicon = workspace.config.dialect().lexicon();
    let models = project
        .graph
        .order
        .iter()
        .filter(|index| chosen.contains(index))
        .map(|index| &project.nodes[*index]);
    let models = models.map(|model| Target {
        report: ModelOutcome::of_model(model),
        source: Source::Table(model.table.clone()),
        checks: model.published_checks().to_vec(),
        privacy: model.privacy(lexicon),
    });
    let wants_all = options.targets.is_empty() && options.selectors.select.is_empty();
    let others = others
        .into_iter()
        .filter(|_| wants_all)
        .map(Target::of_relation);
    Ok((
        models.map(Ok).chain(others).collect::<Result<_, _>>()?,
        project.macros,
    ))
}

fn check(
    target: Target,
    engine: &dyn Engine,
    listing: &Listing,
    is_wanted: impl Fn(&Declared) -> bool,
) -> ModelOutcome {
    let (
        Target {
            mut report,
            source,
            checks,
            privacy,
        },
        started,
    ) = (target, Instant::now());
    let privacy = privacy.with_rules(private_rules(&checks), engine.dialect().lexicon());
    engine.monitor().show(format!("checking {}", report.name));
    let source = match source {
        // A model's schema may be called like a database.
        Source::Table(table) if report.kind.is_some() => {
            Source::Table(engine.search_path().full_name(&table))
        }
        other => other,
    };
    let own_table = if let Source::Table(name) = &source {
        Some(engine.search_path().resolve(name))
    } else {
        None
    };
    let judge = Judge {
        engine,
        name: &report.name,
        own_table,
        declared: &checks,
        privacy: privacy.clone(),
        listing,
    };
    match judge.judge_source(&source, is_wanted) {
        Ok((judged, warnings)) => {
            report.warnings = warnings;
            report.row_count = judged.table_rows;
            report.checks = judged.into_reports();
        }
        Err(problem) if report.kind.is_some() => {
            report.problem = Some(problem.help("build it with `rowgate run`"))
        }
        Err(problem) => report.problem = Some(problem),
    }
    report.settle(started, &privacy);
    report
}
