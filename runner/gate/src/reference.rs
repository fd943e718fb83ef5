//! The foreign keys of a project, looked up from the parent's end.

use rowgate_project::{Declared, Project, Severity};

/// A child's `references` check.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub child: usize,
    /// The check's index among the child's checks.
    pub position: usize,
    pub check: &'a Declared,
    /// Whether the check reads nothing but the parent's own table.
    pub is_direct: bool,
}

impl Reference<'_> {
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.child, self.position) == (other.child, other.position)
    }
}

/// For each node, the references of published children that depend on its rows. A reference that
/// only warns cannot refuse a parent, so it is left to its child's build.
pub fn by_parent(
    project: &Project,
    is_published: impl Fn(usize) -> bool,
) -> Vec<Vec<Reference<'_>>> {
    let mut references = vec![Vec::new(); project.nodes.len()];
    for (child, node) in project.nodes.iter().enumerate() {
        if !is_published(child) {
            continue;
        }
        for (position, check) in node.published_checks().iter().enumerate() {
            if !check.is_reference() || check.severity == Severity::Warns {
                continue;
            }
            let mut parents = project.behind_check(child, check);
            parents.remove(&child);
            for parent in parents {
                let is_direct = project.graph.reads_only(child, check, parent);
                references[parent].push(Reference {
                    child,
                    position,
                    check,
                    is_direct,
                });
            }
        }
    }
    references
}
