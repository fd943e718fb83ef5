//! Reads the directives in a model's comments. Whatever nearly is one is an error, so that no typo switches a check off.

mod lookalikes;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::catalogue::{self, Custom};
use rowgate_constraints::lexer::{Kind, Lexicon, Token};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Rule, closest};

use crate::write::{self, Settings};
use crate::{Declared, Notes, SourceFile, Stage, regex};

const STAGES: [(&str, Stage); 3] = [
    ("constraint", Stage::Constraint),
    ("audit", Stage::Audit),
    ("warning", Stage::Warning),
];
const NOTES: [&str; 5] = ["description", "tags", "owner", "assignee", "meta"];
/// Directives of other tools, which would leave a model that is meant to grow replacing its table.
const OTHER_NAMES_FOR_KIND: [&str; 4] = [
    "materialized",
    "incremental",
    "incremental_strategy",
    "strategy",
];
pub const MAX_CHECKS: usize = 5000;

/// A comment's parts: an `@`, a word, a colon and the rest. Each may be missing.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^(@*)\s*([\w-]*)\s*(:?)\s*(.*?)\s*$"));
/// A check's directive that is not at the start of a `--` comment.
static STRAY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)@\s*(?:constraint|audit|warning)\s*:?\s*\w+\s*\("));

pub struct Reader<'a> {
    pub file: &'a SourceFile,
    pub customs: &'a [Custom],
    pub lexicon: Lexicon,
}

struct Comment<'a> {
    has_at: bool,
    word: String,
    has_colon: bool,
    value: &'a str,
    is_indented: bool,
    /// Everything after the dashes.
    text: &'a str,
    span: Range<usize>,
}

/// The check that descriptive lines would now belong to.
struct Open {
    line: usize,
    in_description: bool,
    /// Absent if its constraint could not be read.
    index: Option<usize>,
}

