//! Models that build no table. Each query that reads one gets it as a common table expression.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use rowgate_constraints::problem::{Problem, Result};

use crate::file::Derived;
use crate::graph::cycle_problem;
use crate::template::Relation;
use crate::{Body, SourceFile};

const MAX_DEPTH: usize = 200;

struct Ephemeral {
    name: String,
    /// What a `ref` to it gives.
    alias: String,
    file: Arc<SourceFile>,
    query: Range<usize>,
    used: Vec<Relation>,
}

#[derive(Default)]
pub struct Ephemerals(HashMap<String, Ephemeral>);

/// The ephemeral models that a query needs, each after those that it reads.
#[derive(Default)]
struct Needed<'a> {
    ordered: Vec<&'a Ephemeral>,
    seen: HashSet<&'a str>,
    path: Vec<&'a str>,
}

impl Ephemerals {
    pub fn add(&mut self, name: &str, relation: &Relation, body: &Body, used: &[Relation]) {
        let (alias, file, query) = (
            relation.sql.clone(),
            Arc::new(body.file.clone()),
            body.query.clone(),
        );
        self.0.insert(
            alias.clone(),
            Ephemeral {
                name: name.to_owned(),
                alias,
                file,
                query,
                used: used.to_vec(),
            },
        );
    }

    /// Puts the ephemeral models among `used` in front of the query, and notes all that it then refers to.
    pub fn inline(&self, body: &mut Body, used: &[Relation]) -> Result<()> {
        let mut needed = Needed::default();
        self.visit(used, &mut needed)?;
        let all_used = used
            .iter()
            .chain(needed.ordered.iter().flat_map(|ephemeral| &ephemeral.used));
        body.named = all_used
            .filter_map(|relation| relation.node.clone())
            .collect();
        if needed.ordered.is_empty() {
            return Ok(());
        }
        let (own, mut whole) = (Arc::new(body.file.clone()), Derived::default());
        for (index, ephemeral) in needed.ordered.iter().enumerate() {
            let joint = if index == 0 { "WITH" } else { "\n)," };
            whole.write(
                &format!("{joint} {} AS (\n", ephemeral.alias),
                &own,
                body.query.clone(),
            );
            whole.copy(&ephemeral.file, ephemeral.query.clone());
        }
        whole.write("\n)\nSELECT * FROM (\n", &own, body.query.clone());
        whole.copy(&own, body.query.clone());
        whole.write("\n) AS __model", &own, body.query.clone());
        body.file = whole.into_file(&own.path);
        body.query = 0..body.file.text.len();
        Ok(())
    }

    fn visit<'a>(&'a self, used: &[Relation], needed: &mut Needed<'a>) -> Result<()> {
        for ephemeral in used.iter().filter_map(|relation| self.0.get(&relation.sql)) {
            let place = || ephemeral.file.place(ephemeral.query.clone());
            if let Some(start) = needed.path.iter().position(|name| *name == ephemeral.name) {
                return Err(
                    cycle_problem(&[&needed.path[start..], &[&ephemeral.name]].concat())
                        .at(place()),
                );
            }
            if needed.path.len() >= MAX_DEPTH {
                let problem = Problem::new(format!(
                    "ephemeral models nest deeper than the limit of {MAX_DEPTH}"
                ));
                return Err(problem.help("make one of them a view").at(place()));
            }
            if needed.seen.insert(&ephemeral.name) {
                needed.path.push(&ephemeral.name);
                self.visit(&ephemeral.used, needed)?;
                needed.path.pop();
                needed.ordered.push(ephemeral);
            }
        }
        Ok(())
    }
}
