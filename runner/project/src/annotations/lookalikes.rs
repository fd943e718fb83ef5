//! Comments that other tools would read as a check or as an option of one, and that would do
//! nothing here.

use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::catalogue::{self, Custom};
use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Rule, closest};

use super::comment::{Comment, STAGES, STRAY};
use crate::export::Export;
use crate::{SourceFile, regex, write};

/// Directives of other tools, which would leave a model that is meant to grow replacing its table.
const OTHER_NAMES_FOR_KIND: [&str; 4] = [
    "materialized",
    "incremental",
    "incremental_strategy",
    "strategy",
];
/// What SQL and dbt call some of the constraints.
const ALIASES: [(&str, &str); 5] = [
    ("pk", "primary_key"),
    ("fk", "references"),
    ("foreign_key", "references"),
    ("relationships", "references"),
    ("accepted_values", "in_list"),
];
/// Constraints whose names also document a file, as in `@email: ann@example.com`.
const ALSO_DOCUMENTATION: [&str; 3] = ["email", "references", "uuid"];

/// The options that other tools give a check, and what does their job here.
const OPTIONS: [(&[&str], &str); 5] = [
    (
        &["severity", "level", "blocking", "on_fail", "on_failure"],
        "the directive sets the severity: `@constraint` and `@audit` block, and `@warning` does not",
    ),
    (
        &["enabled", "disabled", "skip"],
        "remove this line; to switch a check off, comment it out again: `-- -- @constraint: …`",
    ),
    (
        &["where", "filter", "condition", "row_condition", "when"],
        "end the constraint's own line with `where …`",
    ),
    (
        &["per", "group_by", "group_by_columns"],
        "write `per column` on the constraint's own line",
    ),
    (
        &[
            "coverage",
            "threshold",
            "tolerance",
            "mostly",
            "error_if",
            "warn_if",
            "fail_if",
            "fail_calc",
        ],
        "to allow some violations, write `coverage 99%` on the constraint's own line",
    ),
];
/// The options whose typos are refused too, because no everyday word is that close to them.
const DISTINCTIVE_OPTIONS: [&str; 2] = ["severity", "threshold"];

