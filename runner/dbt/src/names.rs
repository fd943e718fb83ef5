//! What each `ref` and `source` finds.

use std::collections::HashSet;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::template::{Names, Reference, ResourceName};

use crate::contents::Contents;
use crate::model::Model;
use crate::properties::name_place;

/// A package's model whose name is taken gets the package's name before it in reports.
pub fn assign(packages: &mut [Contents], problems: &mut Problems) -> Names {
    let mut names = Names::default();
    let mut taken = HashSet::new();
    for contents in packages {
        let package = contents.reader.package;
        for model in &mut contents.models {
            let is_new = add_model(&mut names, package.installed_name(), model);
            let node = &mut model.node;
            if !is_new {
                let message = format!("another model or seed is called `{}` too", node.name);
                let problem = Problem::new(message).help("rename one of the two");
                problems.push(problem.at(node.file.place(0..0)));
            } else if node.node_config.is_enabled() && !taken.insert(node.name.clone()) {
                node.name = format!("{}.{}", package.name, node.name);
            }
        }
        for source in &contents.sources {
            let described = &source.described;
            let name = ResourceName::new(&described.name, None);
            let reference = Reference::of(source.relation.clone());
            if !names.sources.add(package.installed_name(), name, reference) {
                let message = format!("the source `{}` is declared twice", described.name);
                problems.push(Problem::new(message).at(name_place(&described.yaml)));
            }
        }
    }
    names
}

/// Returns false if the package has an enabled model of this name and version already.
fn add_model(names: &mut Names, package: Option<&str>, model: &Model) -> bool {
    let mut add = |version| {
        let name = ResourceName::new(&model.name, version);
        names.models.add(package, name, model.node.reference())
    };
    let Some(version) = &model.version else {
        return add(None);
    };
    // A `ref` with no version means the latest.
    if version.is_latest() {
        add(None);
    }
    add(Some(version.number.to_string()))
}
