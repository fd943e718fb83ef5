//! Finds a dbt project's files, and the configuration that `dbt_project.yml` gives each.

use std::path::PathBuf;

use rowgate_constraints::problem::Problems;
use rowgate_project::file;
use rowgate_project::loader::Loader;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::Templates;

use crate::setup::{Folder, Setup};

pub struct Reader<'a> {
    pub setup: &'a Setup,
    pub loader: Loader<'a>,
    /// Renders the values in `dbt_project.yml`.
    pub in_project_file: Templates,
}

impl Reader<'_> {
    /// The settings that a section of `dbt_project.yml` hands down to the resource at this path.
    pub fn inherited(&self, section: &str, path: &[String], problems: &mut Problems) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        let mut level = self.setup.project.get(section);
        let mut steps = std::iter::once(&self.setup.name).chain(path);
        while let Some(folder) = level {
            for (key, value) in folder.entries() {
                // Without a plus, a map is a folder, and null is a folder that sets nothing.
                let is_folder = !key.starts_with('+') && (value.is_map() || value.is_null());
                if !is_folder {
                    let name = key.trim_start_matches(['+', ' ']);
                    value.configure(name, &mut node_config, &self.in_project_file, problems);
                }
            }
            level = steps.next().and_then(|step| folder.get(step));
        }
        node_config
    }

    /// The files in one kind of folder, each with the folders that lead to it and then its name.
    pub fn files(
        &self,
        kind: Folder,
        extensions: &[&str],
        problems: &mut Problems,
    ) -> Vec<(PathBuf, Vec<String>)> {
        let mut files = Vec::new();
        for folder in self.setup.folders(kind) {
            let folder = self.loader.config.root.join(folder);
            for path in file::find(&folder, extensions, problems) {
                let parts = file::name_parts(&path, &folder);
                files.push((path, parts));
            }
        }
        files
    }
}
