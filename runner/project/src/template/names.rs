//! What `ref()` and `source()` find.

use std::collections::BTreeMap;

use rowgate_constraints::problem::{Problem, Result};

use super::JinjaRelation;

/// What a name in `ref()` or `source()` stands for.
#[derive(Debug, Clone)]
pub enum Reference {
    To(Box<JinjaRelation>),
    Disabled,
    /// A name that these models share.
    Ambiguous(Vec<String>),
}

impl Reference {
    /// `None` is a model or source that is disabled.
    pub fn of(relation: Option<JinjaRelation>) -> Self {
        relation.map_or(Self::Disabled, |relation| Self::To(Box::new(relation)))
    }
}

/// A model's name, or a source's and its table's with a dot between.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceName {
    pub name: String,
    /// `None` is the latest.
    pub version: Option<String>,
}

impl ResourceName {
    pub fn new(name: &str, version: Option<String>) -> Self {
        Self {
            name: name.to_lowercase(),
            version,
        }
    }
}

/// Each package's resource of one name. The project's own is under `None`.
type ByPackage = BTreeMap<Option<String>, Reference>;

#[derive(Debug, Default)]
pub struct Names {
    pub models: Directory,
    pub sources: Directory,
}

#[derive(Debug, Default)]
pub struct Directory(BTreeMap<ResourceName, ByPackage>);

impl Directory {
    /// Returns false if two enabled nodes have this name. A disabled one never displaces another.
    pub fn add(&mut self, package: Option<&str>, name: ResourceName, reference: Reference) -> bool {
        let known = self.0.entry(name).or_default();
        let package = package.map(str::to_owned);
        if let Some(Reference::To(_)) = known.get(&package) {
            return matches!(reference, Reference::Disabled);
        }
        known.insert(package, reference);
        true
    }

    /// Lets `schema.name` be found as `name`, where no other model is called so.
    pub fn add_short_names(&mut self) {
        let mut by_short_name = BTreeMap::<ResourceName, Vec<ResourceName>>::new();
        for long in self.0.keys() {
            if let Some((_, short)) = long.name.split_once('.') {
                let short = ResourceName::new(short, None);
                by_short_name.entry(short).or_default().push(long.clone());
            }
        }
        for (short, names) in by_short_name {
            let found = match names.as_slice() {
                [only] => self.0[only].clone(),
                _ => {
                    let names = names.into_iter().map(|long| long.name).collect();
                    [(None, Reference::Ambiguous(names))].into()
                }
            };
            self.0.entry(short).or_insert(found);
        }
    }

    /// The resource in exactly this package. `None` if it is disabled.
    pub fn in_package(
        &self,
        what: &str,
        wanted: &ResourceName,
        package: Option<&str>,
    ) -> Result<Option<&JinjaRelation>> {
        let known = self.0.get(wanted);
        self.resolve(
            what,
            wanted,
            known.and_then(|known| known.get(&package.map(str::to_owned))),
        )
    }

    /// As in dbt: the project's own resource, or else that of the asking package, or else any.
    pub fn find(
        &self,
        what: &str,
        wanted: &ResourceName,
        asking: Option<&str>,
    ) -> Result<Option<&JinjaRelation>> {
        let known = self.0.get(wanted).into_iter().flatten();
        let best = known.min_by_key(|(package, reference)| {
            let is_disabled = matches!(reference, Reference::Disabled);
            (is_disabled, package.is_some(), package.as_deref() != asking)
        });
        self.resolve(what, wanted, best.map(|(_, reference)| reference))
    }

    fn resolve<'a>(
        &self,
        what: &str,
        wanted: &ResourceName,
        found: Option<&'a Reference>,
    ) -> Result<Option<&'a JinjaRelation>> {
        let name = &wanted.name;
        match (found, &wanted.version) {
            (Some(Reference::To(relation)), _) => Ok(Some(relation)),
            (Some(Reference::Disabled), _) => Ok(None),
            (Some(Reference::Ambiguous(names)), _) => {
                Err(Problem::new(format!("several models are called `{name}`"))
                    .help(format!("write {}", names.join(" or "))))
            }
            (None, Some(version)) => Err(Problem::new(format!(
                "there is no version {version} of the {what} `{name}`"
            ))),
            (None, None) => {
                let others = self.0.keys().map(|known| known.name.as_str());
                Err(Problem::new(format!("there is no {what} `{name}`"))
                    .suggest(name, others.filter(|other| other != name)))
            }
        }
    }
}
