//! How a user gets every offending row: as files, or as a command that writes them.

use std::path::{Path, PathBuf};

use rowgate_constraints::catalogue;
use rowgate_constraints::problem::Problem;

use crate::outcome::{Action, ModelOutcome, Outcome, Status};

/// Leaves room for the rest within the 255 bytes of a file's name.
const MAX_NAME_BYTES: usize = 150;
/// Stands between a child's name and that of the parent whose write would orphan its rows.
const ORPHANED_BY: char = '@';

/// Gets the name of a node or relation.
type CommandFor = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Default)]
pub enum FailureOutput {
    #[default]
    NotOffered,
    /// They are written to Parquet files in this folder.
    Folder(PathBuf),
    /// Gives the command that would write them, for a model or relation.
    Command(CommandFor),
}

impl FailureOutput {
    pub(super) fn command(&self, name: &str) -> Option<String> {
        match self {
            Self::Command(command) => command(name),
            Self::NotOffered | Self::Folder(_) => None,
        }
    }

    /// Removes the files that earlier commands wrote for the models that this one judged, and warns
    /// of those that it cannot. `was_judged` gets a model's name and the index of one of its
    /// checks.
    pub fn remove_stale_files(
        &self,
        outcome: &mut Outcome,
        was_judged: impl Fn(&str, usize) -> bool,
    ) {
        let Self::Folder(folder) = self else { return };
        // The folder is made with its first file.
        let Ok(entries) = std::fs::read_dir(folder) else {
            return;
        };
        let checks = outcome.models.iter().flat_map(|model| &model.checks);
        let fresh: Vec<&Path> = checks
            .filter_map(|check| check.failures_file.as_deref())
            .map(Path::new)
            .collect();
        let judged: Vec<(String, &str)> = outcome
            .models
            .iter()
            .filter(|model| has_verdicts(model))
            .map(|model| (stem(&model.name), model.name.as_str()))
            .collect();
        for path in entries.flatten().map(|entry| entry.path()) {
            let Some((owner, index)) = parse_file_name(&path) else {
                continue;
            };
            // Only a run judges a child from its parent's end.
            let owner = match owner.rsplit_once(ORPHANED_BY) {
                Some((_, parent)) if outcome.action != Action::Check => parent,
                _ => owner,
            };
            let is_stale = judged
                .iter()
                .any(|(stem, name)| stem == owner && was_judged(name, index))
                && !fresh.iter().any(|file| file.starts_with(&path));
            if is_stale && let Err(error) = remove(&path) {
                outcome.warnings.push(Problem::io("remove", &path, &error));
            }
        }
    }
}

fn has_verdicts(model: &ModelOutcome) -> bool {
    !model.only_checked
        && (model.status == Status::Passed || model.rolled_back || !model.checks.is_empty())
}

/// Keeps the rows that a parent would orphan apart from those that fail in the child's own batch.
pub(super) fn name_of_orphans(child: &str, parent: &str) -> String {
    format!("{child}{ORPHANED_BY}{parent}")
}

/// The file for the check at `index` of a model or relation.
pub(super) fn file_name(name: &str, index: usize, constraint: &str) -> String {
    format!("{}.{}.{constraint}.parquet", stem(name), index + 1)
}

/// The stem and the index, if [`file_name`] could have given this name.
fn parse_file_name(path: &Path) -> Option<(&str, usize)> {
    let (rest, constraint) = path
        .file_name()?
        .to_str()?
        .strip_suffix(".parquet")?
        .rsplit_once('.')?;
    let (stem, position) = rest.rsplit_once('.')?;
    let index = position.parse::<usize>().ok()?.checked_sub(1)?;
    let is_constraint =
        constraint == "custom" || catalogue::ALL.iter().any(|known| known.name == constraint);
    is_constraint.then_some((stem, index))
}

fn stem(name: &str) -> String {
    let safe = name.replace(
        |ch: char| !ch.is_alphanumeric() && !['_', '.', ORPHANED_BY].contains(&ch),
        "_",
    );
    let end = &safe[safe.ceil_char_boundary(safe.len().saturating_sub(MAX_NAME_BYTES))..];
    end.trim_start_matches(['.', '_']).to_owned()
}

/// Spark writes a folder of parts.
fn remove(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        std::fs::remove_dir_all(path)
    } else {
        std::fs::remove_file(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_gives_back_its_owner_and_its_check() {
        let name = file_name(&name_of_orphans("mart.sales", "shops"), 2, "references");
        assert_eq!(name, "mart.sales@shops.3.references.parquet");
        assert_eq!(
            parse_file_name(Path::new(&name)),
            Some(("mart.sales@shops", 2))
        );
    }

    #[test]
    fn a_path_or_a_long_name_becomes_one_short_file_name() {
        assert_eq!(
            file_name("../data/*.csv", 0, "unique"),
            "data__.csv.1.unique.parquet"
        );
        assert!(file_name(&"é".repeat(300), 0, "unique").len() < 255);
    }

    #[test]
    fn a_users_own_file_is_never_taken_for_one_of_these() {
        for name in [
            "a.parquet",
            "a.1.backup.parquet",
            "a.0.unique.parquet",
            "a.1.unique.csv",
        ] {
            assert_eq!(parse_file_name(Path::new(name)), None, "{name}");
        }
    }
}
