//! Finds each model, seed and snapshot of a package, and the template that defines it.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use minijinja::machinery::{Token, tokenize};
use regex::Regex;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::file::Derived;
use rowgate_project::{SourceFile, regex};

use crate::package::{Folder, PackageFile};
use crate::properties::Properties;
use crate::reader::Reader;
use crate::unsupported::LEAVE_TO_DBT;

static PYTHON_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\bdbt\.((?:ref|source)\(\s*['"][^()]*\)|config\([^()]*\))"#));

pub struct Definition {
    pub folder: Folder,
    pub path: PathBuf,
    /// The folders that lead to it, and then its name.
    pub parts: Vec<String>,
    /// A seed has none.
    pub template: Option<SourceFile>,
    pub unsupported: Option<Problem>,
}

impl Definition {
    fn new(folder: Folder, file: PackageFile, template: Option<SourceFile>) -> Self {
        Self {
            folder,
            path: file.path,
            parts: file.parts,
            template,
            unsupported: None,
        }
    }
}

impl Reader<'_> {
    pub(super) fn definitions(
        &self,
        properties: &Properties,
        problems: &mut Problems,
    ) -> Vec<Definition> {
        let mut all = Vec::new();
        for file in self.package.files(&[Folder::Seeds], &["csv"], problems) {
            all.push(Definition::new(Folder::Seeds, file, None));
        }
        for file in self
            .package
            .files(&[Folder::Models], &["sql", "py"], problems)
        {
            let Some(text) = problems.note(SourceFile::read(&file.path)) else {
                continue;
            };
            if file
                .path
                .extension()
                .is_some_and(|extension| extension == "py")
            {
                all.push(python_model(file, text));
            } else {
                all.push(Definition::new(Folder::Models, file, Some(text)));
            }
        }
        for file in self.package.files(&[Folder::Snapshots], &["sql"], problems) {
            let text = problems.note(SourceFile::read(&file.path));
            for (name, block) in text
                .map(|text| snapshot_blocks(text, problems))
                .unwrap_or_default()
            {
                let named = PackageFile {
                    path: file.path.clone(),
                    parts: [file.parts.clone(), vec![name]].concat(),
                };
                all.push(Definition::new(Folder::Snapshots, named, Some(block)));
            }
        }
        for snapshot in properties.under(&["snapshots"]) {
            if let Some(relation) = snapshot.yaml.get("relation") {
                let query = format!("select * from {{{{ {} }}}}", relation.value());
                let named = PackageFile {
                    path: snapshot.path.clone(),
                    parts: snapshot.parts(),
                };
                all.push(Definition::new(
                    Folder::Snapshots,
                    named,
                    Some(SourceFile::standing_for(&query, &relation.place())),
                ));
            }
        }
        all
    }
}

/// A Python model is never built. It gets a template with its settings and its `ref`s, so that it
/// has its place in the graph.
fn python_model(file: PackageFile, python: SourceFile) -> Definition {
    let python = Arc::new(python);
    let mut template = Derived::default();
    for call in PYTHON_CALL.captures_iter(&python.text) {
        template.write(
            &format!("{{% do {} %}}", &call[1]),
            &python,
            call.get_match().range(),
        );
    }
    template.write("SELECT 1", &python, 0..0);
    let problem = Problem::new(format!("Python models are not supported: {}", file.name()));
    Definition {
        unsupported: Some(problem.help(LEAVE_TO_DBT).at(python.place(0..usize::MAX))),
        ..Definition::new(Folder::Models, file, Some(template.into_file(&python.path)))
    }
}

/// The name and the inside of each `{% snapshot %}` block.
fn snapshot_blocks(file: SourceFile, problems: &mut Problems) -> Vec<(String, SourceFile)> {
    let file = Arc::new(file);
    let tokens: Vec<_> = tokenize(&file.text, false, Default::default())
        .map_while(Result::ok)
        .collect();
    let mut blocks = Vec::new();
    let mut open = None;
    for at in 0..tokens.len() {
        match &tokens[at..] {
            [
                (Token::BlockStart, _),
                (Token::Ident("snapshot"), _),
                (Token::Ident(name), _),
                (Token::BlockEnd, end),
                ..,
            ] => {
                open = Some((*name, end.end_offset as usize));
            }
            [
                (Token::BlockStart, tag),
                (Token::Ident("endsnapshot"), _),
                ..,
            ] => {
                if let Some((name, start)) = open.take() {
                    let mut inside = Derived::default();
                    inside.copy(&file, start..tag.start_offset as usize);
                    blocks.push((name.to_owned(), inside.into_file(&file.path)));
                }
            }
            _ => {}
        }
    }
    if let Some((name, start)) = open {
        let message =
            format!("the snapshot `{name}` has a syntax error, or no `{{% endsnapshot %}}`");
        problems.push(Problem::new(message).at(file.place(start..start)));
    }
    blocks
}
