//! Renders a node as far as that is possible without the database, and reads its directives.

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::problem::{Problem, Problems};

use super::discover::{DiscoveredNode, Loader};
use crate::late_template::directives;
use crate::template::{self, Effects, Scope};
use crate::write::WriteSettings;
use crate::{Body, Declared, SourceFile, annotations};

/// One rendering of a node, with its directives read.
pub struct Rendering {
    pub body: Body,
    pub settings: WriteSettings,
    pub directives: Vec<String>,
    pub effects: Effects,
    /// An error that the node will have when it runs.
    pub error: Option<Problem>,
}

impl Loader<'_> {
    pub(super) fn render(
        &self,
        discovered: &DiscoveredNode,
        scope: &Scope,
        problems: &mut Problems,
    ) -> Option<Rendering> {
        if discovered.is_broken {
            return None;
        }
        let (rendered, effects) = if discovered.is_template {
            problems.note(template::refuse_hidden_directive(&discovered.file));
            self.templates.render(&discovered.file, scope.clone())
        } else {
            (Ok(SourceFile::clone(&discovered.file)), Effects::default())
        };
        let problem = match rendered {
            Ok(file) => {
                let (checks, settings) = self.read_directives(&file, problems);
                let directives = directives(&checks, &settings);
                match Body::new(file, checks, self.parser.lexicon()) {
                    Ok(body) => {
                        return Some(Rendering {
                            body,
                            settings,
                            directives,
                            effects,
                            error: None,
                        });
                    }
                    Err(problem) => problem,
                }
            }
            Err(problem) => problem,
        };
        // dbt builds the other models in spite of such an error, unless it is in a `ref`.
        let can_wait = self.templates.globals().is_dbt() && !has_bad_reference(&effects);
        if !effects.needs_run && !can_wait {
            problems.push(problem);
            return None;
        }
        let error = (!effects.needs_run).then_some(problem);
        let rendering = self.render_provisionally(discovered, scope, effects, problems)?;
        Some(Rendering { error, ..rendering })
    }

    /// The rendering with `execute` false, which has the node's directives and its `ref`s.
    fn render_provisionally(
        &self,
        discovered: &DiscoveredNode,
        scope: &Scope,
        mut effects: Effects,
        problems: &mut Problems,
    ) -> Option<Rendering> {
        let (rendered, more) = self
            .templates
            .render(&discovered.file, scope.with_execute(false));
        effects.add(more);
        let file = match rendered {
            Ok(file) => file,
            Err(problem) if has_bad_reference(&effects) || !self.templates.globals().is_dbt() => {
                problems.push(problem);
                return None;
            }
            Err(_) => SourceFile::new(discovered.file.path.clone(), String::new()),
        };
        let (checks, settings) = self.read_directives(&file, problems);
        let directives = directives(&checks, &settings);
        let mut body = Body::provisional(file, checks);
        self.add_tables_in_text(&mut body, &effects.statements);
        // The part that was not rendered may ask.
        effects.asked_if_incremental = true;
        Some(Rendering {
            body,
            settings,
            directives,
            effects,
            error: None,
        })
    }

    /// Makes a provisional body wait for the tables that it and its statements name in plain SQL.
    /// In a dbt project only a `ref` counts, as in dbt.
    pub(super) fn add_tables_in_text(&self, body: &mut Body, statements: &[String]) {
        if self.templates.globals().is_dbt() {
            return;
        }
        for sql in statements.iter().chain([&body.file.text]) {
            let tokens = self.parser.lexicon().code(sql).unwrap_or_default();
            body.named.extend(tables_in_tokens(&tokens));
        }
    }

    fn read_directives(
        &self,
        file: &SourceFile,
        problems: &mut Problems,
    ) -> (Vec<Declared>, WriteSettings) {
        let mut settings = WriteSettings::default();
        let reader = annotations::Reader {
            file,
            customs: &self.macros.customs,
            lexicon: self.parser.lexicon(),
        };
        (reader.read(&mut settings, problems), settings)
    }
}

fn has_bad_reference(effects: &Effects) -> bool {
    effects.used_disabled || effects.used_missing
}
