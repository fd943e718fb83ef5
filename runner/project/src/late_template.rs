//! A template that is rendered only when its node runs, because it asks the database.

use std::sync::{Arc, OnceLock};

use rowgate_constraints::catalogue::Custom;
use rowgate_constraints::problem::{Problem, Problems, Result};

use crate::database::Database;
use crate::template::{JinjaRelation, Scope, Templates};
use crate::write::WriteSettings;
use crate::{Body, Declared, SourceFile, annotations};

#[derive(Debug)]
pub struct LateTemplate {
    pub templates: Arc<Templates>,
    pub file: Arc<SourceFile>,
    pub scope: Scope,
    pub customs: Vec<Custom>,
    /// What parsing found it to read, which is all that it has waited for.
    pub used: Vec<JinjaRelation>,
    /// What parsing found its directives to say, for each value of `is_incremental()`.
    pub directives: [Vec<String>; 2],
    /// Several models may inline one ephemeral model, whose statements must run only once.
    pub rendered: OnceLock<Result<Body>>,
}

impl LateTemplate {
    /// Its final query, with no checks and no CTEs of ephemeral models.
    pub fn body(&self, is_incremental: bool, database: &dyn Database) -> Result<Body> {
        let render = || self.render(is_incremental, database);
        self.rendered.get_or_init(render).clone()
    }

    fn render(&self, is_incremental: bool, database: &dyn Database) -> Result<Body> {
        let (file, effects) = self.scope.with_database(database, |mut scope| {
            scope.is_incremental = is_incremental;
            let (file, effects) = self.templates.render(&self.file, scope);
            Ok((file?, effects))
        })?;
        refuse_unforeseen(&effects.used, &self.used)?;

        let lexicon = database.lexicon();
        let reader = annotations::Reader {
            file: &file,
            customs: &self.customs,
            lexicon,
        };
        let (mut settings, mut problems) = (WriteSettings::default(), Problems::default());
        let checks = reader.read(&mut settings, &mut problems);
        if let Some(problem) = problems.0.into_iter().next() {
            return Err(problem);
        }
        if directives(&checks, &settings) != self.directives[usize::from(is_incremental)] {
            return Err(
                Problem::new("a directive cannot depend on `execute` or on the database")
                    .help("write it outside any condition, and put what it needs in a subquery"),
            );
        }
        Body::new(file, Vec::new(), lexicon)
    }
}

/// What a rendering's directives say, in a form that can be compared with another's.
pub fn directives(checks: &[Declared], settings: &WriteSettings) -> Vec<String> {
    let mut values = settings.clone();
    values.places.clear();
    let checks = checks
        .iter()
        .map(|check| format!("{:?} {}", check.stage, check.rule.text));
    checks.chain([format!("{values:?}")]).collect()
}

/// Refuses a `ref` that parsing did not find, since its model may not have been built yet.
pub fn refuse_unforeseen(used: &[JinjaRelation], foreseen: &[JinjaRelation]) -> Result<()> {
    let is_foreseen =
        |relation: &&JinjaRelation| foreseen.iter().any(|known| known.is_same(relation));
    match used
        .iter()
        .find(|relation| relation.node.is_some() && !is_foreseen(relation))
    {
        None => Ok(()),
        Some(relation) => {
            let name = &relation.identifier;
            Err(Problem::new(format!(
                "`{name}` is referred to only once the database has answered"
            ))
            .help(format!(
                "add a line such as `-- depends_on: {{{{ ref('{name}') }}}}`"
            )))
        }
    }
}