impl Reader<'_> {
    /// The file's checks in the order written. Its other directives go into `settings`.
    pub fn read(&self, settings: &mut Settings, problems: &mut Problems) -> Vec<Declared> {
        let (mut checks, mut open) = (Vec::<Declared>::new(), None::<Open>);
        // An unclosed string is reported with the query.
        for token in self
            .lexicon
            .tokens(&self.file.text)
            .unwrap_or_default()
            .iter()
            .filter(|token| token.is_comment())
        {
            if token.kind == Kind::BlockComment {
                problems.note(self.refuse_in_block(token));
                continue;
            }
            let (comment, line) = (Comment::of(token), self.file.line_of(token.span.start));
            open = open
                .filter(|open| open.line + 1 == line)
                .map(|open| Open { line, ..open });
            let outcome = if let Some(stage) = comment.stage() {
                let check = problems.note(self.check(&comment, stage));
                open = Some(Open {
                    line,
                    in_description: false,
                    index: check.as_ref().map(|_| checks.len()),
                });
                checks.extend(check);
                Ok(())
            } else if open.is_some()
                && Rule::parse_with(comment.text, self.customs, self.lexicon).is_ok()
            {
                let problem = self.problem(
                    &comment,
                    "this constraint has no directive, so it would not be checked",
                );
                Err(problem.help(format!("did you mean `-- @constraint: {}`?", comment.text)))
            } else if let Some(problem) = open
                .as_ref()
                .and_then(|open| self.option_of_check(&comment, open))
            {
                Err(problem)
            } else if let Some(check) = open.as_mut().filter(|_| comment.may_describe()) {
                let notes = check.index.map(|index| &mut checks[index].notes);
                self.describe(
                    &comment,
                    &mut check.in_description,
                    notes.unwrap_or(&mut Notes::default()),
                )
            } else {
                open = open.filter(|_| comment.text.is_empty());
                self.other(&comment, settings)
            };
            problems.note(outcome);
        }
        if let Some(excess) = checks.get(MAX_CHECKS) {
            problems.push(
                Problem::new(format!("a model may have at most {MAX_CHECKS} checks"))
                    .at(excess.place.clone()),
            );
        }
        checks
    }

    fn check(&self, comment: &Comment, stage: Stage) -> Result<Declared> {
        self.require_colon(comment)?;
        let place = self.file.place(comment.value_span());
        let rule = Rule::parse_with(comment.value, self.customs, self.lexicon)
            .map_err(|error| Problem::in_rule(error, Some(&place)))?;
        // A second directive could hide in a comment that follows the first.
        let trailing = self
            .lexicon
            .tokens(comment.value)
            .unwrap_or_default()
            .into_iter()
            .filter(Token::is_comment);
        if trailing.into_iter().any(|token| STRAY.is_match(token.text)) {
            return Err(Problem::new("this line holds a second directive")
                .help("give each a line of its own")
                .at(place));
        }
        Ok(Declared::new(rule, stage, Some(place)))
    }

    fn describe(
        &self,
        comment: &Comment,
        in_description: &mut bool,
        notes: &mut Notes,
    ) -> Result<()> {
        let (word, value) = (comment.word.as_str(), comment.value.to_owned());
        if !comment.has_colon || !NOTES.contains(&word) {
            self.refuse_near_miss(comment)?;
            let near = closest(word, NOTES)
                .filter(|near| comment.has_colon || *near == "tags" && !*in_description);
            if let Some(near) = near {
                return Err(self
                    .problem(comment, "this is nearly a descriptive line")
                    .help(format!("write `{near}: …`")));
            }
            if *in_description {
                notes
                    .description
                    .iter_mut()
                    .for_each(|description| *description += &format!(" {}", comment.text));
            } else if ["where", "per", "coverage", "and", "or"].contains(&word)
                || self.is_call(comment.text)
            {
                let problem = self.problem(comment, "a constraint cannot go on past its line");
                return Err(problem
                    .help("put it on one line, and give each constraint its own `@constraint:`"));
            }
            return Ok(());
        }
        *in_description = word == "description";
        match word {
            "description" => notes.description = Some(value),
            "tags" => notes.tags.extend(write::tags(&value)),
            "owner" => notes.owner = Some(value),
            "assignee" => notes.assignee = Some(value),
            _ => notes.meta.extend(value.split(',').map(|pair| {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                (key.trim().to_owned(), value.trim().into())
            })),
        }
        Ok(())
    }

    fn other(&self, comment: &Comment, settings: &mut Settings) -> Result<()> {
        match write::NAMES
            .iter()
            .find(|name| comment.has_at && **name == comment.word)
        {
            Some(name) => {
                self.require_colon(comment)?;
                let tokens = self.lexicon.tokens(comment.value).unwrap_or_default();
                let end = tokens
                    .iter()
                    .find(|token| token.is_comment())
                    .map_or(comment.value.len(), |token| token.span.start);
                let value = comment.value[..end].trim_end_matches([' ', '\t', ';']);
                settings.set(name, value, self.file.place(comment.value_span()))
            }
            None => self.refuse_near_miss(comment),
        }
    }

    fn refuse_near_miss(&self, comment: &Comment) -> Result<()> {
        if comment.has_at
            && let Some(help) = self.constraint_as_tag(comment)
        {
            return Err(self
                .problem(comment, &format!("`@{}` is not a directive", comment.word))
                .help(help));
        }
        let word = comment.word.as_str();
        let stages = STAGES.map(|(name, _)| name);
        let near = closest(word, stages.into_iter().chain(write::NAMES));
        // `@constraint` and the constraint's name may have run together.
        let joined = stages
            .into_iter()
            .find(|stage| word.starts_with(stage) && comment.value.starts_with('('));
        let meant = if !comment.has_at {
            let is_kind = word == "kind"
                && comment.has_colon
                && write::ModelKind::parse(comment.value).is_ok();
            near.filter(|near| {
                is_kind
                    || stages.contains(near) && self.is_call(&comment.value.replacen(" (", "(", 1))
            })
        } else if OTHER_NAMES_FOR_KIND.contains(&word) {
            Some("kind")
        } else {
            let is_check = comment.has_colon && self.is_call(comment.value)
                || self.is_call(comment.text.trim_start_matches(['@', ' ']));
            near.or(joined).or(is_check.then(|| {
                if word.starts_with("warn") {
                    "warning"
                } else {
                    "constraint"
                }
            }))
        };
        if let Some(meant) = meant {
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

    fn refuse_in_block(&self, token: &Token) -> Result<()> {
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

    fn require_colon(&self, comment: &Comment) -> Result<()> {
        if comment.has_colon {
            return Ok(());
        }
        let word = &comment.word;
        Err(self
            .problem(comment, &format!("`@{word}` needs a colon"))
            .help(format!("write `-- @{word}: {}`", comment.value)))
    }

    /// Whether the text starts like a call of a known constraint.
    fn is_call(&self, text: &str) -> bool {
        text.split_once('(').is_some_and(|(name, _)| {
            self.constraint_names()
                .any(|known| known.eq_ignore_ascii_case(name))
        })
    }

    fn constraint_names(&self) -> impl Iterator<Item = &str> {
        let built_in = catalogue::ALL.iter().map(|definition| definition.name);
        built_in.chain(self.customs.iter().map(|custom| custom.name.as_str()))
    }

    fn problem(&self, comment: &Comment, message: &str) -> Problem {
        Problem::new(message).at(self.file.place(comment.span.clone()))
    }
}

impl<'a> Comment<'a> {
    fn of(token: &Token<'a>) -> Self {
        let padded = token.text.trim_start_matches('-').trim_end();
        let text = padded.trim_start();
        let parts = COMMENT.captures(text);
        let part = |index| {
            parts
                .as_ref()
                .and_then(|parts| parts.get(index))
                .map_or("", |part| part.as_str())
        };
        let end = token.span.start + token.text.trim_end().len();
        Self {
            has_at: !part(1).is_empty(),
            word: part(2).to_lowercase().replace('-', "_"),
            has_colon: !part(3).is_empty(),
            value: part(4),
            is_indented: padded.len() - text.len() > 1 || padded.starts_with('\t'),
            text,
            span: end - text.len()..end,
        }
    }

    fn value_span(&self) -> Range<usize> {
        self.span.end - self.value.len()..self.span.end
    }

    fn stage(&self) -> Option<Stage> {
        STAGES
            .iter()
            .find(|(name, _)| self.has_at && *name == self.word)
            .map(|(_, stage)| *stage)
    }

    fn may_describe(&self) -> bool {
        !self.has_at && (self.is_indented || self.has_colon && NOTES.contains(&self.word.as_str()))
    }
}
