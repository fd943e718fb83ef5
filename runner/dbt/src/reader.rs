//! What one package's resources are read with, and the settings that `dbt_project.yml` gives them.

use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::loader::Loader;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{MacroArguments, Scope, Templates};

use crate::docs::Docs;
use crate::package::Package;
use crate::setup::Setup;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub setup: &'a Setup,
    pub package: &'a Package,
    pub loader: &'a Loader<'a>,
    /// Renders the values in a `dbt_project.yml`.
    pub in_project_file: &'a Templates,
    /// Renders the values in the package's other YAML files, with the `vars` that it sees.
    pub in_properties: &'a Templates,
    pub docs: &'a Docs,
}

impl Reader<'_> {
    /// The settings that a section of the package's own `dbt_project.yml` hands down to the resource
    /// at this path.
    pub fn inherited(&self, section: &str, path: &[String], problems: &mut Problems) -> NodeConfig {
        self.handed_down(self.package, section, path, problems)
    }

    /// The settings that the project gives a resource of an installed package. They override all
    /// others.
    pub fn imposed(&self, section: &str, path: &[String], problems: &mut Problems) -> NodeConfig {
        if !self.package.is_installed {
            return NodeConfig::default();
        }
        self.handed_down(&self.setup.own, section, path, problems)
    }

    fn handed_down(
        &self,
        from: &Package,
        section: &str,
        path: &[String],
        problems: &mut Problems,
    ) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        let mut level = from.project.get(section);
        let mut steps = std::iter::once(&self.package.name).chain(path);
        while let Some(folder) = level {
            for (key, value) in folder.entries() {
                // Without a plus, a map is a folder, and null is a folder that sets nothing.
                let is_folder = !key.starts_with('+') && (value.is_map() || value.is_null());
                if !is_folder {
                    let name = key.trim_start_matches(['+', ' ']);
                    value.configure(name, &mut node_config, self.in_project_file, problems);
                }
            }
            level = steps.next().and_then(|step| folder.get(step));
        }
        node_config
    }

    /// The scope of the package's templates.
    pub fn scope(&self) -> Scope {
        Scope {
            package: self.package.installed_name().map(str::to_owned),
            ..Scope::default()
        }
    }

    /// A node's `database`, `schema` or `alias`, from the `generate_` macro that a project may
    /// override.
    pub fn generate(
        &self,
        part: &str,
        custom: Option<String>,
        node: &minijinja::Value,
        place: &Place,
    ) -> Result<String> {
        let arguments = MacroArguments {
            positional: vec![custom.into(), node.clone()],
            named: Vec::new(),
        };
        let generator = format!("generate_{part}_name");
        let (name, _) = self
            .loader
            .templates
            .call(&generator, arguments, place, self.scope());
        let name = name?.to_string().trim().to_owned();
        if name.is_empty() {
            return Err(Problem::new(format!("`{generator}` gives no name here")).at(place.clone()));
        }
        Ok(name)
    }
}
