//! A folder with a `dbt_project.yml`: the project itself, or a package that it has installed.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use minijinja::Value;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::paths;
use rowgate_project::template::Templates;
use rowgate_project::values::texts;

use crate::yaml::Yaml;

pub const FILE_NAME: &str = "dbt_project.yml";

/// A kind of folder, which `dbt_project.yml` may move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    Models,
    Seeds,
    Tests,
    Macros,
    Snapshots,
    Analyses,
    Packages,
}

impl Folder {
    /// Its default name, which is also that of its section in `dbt_project.yml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Models => "models",
            Self::Seeds => "seeds",
            Self::Tests => "tests",
            Self::Macros => "macros",
            Self::Snapshots => "snapshots",
            Self::Analyses => "analyses",
            Self::Packages => "dbt_packages",
        }
    }
}

/// The keys that move each kind of folder: the current one, and then any older one.
const FOLDER_KEYS: [(Folder, &[&str]); 7] = [
    (Folder::Models, &["model-paths", "source-paths"]),
    (Folder::Seeds, &["seed-paths", "data-paths"]),
    (Folder::Tests, &["test-paths"]),
    (Folder::Macros, &["macro-paths"]),
    (Folder::Snapshots, &["snapshot-paths"]),
    (Folder::Analyses, &["analysis-paths"]),
    (Folder::Packages, &["packages-install-path", "modules-path"]),
];

#[derive(Debug)]
pub struct Package {
    pub name: String,
    pub root: PathBuf,
    pub project: Yaml,
    pub is_installed: bool,
    folders: Vec<(Folder, Vec<String>)>,
    ignored: Gitignore,
}

/// A file in one of a package's folders.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageFile {
    pub path: PathBuf,
    /// The folders that lead to it from the folder of its kind, and then its name.
    pub parts: Vec<String>,
}

impl PackageFile {
    pub fn name(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn folders(&self) -> &[String] {
        self.parts.split_last().map_or(&[], |(_, folders)| folders)
    }
}

impl Package {
    pub fn read(
        root: &Path,
        is_installed: bool,
        templates: &Templates,
        problems: &mut Problems,
    ) -> Result<Self> {
        let project = Yaml::read(&root.join(FILE_NAME))?;
        let name = project.text("name", templates, problems);
        let name = name.ok_or_else(|| project.problem("a dbt project needs a `name`"))?;
        let folders = FOLDER_KEYS.map(|(kind, keys)| {
            let given = keys.iter().find_map(|key| project.get(key));
            match given.and_then(|paths| problems.note(paths.rendered(templates))) {
                Some(paths) => (kind, texts(&paths)),
                None => (kind, vec![kind.name().to_owned()]),
            }
        });
        let mut ignored = Gitignore::empty();
        let patterns = root.join(".dbtignore");
        if patterns.is_file() {
            let error;
            (ignored, error) = Gitignore::new(patterns);
            problems
                .0
                .extend(error.map(|error| Problem::new(error.to_string())));
        }
        Ok(Self {
            name,
            root: root.to_owned(),
            project,
            is_installed,
            folders: folders.into(),
            ignored,
        })
    }

    /// Its name, unless it is the project itself.
    pub fn installed_name(&self) -> Option<&str> {
        self.is_installed.then_some(&self.name)
    }

    pub fn folders(&self, kind: Folder) -> impl Iterator<Item = PathBuf> {
        let own = self.folders.iter().filter(move |(own, _)| *own == kind);
        own.flat_map(|(_, folders)| folders)
            .map(|folder| self.root.join(folder))
    }

    /// The files in these kinds of folder that `.dbtignore` leaves in, each once.
    pub fn files(
        &self,
        kinds: &[Folder],
        extensions: &[&str],
        problems: &mut Problems,
    ) -> Vec<PackageFile> {
        let mut files = Vec::new();
        for folder in kinds.iter().flat_map(|kind| self.folders(*kind)) {
            for path in paths::find(&folder, extensions, problems) {
                let parts = paths::name_parts(&path, &folder);
                // As in dbt, a pattern is matched against the path from the package's folder.
                let own_path = self.in_package(&path);
                if own_path.has_root()
                    || !self
                        .ignored
                        .matched_path_or_any_parents(own_path, false)
                        .is_ignore()
                {
                    files.push(PackageFile { path, parts });
                }
            }
        }
        if kinds.len() > 1 {
            files.sort();
            files.dedup_by(|one, other| one.path == other.path);
        }
        files
    }

    pub fn in_package<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// The files with its macros and generic tests.
    pub fn macro_files(&self, problems: &mut Problems) -> Vec<PathBuf> {
        let mut tests = self.files(&[Folder::Tests], &["sql"], problems);
        tests.retain(|file| {
            file.folders()
                .first()
                .is_some_and(|first| first == "generic")
        });
        let macros = self.files(&[Folder::Macros], &["sql"], problems);
        let mut paths: Vec<PathBuf> = macros
            .into_iter()
            .chain(tests)
            .map(|file| file.path)
            .collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// The `vars` that it gives the nodes of a package. Those under that package's name come last,
    /// since they win.
    pub fn vars_for(&self, package: &str) -> impl Iterator<Item = (String, Value)> + use<'_> {
        let vars = self.project.get("vars");
        let scoped = vars.and_then(|vars| vars.get(package));
        vars.into_iter()
            .chain(scoped)
            .flat_map(Yaml::entries)
            .map(|(name, value)| (name.to_owned(), value.value()))
    }
}
