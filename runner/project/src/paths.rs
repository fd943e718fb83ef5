//! Finds a project's files, and takes their paths apart.

use std::path::{Component, Path, PathBuf};

use rowgate_constraints::problem::{Problem, Problems};

/// The files under `folder` that have one of the extensions, in order of name. Hidden files and
/// folders are left out.
pub fn find(folder: &Path, extensions: &[&str], problems: &mut Problems) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_wanted = |path: &Path| {
        let found = path.extension().unwrap_or_default();
        extensions
            .iter()
            .any(|wanted| found.eq_ignore_ascii_case(wanted))
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name();
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => {
                paths.push(entry.into_path())
            }
            Ok(_) => {}
            Err(error) => problems.push(Problem::new(format!(
                "cannot list {}: {error}",
                folder.display()
            ))),
        }
    }
    paths
}

/// The folders that lead from `folder` to the file, and then its name without the extension.
pub fn name_parts(path: &Path, folder: &Path) -> Vec<String> {
    let below = path.strip_prefix(folder).unwrap_or(path).with_extension("");
    below
        .iter()
        .map(|part| part.to_string_lossy().into_owned())
        .collect()
}

/// The path without its `./` parts, so that two spellings of it compare equal.
pub fn normalized(path: &str) -> PathBuf {
    let parts = Path::new(path).components();
    parts.filter(|part| *part != Component::CurDir).collect()
}
