//! Checks written as JSON, in the shape of Qualytics' payloads.

mod filter;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rowgate_constraints::source::Source;
use rowgate_constraints::{Ratio, Rule, TableName, closest, display_name};
use serde_json::{Map, Value};

use crate::engine::{self, Parser};
use crate::problem::{Problem, Problems, Result};
use crate::project::{Config, Declared, Notes, Privacy, Project, SourceFile, Stage, file, regex};

const KEYS: [&str; 13] = [
    "rule",
    "fields",
    "filter",
    "coverage",
    "description",
    "tags",
    "additional_metadata",
    "status",
    "anomaly_message_field",
    "owner_id",
    "default_anomaly_assignee_id",
    "properties",
    "container_id",
];
const DORMANT: [&str; 6] = ["Draft", "Archived", "Discarded", "Invalid", "Inactive", "Disabled"];

pub struct JsonCheck {
    pub declared: Declared,
    pub container: Option<String>,
}

impl JsonCheck {
    /// The table or file that its container stands for.
    pub fn relation<'a>(&'a self, config: &'a Config) -> Result<&'a str> {
        let name = self.container.as_ref().and_then(|container| config.containers.get(container));
        name.map(String::as_str).ok_or_else(|| {
            let problem = match &self.container {
                Some(id) => Problem::new(format!("no table is known for the container_id {id}"))
                    .help(format!("add `{id} = \"TABLE\"` under [containers] in rowgate.toml")),
                None => Problem::new("this check has no container_id")
                    .help("add one, or name the table: `rowgate check TABLE --checks FILE`"),
            };
            problem.at(self.declared.place.clone())
        })
    }
}

/// The active checks in these files.
pub fn load(paths: &[PathBuf], config: &Config, problems: &mut Problems) -> Vec<JsonCheck> {
    let mut checks = Vec::new();
    for path in paths {
        if let Some(file) = problems.note(SourceFile::read(path)) {
            checks.extend(read_file(&file, config, problems));
        }
    }
    checks
}

/// Checks, by the name of their relation.
pub type ByRelation = BTreeMap<String, Vec<Declared>>;

/// The project, with the checks in its `checks` folder added to its models; and those that are for other relations.
pub fn load_project(config: &Config) -> std::result::Result<(Project, ByRelation), Problems> {
    let parser = engine::parser(config)?;
    let mut project = Project::load(config, parser.as_ref())?;
    let mut problems = Problems::default();
    let others = add_to(&mut project, config, parser.as_ref(), &mut problems);
    problems.or((project, others))
}

pub fn add_to(project: &mut Project, config: &Config, parser: &dyn Parser, problems: &mut Problems) -> ByRelation {
    let paths = file::find(&config.root.join("checks"), &["json"], problems);
    let mut others = ByRelation::new();
    for check in load(&paths, config, problems) {
        let Some(name) = problems.note(check.relation(config)) else { continue };
        let table = if let Ok(Source::Table(table)) = Source::parse(name) { Some(table) } else { None };
        match table.and_then(|table| project.graph.find(&table, parser)).map(|index| &mut project.models[index]) {
            Some(model) => model.add_check(check.declared.clone()),
            None => others.entry(name.to_owned()).or_default().push(check.declared.clone()),
        }
    }
    others
}

/// What the project keeps private in the table, with the tags of the checks that are for no model.
pub fn privacy_of(table: &TableName, project: &Project, others: &ByRelation, parser: &dyn Parser) -> Privacy {
    let is_own = |name: &str| TableName::parse(name).is_ok_and(|name| name.table().eq_ignore_ascii_case(table.table()));
    let checks = others.iter().filter(|(name, _)| is_own(name)).flat_map(|(_, checks)| checks);
    project.privacy_of(table, parser).with_checks(checks, parser.lexicon())
}

