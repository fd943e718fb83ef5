//! Turns directives into checks and write settings.

use rowgate_constraints::catalogue::Custom;
use rowgate_constraints::lexer::{Lexicon, Token, TokenKind};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Rule, closest};

use super::comment::{Comment, NOTES, STRAY};
use super::lookalikes::Lookalikes;
use crate::pii::tags_in;
use crate::write::{self, WriteSettings};
use crate::{Declared, Notes, SourceFile, Stage};

pub const MAX_CHECKS: usize = 5000;

pub struct Reader<'a> {
    pub file: &'a SourceFile,
    pub customs: &'a [Custom],
    pub lexicon: Lexicon,
}

/// The check that descriptive lines would now belong to.
struct OpenCheck {
    line: usize,
    in_description: bool,
    /// Absent if its constraint could not be read.
    index: Option<usize>,
}

impl Reader<'_> {
    /// The file's checks in the order written. Its other directives go into `settings`.
    pub fn read(&self, settings: &mut WriteSettings, problems: &mut Problems) -> Vec<Declared> {
        let mut checks = Vec::new();
        let mut open = None::<OpenCheck>;
        // An unclosed string is reported with the query.
        let tokens = self.lexicon.tokens(&self.file.text).unwrap_or_default();
        for token in tokens.iter().filter(|token| token.is_comment()) {
            if token.kind == TokenKind::BlockComment {
                problems.note(self.lookalikes().refuse_in_block(token));
                continue;
            }
            let comment = Comment::of(token);
            let line = self.file.line_of(token.span.start);
            if let Some(stage) = comment.stage() {
                let check = problems.note(self.check(&comment, stage));
                let index = check.is_some().then_some(checks.len());
                open = Some(OpenCheck {
                    line,
                    in_description: false,
                    index,
                });
                checks.extend(check);
                continue;
            }
            // Only an unbroken run of comment lines belongs to the check above it.
            open = open.filter(|above| above.line + 1 == line);
            if let Some(above) = &mut open {
                above.line = line;
                if let Some(problem) = self.misplaced_below_check(&comment, above) {
                    problems.push(problem);
                    continue;
                }
                if comment.may_describe() {
                    let mut discarded = Notes::default();
                    let notes = match above.index {
                        Some(index) => &mut checks[index].notes,
                        None => &mut discarded,
                    };
                    problems.note(self.describe(&comment, &mut above.in_description, notes));
                    continue;
                }
            }
            if !comment.text.is_empty() {
                open = None;
            }
            problems.note(self.setting_or_prose(&comment, settings));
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
        let tokens = self.lexicon.tokens(comment.value).unwrap_or_default();
        if tokens
            .iter()
            .any(|token| token.is_comment() && STRAY.is_match(token.text))
        {
            return Err(Problem::new("this line holds a second directive")
                .help("give each a line of its own")
                .at(place));
        }
        Ok(Declared::new(rule, stage, Some(place)))
    }

    /// Adds a descriptive line, such as `owner: growth`, to the notes of the check above it.
    fn describe(
        &self,
        comment: &Comment,
        in_description: &mut bool,
        notes: &mut Notes,
    ) -> Result<()> {
        let word = comment.word.as_str();
        let value = comment.value.to_owned();
        if !comment.has_colon || !NOTES.contains(&word) {
            self.lookalikes().refuse_near_miss(comment)?;
            let near = closest(word, NOTES)
                .filter(|near| comment.has_colon || *near == "tags" && !*in_description);
            if let Some(near) = near {
                return Err(self
                    .lookalikes()
                    .problem(comment, "this is nearly a descriptive line")
                    .help(format!("write `{near}: …`")));
            }
            if *in_description {
                if let Some(description) = &mut notes.description {
                    *description += &format!(" {}", comment.text);
                }
            } else if ["where", "per", "coverage", "and", "or"].contains(&word)
                || self.lookalikes().is_call(comment.text)
            {
                let problem = self
                    .lookalikes()
                    .problem(comment, "a constraint cannot go on past its line");
                return Err(problem
                    .help("put it on one line, and give each constraint its own `@constraint:`"));
            }
            return Ok(());
        }
        *in_description = word == "description";
        match word {
            "description" => notes.description = Some(value),
            "tags" => notes.tags.extend(tags_in(&value)),
            "owner" => notes.owner = Some(value),
            "assignee" => notes.assignee = Some(value),
            _ => notes.meta.extend(value.split(',').map(|pair| {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                (key.trim().to_owned(), value.trim().into())
            })),
        }
        Ok(())
    }

    /// Reads a directive such as `@kind`. Any other comment must not look like a directive.
    fn setting_or_prose(&self, comment: &Comment, settings: &mut WriteSettings) -> Result<()> {
        let Some(name) = write::NAMES
            .into_iter()
            .find(|name| comment.has_at && *name == comment.word)
        else {
            return self.lookalikes().refuse_near_miss(comment);
        };
        self.require_colon(comment)?;
        let tokens = self.lexicon.tokens(comment.value).unwrap_or_default();
        let trailing_comment = tokens.into_iter().find(Token::is_comment);
        let end = trailing_comment.map_or(comment.value.len(), |token| token.span.start);
        let value = comment.value[..end].trim_end_matches([' ', '\t', ';']);
        settings.set(name, value, self.file.place(comment.value_span()))
    }

    /// The problem with a line below a check that reads as a second check, or as an option of it.
    fn misplaced_below_check(&self, comment: &Comment, above: &OpenCheck) -> Option<Problem> {
        if Rule::parse_with(comment.text, self.customs, self.lexicon).is_err() {
            return self
                .lookalikes()
                .option_of_check(comment, above.in_description);
        }
        let problem = self.lookalikes().problem(
            comment,
            "this constraint has no directive, so it would not be checked",
        );
        Some(problem.help(format!("did you mean `-- @constraint: {}`?", comment.text)))
    }

    fn require_colon(&self, comment: &Comment) -> Result<()> {
        if comment.has_colon {
            return Ok(());
        }
        let word = &comment.word;
        Err(self
            .lookalikes()
            .problem(comment, &format!("`@{word}` needs a colon"))
            .help(format!("write `-- @{word}: {}`", comment.value)))
    }

    fn lookalikes(&self) -> Lookalikes<'_> {
        Lookalikes {
            file: self.file,
            customs: self.customs,
            lexicon: self.lexicon,
        }
    }
}
