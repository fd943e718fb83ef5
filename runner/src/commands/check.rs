//! `rowgate check`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Error, Privacy, Rule};
use rowgate_engine::Access;
use rowgate_gate::check::Target;
use rowgate_gate::outcome::{Action, Outcome};
use rowgate_project::json_checks::{self, JsonCheck};
use rowgate_project::{Config, Declared, Macros, Stage};

use super::CommandResult;
use super::recording::Recording;
use crate::arguments::{Common, EnforcementArgs, SelectorArgs, failure_output};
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

pub fn run(options: &Options, common: &Common, output: &Output) -> CommandResult {
    let failure_output =
        failure_output(options.failures.as_deref(), options.repeated(common), false)?;
    let mut workspace = Workspace::open(common)?;
    let (mut targets, macros) = if options.constraints.is_empty() && options.files.is_empty() {
        built_models(options, &mut workspace, output)?
    } else {
        relations(options, &mut workspace, output)?
    };
    let is_wanted = |check: &Declared| {
        options.tags.is_empty() || options.tags.iter().any(|tag| check.notes.has_tag(tag))
    };
    refuse_unused_tags(&options.tags, &targets)?;
    targets.retain(|target| options.tags.is_empty() || target.checks.iter().any(is_wanted));
    let access = options
        .recording
        .access(access_for(&targets, &workspace), &workspace)?;
    let engine = workspace.connect(&macros, access)?;
    let mut judged = Vec::new();
    for target in &targets {
        let outcome = target.judge(engine.as_ref(), &failure_output, is_wanted);
        output.model(Action::Check, &outcome);
        judged.push(outcome);
    }
    let mut outcome = Outcome::new(Action::Check, judged);
    // The files of the checks that --tag leaves out are as true as they were.
    failure_output.remove_stale_files(&mut outcome, |name, index| {
        let target = targets.iter().find(|target| target.name() == name);
        target
            .and_then(|target| target.checks.get(index))
            .is_none_or(is_wanted)
    });
    if !options.files.is_empty()
        && outcome
            .models
            .iter()
            .all(|model| model.checks.is_empty() && model.problem.is_none())
    {
        outcome.warnings.push(Problem::new(
            "nothing was checked: no check has the status Active",
        ));
    }
    Ok(output.finish(&options.recording.keep(outcome, engine.as_ref())))
}

impl Options {
    /// The words of a command that finds the same failures, without its relation.
    fn repeated(&self, common: &Common) -> Vec<String> {
        let mut words = vec!["check".to_owned()];
        for text in &self.constraints {
            words.extend(["-c".to_owned(), text.clone()]);
        }
        for path in &self.files {
            words.extend(["--checks".to_owned(), path.display().to_string()]);
        }
        [words, self.enforcement.repeated(), common.repeated()].concat()
    }
}

/// A mistyped tag would check nothing, and pass.
fn refuse_unused_tags(tags: &[String], targets: &[Target]) -> Result<(), Problem> {
    for tag in tags {
        let mut checks = targets.iter().flat_map(|target| &target.checks);
        if !checks.any(|check| check.notes.has_tag(tag)) {
            return Err(Problem::new(format!("no check has the tag {tag}")));
        }
    }
    Ok(())
}

fn access_for(targets: &[Target], workspace: &Workspace) -> Access {
    if targets.iter().all(Target::reads_only_files) {
        return Access::FilesOnly;
    }
    let has_table = targets
        .iter()
        .any(|target| matches!(target.source, Source::Table(_)));
    if has_table {
        workspace.access_to_tables()
    } else {
        Access::ReadIfThere
    }
}

