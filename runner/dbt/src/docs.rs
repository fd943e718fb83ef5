//! The `{% docs %}` blocks, which templates can read as a node's `description`.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rowgate_constraints::problem::Problems;
use rowgate_project::{SourceFile, regex};

use crate::package::{Folder, Package};
use crate::yaml::Yaml;

static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)\{%-?[ \t]*docs[ \t]+([0-9A-Za-z_]+)[ \t]*-?%\}(.*?)\{%-?[ \t]*enddocs")
});
static CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\{\{-? *doc *\((?:[^,)]*,)? *['"]([0-9A-Za-z_]+)['"] *\) *-?\}\}"#));

/// Each block's text, by its name.
#[derive(Default)]
pub struct Docs(HashMap<String, String>);

impl Docs {
    pub fn read<'a>(packages: impl Iterator<Item = &'a Package>) -> Self {
        let mut docs = Self::default();
        // A description changes no verdict, so a file that cannot be read is passed over.
        let unreported = &mut Problems::default();
        for package in packages {
            let kinds = [
                Folder::Models,
                Folder::Seeds,
                Folder::Snapshots,
                Folder::Analyses,
                Folder::Macros,
            ];
            let files = package.files(&kinds, &["md"], unreported);
            for file in files
                .iter()
                .filter_map(|file| SourceFile::read(&file.path).ok())
            {
                for block in BLOCK.captures_iter(&file.text) {
                    docs.0
                        .entry(block[1].to_owned())
                        .or_insert(block[2].trim().to_owned());
                }
            }
        }
        docs
    }

    /// A resource's or a column's `description`, with each `doc()` filled in.
    pub fn description(&self, described: &Yaml) -> String {
        let text = described.raw_text("description").unwrap_or_default();
        if !text.contains("{{") {
            return text;
        }
        let filled = |call: &Captures| self.0.get(&call[1]).cloned().unwrap_or(call[0].to_owned());
        CALL.replace_all(&text, filled).into_owned()
    }
}