fn read_file(file: &SourceFile, config: &Config, problems: &mut Problems) -> Vec<JsonCheck> {
    let items = match serde_json::from_str(&file.text) {
        Ok(Value::Array(items)) if !items.is_empty() => items,
        Ok(item) => vec![item],
        Err(error) => {
            let lines = file.text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            problems.push(Problem::new(format!("this is not valid JSON: {error}")).at(file.place(at..at + 1)));
            return Vec::new();
        }
    };
    // The parser keeps no places, but each check has one `rule`.
    let rules = regex(r#""rule"\s*:\s*"[^"]*""#);
    let spans: Vec<_> = rules.find_iter(&file.text).map(|found| found.range()).collect();
    let checks = items.iter().enumerate().filter_map(|(index, item)| {
        let place = file.place(if spans.len() == items.len() { spans[index].clone() } else { 0..0 });
        let in_file = |problem: Problem| match items.len() {
            1 => problem.at(place.clone()),
            _ => Problem { message: format!("check {}: {}", index + 1, problem.message), ..problem }.at(place.clone()),
        };
        let mut check = problems.note(read_check(item, config).map_err(in_file))??;
        check.declared.place = Some(place);
        Some(check)
    });
    checks.collect()
}

/// `None` for a check that is not active.
fn read_check(item: &Value, config: &Config) -> Result<Option<JsonCheck>> {
    let payload = Payload(item.as_object().ok_or_else(|| {
        Problem::new("a check must be an object")
            .help(r#"write {"rule": "unique", "fields": ["id"]}, or a list of such"#)
    })?);
    // An export has further keys, such as `id`. One that is nearly a known key is a slip that would change the check.
    for key in payload.0.keys().filter(|key| !KEYS.contains(&key.as_str())) {
        if let Some(near) = closest(key.trim(), KEYS).filter(|near| !payload.0.contains_key(*near)) {
            return Err(Problem::new(format!("a check has no `{key}`")).help(format!("did you mean `{near}`?")));
        }
    }
    match payload.text("status")?.map(str::trim) {
        Some(status) if DORMANT.iter().any(|word| word.eq_ignore_ascii_case(status)) => return Ok(None),
        Some(status) if !status.eq_ignore_ascii_case("Active") => {
            let known = format!("it is Active, or one of {}", DORMANT.join(", "));
            return Err(Problem::new(format!("`{status}` is not a status")).help(known));
        }
        _ => {}
    }
    let rule = Rule::parse_with(&payload.rule(config)?, &[], engine::lexicon(config))?;
    let declared = Declared { notes: payload.notes()?, ..Declared::new(rule, Stage::Constraint, None) };
    Ok(Some(JsonCheck { declared, container: payload.id("container_id") }))
}

struct Payload<'a>(&'a Map<String, Value>);

impl Payload<'_> {
    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn text(&self, key: &str) -> Result<Option<&str>> {
        let as_text = |value| Value::as_str(value).ok_or_else(|| Problem::new(format!("`{key}` must be a string")));
        self.get(key).map(as_text).transpose()
    }

    fn id(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// An export has objects with a `name` where a request has strings.
    fn names(&self, key: &str) -> Result<Vec<String>> {
        let name = |item: &Value| item.get("name").unwrap_or(item).as_str().map(str::to_owned);
        let names = self.get(key).map_or(Some(Vec::new()), |list| list.as_array()?.iter().map(name).collect());
        names.ok_or_else(|| Problem::new(format!("`{key}` must be a list of strings")))
    }

    /// The check in the grammar of annotations.
    fn rule(&self, config: &Config) -> Result<String> {
        let rule = self.text("rule")?.ok_or_else(|| Problem::new("`rule` is missing"))?;
        if !rule.trim().eq_ignore_ascii_case("unique") {
            return Err(Problem::new(format!("the rule `{rule}` cannot be given as JSON; only `unique` can"))
                .help("write other constraints in a model, or after -c"));
        }
        let fields: Vec<String> = self.names("fields")?.iter().map(|name| display_name(name)).collect();
        let mut text = match fields.as_slice() {
            [] => return Err(Problem::new("`fields` must name a column")),
            [only] => format!("unique({only})"),
            _ => format!("composite_unique({})", fields.join(", ")),
        };
        if let Some(coverage) = self.id("coverage") {
            let share = Ratio::from_fraction(&coverage).filter(|share| share.parts <= share.whole);
            let share = share.ok_or_else(|| {
                Problem::new(format!("`coverage` is a share from 0 to 1, not {coverage}")).help("write 0.995 for 99.5%")
            })?;
            text.extend((share.parts < share.whole).then(|| format!(" coverage {share}")));
        }
        if let Some(filter) = self.text("filter")?.filter(|filter| !filter.trim().is_empty()) {
            let filter = if config.engine.is_some() { filter.to_owned() } else { filter::for_duckdb(filter)? };
            text += &format!(" where {filter}");
        }
        Ok(text)
    }

    fn notes(&self) -> Result<Notes> {
        let mut meta: BTreeMap<String, Value> = match self.get("additional_metadata") {
            None => BTreeMap::new(),
            Some(Value::Object(entries)) => entries.clone().into_iter().collect(),
            Some(_) => return Err(Problem::new("`additional_metadata` must be an object")),
        };
        for key in ["template_id", "anomaly_message_field", "properties"] {
            let value = self.get(key).filter(|value| value.as_object().is_none_or(|entries| !entries.is_empty()));
            meta.extend(value.map(|value| (key.to_owned(), value.clone())));
        }
        Ok(Notes {
            description: self.text("description")?.map(str::to_owned),
            tags: self.names("tags")?,
            owner: self.id("owner_id"),
            assignee: self.id("default_anomaly_assignee_id"),
            meta,
        })
    }
}