/// The relation on the command line, or else those that the JSON checks' containers stand for.
fn relations(
    options: &Options,
    workspace: &mut Workspace,
    output: &Output,
) -> Result<(Vec<Target>, Macros), Problems> {
    let selectors = options.selectors.with(&[]);
    let has_selectors = !(selectors.select.is_empty() && selectors.exclude.is_empty());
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
    let lexicon = config.dialect().lexicon();
    let mut checks = Vec::new();
    for text in &options.constraints {
        checks.extend(problems.note(constraint(text, &macros, lexicon)));
    }
    let from_files = json_checks::load(&options.files, config, &mut problems);
    let relations = match options.targets.first() {
        Some(name) => {
            checks.extend(checks_of(name, from_files, config));
            BTreeMap::from([(name.clone(), checks)])
        }
        None => by_relation(&from_files, config, &mut problems),
    };
    let targets = relations
        .into_iter()
        .filter_map(|(name, checks)| problems.note(Target::of_relation(name, checks)))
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

/// The check that `-c` gives. It has no line to point at, so a mistake quotes its text.
fn constraint(text: &str, macros: &Macros, lexicon: Lexicon) -> Result<Declared, Problem> {
    let rule = Rule::parse_with(text, &macros.customs, lexicon).map_err(|error| Error {
        message: format!("{text}: {}", error.message),
        ..error
    })?;
    Ok(Declared::new(rule, Stage::Constraint, None))
}

/// A file may hold the checks of many tables. If any is for this relation, those that are for
/// others are left out.
fn checks_of(relation: &str, mut checks: Vec<JsonCheck>, config: &Config) -> Vec<Declared> {
    let is_own = |check: &JsonCheck| {
        let named = check.relation(config).ok();
        named.map(|named| named.eq_ignore_ascii_case(relation))
    };
    if checks.iter().any(|check| is_own(check) == Some(true)) {
        checks.retain(|check| is_own(check) != Some(false));
    }
    checks.into_iter().map(|check| check.declared).collect()
}

fn by_relation(
    checks: &[JsonCheck],
    config: &Config,
    problems: &mut Problems,
) -> BTreeMap<String, Vec<Declared>> {
    let mut relations = BTreeMap::<String, Vec<Declared>>::new();
    for check in checks {
        if let Some(name) = problems.note(check.relation(config)) {
            let declared = relations.entry(name.to_owned()).or_default();
            declared.push(check.declared.clone());
        }
    }
    relations
}

/// Hides in each target what the project keeps private.
fn add_privacy(
    targets: &mut [Target],
    workspace: &Workspace,
    output: &Output,
) -> Result<(), Problems> {
    let reads_table = |target: &Target| {
        matches!(target.source, Source::Table(_))
            || target
                .checks
                .iter()
                .any(|check| check.table_argument().is_some())
    };
    if !workspace.has_project() || !targets.iter().any(reads_table) {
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
        for check in &mut target.checks {
            if project.shows_private_parent(check, parser) {
                check.notes.make_private();
            }
        }
        let Source::Table(table) = &target.source else {
            continue;
        };
        // The mistake may have hidden the tag.
        target.privacy = if faulty_files().any(|stem| stem.eq_ignore_ascii_case(table.table())) {
            Privacy::Everything
        } else {
            project.privacy_of(table, parser)
        };
    }
    Ok(())
}

/// The selected models. With no selection, also the other relations that the project has JSON
/// checks for.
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
    let selectors = options.selectors.with(&options.targets);
    if selectors.follow_dependencies() {
        let engine = workspace.connect(&project.macros, Access::ReadIfThere)?;
        rowgate_gate::complete_graph(&mut project, workspace.parser()?, engine.as_ref())?;
    }
    let chosen = selectors.choose(&project)?;
    let lexicon = workspace.config.dialect().lexicon();
    let mut targets = Vec::new();
    for index in &project.graph.order {
        let node = &project.nodes[*index];
        let is_chosen = chosen.nodes.contains(index);
        if !is_chosen && !chosen.tests.contains_key(index) {
            continue;
        }
        let mut target = Target::of_node(node, node.privacy(lexicon));
        target
            .checks
            .retain(|check| chosen.has_test(*index, check) || is_chosen && check.test.is_none());
        targets.push(target);
    }
    if selectors.select.is_empty() {
        for (name, checks) in others {
            targets.push(Target::of_relation(name, checks)?);
        }
    }
    Ok((targets, project.macros))
}
