//! A project's DuckDB macros, among them its custom constraints.

use rowgate_constraints::brackets;
use rowgate_constraints::catalogue::{self, Custom, Form};
use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::{Place, Problem, Problems, Result};

use crate::SourceFile;

pub const FOLDERS: [&str; 2] = ["macros", "config/macros"];
pub const PREFIX: &str = Custom::PREFIX;
const ONDATRA_PREFIX: &str = Custom::ONDATRA_PREFIX;

#[derive(Debug, Clone)]
pub struct Macro {
    pub name: String,
    /// Creates it for this connection only, so that it is never stored in the user's database.
    pub sql: String,
    pub place: Place,
}

#[derive(Debug, Clone, Default)]
pub struct Macros {
    pub all: Vec<Macro>,
    pub customs: Vec<Custom>,
}

impl Macros {
    pub fn add_file(&mut self, file: &SourceFile, problems: &mut Problems) {
        for statement in problems
            .note(file.statements(Lexicon::default()))
            .unwrap_or_default()
        {
            problems.note(self.add(file, &statement));
        }
    }

    fn add(&mut self, file: &SourceFile, statement: &[Token]) -> Result<()> {
        let not_a_macro = || {
            Problem::new("a macro file may hold only CREATE MACRO statements")
                .at(file.place(statement[0].span.clone()))
        };
        let open = statement
            .iter()
            .position(|token| token.is("("))
            .ok_or_else(not_a_macro)?;
        let (head, signature) = statement.split_at(open);
        let is_macro = head.len() > 2
            && head[0].is("create")
            && head
                .iter()
                .any(|token| token.is_any(&["macro", "function"]));
        let name_token = head.last().filter(|_| is_macro).ok_or_else(not_a_macro)?;
        let name = name_token.name().ok_or_else(not_a_macro)?;
        let place = file.place(name_token.span.clone());
        let sql = format!(
            "CREATE OR REPLACE TEMP MACRO {}",
            &file.text[name_token.span.start..statement[statement.len() - 1].span.end]
        );
        if let Some(first) = self
            .all
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(&name))
        {
            return Err(Problem::new(format!(
                "the macro `{name}` is also defined at {}:{}",
                first.place.file, first.place.line
            ))
            .at(place));
        }
        self.all.push(Macro {
            name: name.clone(),
            sql,
            place: place.clone(),
        });
        self.add_constraint(&name, signature, place)
    }

    /// Registers the macro as a custom constraint, if its name has the prefix of one.
    fn add_constraint(&mut self, name: &str, signature: &[Token], place: Place) -> Result<()> {
        let lower = name.to_lowercase();
        let Some(short) = lower
            .strip_prefix(ONDATRA_PREFIX)
            .or_else(|| lower.strip_prefix(PREFIX))
        else {
            return Ok(());
        };
        let is_built_in = catalogue::find(short, &[]).is_ok();
        // An OndatraSQL project carries that tool's own copies of the built-in constraints.
        if is_built_in && lower.starts_with(ONDATRA_PREFIX) {
            return Ok(());
        }
        if is_built_in || self.customs.iter().any(|custom| custom.name == short) {
            return Err(
                Problem::new(format!("there already is a constraint called `{short}`"))
                    .help("rename this macro")
                    .at(place),
            );
        }
        let custom = custom(short, name, signature).ok_or_else(|| {
            Problem::new(
                "a constraint's macro needs a first parameter: the value, or for a table macro the relation's name",
            )
            .at(place)
        })?;
        self.customs.push(custom);
        Ok(())
    }
}

/// `signature` starts at the parenthesis before the parameters.
fn custom(name: &str, macro_name: &str, signature: &[Token]) -> Option<Custom> {
    let group = brackets::group(signature)?;
    let parameters = brackets::split_at_commas(group.inside);
    let has_default = |parameter: &&&[Token]| {
        brackets::depths(parameter).any(|(token, depth)| depth == 0 && token.is(":="))
    };
    let optional = parameters.iter().filter(has_default).count();
    // The signature is followed by `AS`, and in a table macro by `TABLE`.
    let form = if group.rest.get(1)?.is("table") {
        Form::Table
    } else {
        Form::Scalar
    };
    // A call does not write the relation's name, but it does write the column.
    let written = parameters.len().checked_sub(1)? + usize::from(form == Form::Scalar);
    let least = written
        .saturating_sub(optional)
        .max(usize::from(form == Form::Scalar));
    Some(Custom {
        name: name.to_owned(),
        macro_name: macro_name.to_owned(),
        form,
        arity: least..=written,
    })
}