/// Text that is empty, or starts as a constraint's arguments do: with a name that no further word
/// follows.
static ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^(?:$|\(|[\w."]+\s*(?:$|[,(]|->|where\b))"#));
static THREE_WORDS: LazyLock<Regex> = LazyLock::new(|| regex(r"^\w\S*\s+\w\S*\s+\w"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)[=<>]|\bis\s+(?:not\s+)?(?:null|true|false)\b|\b(?:in|like|between)\s*['(\d]")
});

pub struct Lookalikes<'a> {
    pub file: &'a SourceFile,
    pub customs: &'a [Custom],
    pub lexicon: Lexicon,
}

impl Lookalikes<'_> {
    pub fn refuse_near_miss(&self, comment: &Comment) -> Result<()> {
        if comment.has_at
            && let Some(help) = self.constraint_as_tag(comment)
        {
            return Err(self
                .problem(comment, &format!("`@{}` is not a directive", comment.word))
                .help(help));
        }
        let word = comment.word.as_str();
        if let Some(meant) = self.directive_meant(comment) {
            let written = if comment.has_at {
                format!("`@{word}` is not a directive")
            } else {
                format!("`{word}` has no `@`")
            };
            return Err(self
                .problem(comment, &written)
                .help(format!("did you mean `-- @{meant}: …`?")));
        }
        // A second pair of dashes is how a check is switched off on purpose.
        if STRAY.is_match(comment.text) && !comment.text.starts_with("--") {
            let help = "start the comment with it; to switch it off, write `-- -- @constraint: …`";
            return Err(self
                .problem(
                    comment,
                    "a directive is only read at the start of a comment",
                )
                .help(help));
        }
        Ok(())
    }

    /// The directive that the comment was probably meant to be.
    fn directive_meant(&self, comment: &Comment) -> Option<&'static str> {
        let word = comment.word.as_str();
        let stages = STAGES.map(|(name, _)| name);
        let near = closest(word, stages.into_iter().chain(write::NAMES));
        // Tags such as `@report` and `@updated_by` only document a file.
        let near = near.filter(|near| match *near {
            "export" => word.starts_with('e') && Export::is_path(comment.value),
            "updated_at" => self.file.text.to_lowercase().contains("snapshot"),
            _ => true,
        });
        // With no `@` it is prose, unless its value is one that the directive would take.
        if !comment.has_at {
            let near = near?;
            let is_kind = word == "kind"
                && comment.has_colon
                && write::ModelKind::parse(comment.value).is_ok();
            let is_check =
                stages.contains(&near) && self.is_call(&comment.value.replacen(" (", "(", 1));
            return (is_kind || is_check).then_some(near);
        }
        if OTHER_NAMES_FOR_KIND.contains(&word) {
            return Some("kind");
        }
        if near.is_some() {
            return near;
        }
        // `@constraint` and the constraint's name may have run together.
        if comment.value.starts_with('(')
            && let Some(stage) = stages.into_iter().find(|stage| word.starts_with(stage))
        {
            return Some(stage);
        }
        let is_check = (comment.has_colon && self.is_call(comment.value))
            || self.is_call(comment.text.trim_start_matches(['@', ' ']));
        if !is_check {
            return None;
        }
        Some(if word.starts_with("warn") {
            "warning"
        } else {
            "constraint"
        })
    }

    pub fn refuse_in_block(&self, token: &Token) -> Result<()> {
        let is_switched_off = |at: usize| {
            token.text[..at]
                .rsplit('\n')
                .next()
                .is_some_and(|line| line.contains("--"))
        };
        match STRAY
            .find_iter(token.text)
            .find(|found| !is_switched_off(found.start()))
        {
            Some(found) => Err(Problem::new("a directive is not read in a `/* */` comment")
                .help("write `-- @constraint: …`")
                .at(self
                    .file
                    .place(token.span.start + found.start()..token.span.start + found.end()))),
            None => Ok(()),
        }
    }

    /// Whether the text starts like a call of a known constraint.
    pub fn is_call(&self, text: &str) -> bool {
        text.split_once('(').is_some_and(|(name, _)| {
            self.constraint_names()
                .any(|known| known.eq_ignore_ascii_case(name))
        })
    }

    fn constraint_names(&self) -> impl Iterator<Item = &str> {
        let built_in = catalogue::ALL.iter().map(|definition| definition.name);
        built_in.chain(self.customs.iter().map(|custom| custom.name.as_str()))
    }

    pub fn problem(&self, comment: &Comment, message: &str) -> Problem {
        Problem::new(message).at(self.file.place(comment.span.clone()))
    }

    /// If the comment's word names a constraint, as in `@unique: id`, the advice on what to write
    /// instead.
    fn constraint_as_tag(&self, comment: &Comment) -> Option<String> {
        let (name, arguments) = self.named_constraint(comment)?;
        if ALSO_DOCUMENTATION.contains(&name) && !ARGUMENTS.is_match(arguments) {
            return None;
        }
        let lines: Vec<String> = self
            .rules_for(name, arguments)
            .iter()
            .map(|rule| format!("`-- @constraint: {rule}`"))
            .collect();
        Some(format!("did you mean {}?", lines.join(" and ")))
    }

    /// The constraint that the comment starts with, and the text after its name.
    fn named_constraint<'a>(&'a self, comment: &Comment<'a>) -> Option<(&'a str, &'a str)> {
        let word = comment.word.as_str();
        let known = |word: &str| {
            self.constraint_names()
                .find(|name| name.eq_ignore_ascii_case(word))
        };
        let alias = ALIASES
            .iter()
            .find(|(alias, _)| *alias == word)
            .map(|(_, name)| *name);
        if let Some(name) = known(word).or(alias) {
            return Some((name, comment.value));
        }
        // SQL spells some names as two words, as in `not null`.
        let (second_word, rest) = comment
            .value
            .split_once([':', ' '])
            .unwrap_or((comment.value, ""));
        if let Some(name) = known(&format!("{word}_{second_word}")).filter(|_| !comment.has_colon) {
            return Some((name, rest.trim_start_matches([':', ' '])));
        }
        // Other short names are too close to everyday words, as `like` is to `link`.
        let distinctive = self
            .constraint_names()
            .filter(|name| name.contains('_') || *name == "unique");
        let near = closest(word, distinctive.chain(write::NAMES))?;
        (!write::NAMES.contains(&near) && ARGUMENTS.is_match(comment.value))
            .then_some((near, comment.value))
    }

    /// The rules that the constraint's name and the text after it most likely stand for.
    fn rules_for(&self, name: &str, arguments: &str) -> Vec<String> {
        let mut readings = vec![
            vec![arguments.to_owned()],
            vec![format!("{name}{arguments}")],
        ];
        if let Some((arguments, condition)) = arguments.split_once(" where ") {
            readings.push(vec![format!("{name}({arguments}) where {condition}")]);
        }
        readings.push(vec![format!("{name}({arguments})")]);
        if name == "unique" {
            readings.push(vec![format!("composite_unique({arguments})")]);
        }
        readings.push(
            arguments
                .split(',')
                .map(|column| format!("{name}({})", column.trim()))
                .collect(),
        );
        let is_rule = |text: &String| {
            self.is_call(text) && Rule::parse_with(text, self.customs, self.lexicon).is_ok()
        };
        readings
            .into_iter()
            .find(|rules| rules.iter().all(is_rule))
            .unwrap_or_else(|| vec![format!("{name}(…)")])
    }

    /// The problem with a `word: value` line below a check, if it reads as if it changed the
    /// verdict or added a check.
    pub fn option_of_check(&self, comment: &Comment, in_description: bool) -> Option<Problem> {
        if !comment.has_colon && !comment.has_at && !comment.value.starts_with('=') {
            return None;
        }
        let may_be_prose = !comment.has_at && (in_description || !comment.is_indented);
        if may_be_prose && THREE_WORDS.is_match(comment.value) && !CONDITION.is_match(comment.value)
        {
            return None;
        }
        let word = comment.word.as_str();
        let option = closest(word, DISTINCTIVE_OPTIONS).unwrap_or(word);
        if let Some((_, help)) = OPTIONS.iter().find(|(names, _)| names.contains(&option)) {
            return Some(
                self.problem(
                    comment,
                    &format!("`{word}` would not change the check above it"),
                )
                .help(*help),
            );
        }
        if comment.has_at || in_description && !ARGUMENTS.is_match(comment.value) {
            return None;
        }
        let help = self.constraint_as_tag(comment)?;
        Some(
            self.problem(
                comment,
                "this constraint has no directive, so it would not be checked",
            )
            .help(help),
        )
    }
}
