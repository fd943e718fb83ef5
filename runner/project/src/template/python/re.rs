//! `modules.re`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use fancy_regex::Regex;
use minijinja::value::{Object, ObjectRepr, Tuple, Value};
use minijinja::{Error, ErrorKind, State};

use crate::template::arguments::CallArguments;
use crate::template::error::{invalid, unsupported};

/// Each flag's two names, its value, and its letter in a pattern.
const FLAGS: [(&str, &str, i64, char); 4] = [
    ("I", "IGNORECASE", 2, 'i'),
    ("M", "MULTILINE", 8, 'm'),
    ("S", "DOTALL", 16, 's'),
    ("X", "VERBOSE", 64, 'x'),
];
const MAX_CACHED: usize = 256;

thread_local! {
    /// Macros use one pattern for each of many columns, and compiling it is most of the work.
    static COMPILED: RefCell<HashMap<String, Arc<Regex>>> = RefCell::default();
}

pub fn flag(name: &str) -> Option<i64> {
    let found = FLAGS
        .iter()
        .find(|(short, long, ..)| [*short, *long].contains(&name));
    found.map(|(_, _, value, _)| *value)
}

pub fn call(function: &str, state: &mut State, given: &CallArguments) -> Result<Value, Error> {
    let first = given.required(0, "pattern")?;
    let flags_at = match function {
        "escape" => return Ok(fancy_regex::escape(&first.to_string()).as_ref().into()),
        "compile" => 1,
        "split" => 3,
        "sub" => 4,
        _ => 2,
    };
    let pattern = match first.downcast_object_ref::<Pattern>() {
        Some(compiled) => compiled.clone(),
        None => Pattern::new(&first.to_string(), given.integer(flags_at, "flags", 0)?)?,
    };
    let rest = CallArguments {
        positional: given.positional.get(1..).unwrap_or_default(),
        named: given.named.clone(),
    };
    match function {
        "compile" => Ok(Value::from_object(pattern)),
        _ => pattern.call(function, state, &rest),
    }
}

/// A pattern with its flags written into it.
#[derive(Debug, Clone)]
struct Pattern(String);

impl Pattern {
    fn new(pattern: &str, flags: i64) -> Result<Self, Error> {
        // Between two escaped backslashes, each backslash starts an escape.
        let pieces = pattern.split(r"\\");
        // Python has no such escape, and inside a lookbehind it would match for ever.
        if pieces.clone().any(|piece| piece.contains(r"\K")) {
            return Err(invalid(r"in a regular expression: bad escape `\K`"));
        }
        let pieces: Vec<String> = pieces.map(|piece| piece.replace(r"\Z", r"\z")).collect();
        let set = FLAGS.iter().filter(|(_, _, value, _)| flags & value != 0);
        let flags: String = set.map(|(.., letter)| format!("(?{letter})")).collect();
        Ok(Self(flags + &pieces.join(r"\\")))
    }

    fn compiled(&self, before: &str, after: &str) -> Result<Arc<Regex>, Error> {
        let text = format!("{before}(?:{}){after}", self.0);
        COMPILED.with_borrow_mut(|cache| {
            if let Some(regex) = cache.get(&text) {
                return Ok(Arc::clone(regex));
            }
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            let regex = Arc::new(Regex::new(&text).map_err(failed)?);
            cache.insert(text, Arc::clone(&regex));
            Ok(regex)
        })
    }

    /// Up to `limit` matches, or all if that is 0.
    fn matches(&self, function: &str, text: &str, limit: i64) -> Result<Vec<Match>, Error> {
        let regex = match function {
            "match" => self.compiled(r"\A", "")?,
            "fullmatch" => self.compiled(r"\A", r"\z")?,
            _ => self.compiled("", "")?,
        };
        let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0);
        let shared: Arc<str> = text.into();
        let mut matches = Vec::new();
        for captures in regex.captures_iter(text).take(limit.unwrap_or(usize::MAX)) {
            let captures = captures.map_err(failed)?;
            matches.push(Match {
                regex: Arc::clone(&regex),
                text: Arc::clone(&shared),
                groups: captures.iter().map(|group| Some(group?.range())).collect(),
            });
        }
        Ok(matches)
    }

    fn call(
        &self,
        function: &str,
        state: &mut State,
        given: &CallArguments,
    ) -> Result<Value, Error> {
        if function == "sub" {
            return self.substitute(state, given).map(Value::from);
        }
        let text = given.text(0, "string")?;
        let matches = |limit| self.matches(function, &text, limit);
        Ok(match function {
            "match" | "fullmatch" | "search" => matches(1)?.pop().map(Value::from_object).into(),
            "finditer" => matches(0)?.into_iter().map(Value::from_object).collect(),
            "findall" => matches(0)?.iter().map(Match::found).collect(),
            "split" => {
                let mut pieces = Vec::<Value>::new();
                let mut start = 0;
                for found in matches(given.integer(1, "maxsplit", 0)?)? {
                    pieces.push(text[start..found.span().start].into());
                    pieces.extend(found.captured().map(Value::from));
                    start = found.span().end;
                }
                pieces.push(text[start..].into());
                pieces.into()
            }
            _ => return Err(unsupported(&format!("modules.re.{function}"))),
        })
    }

    fn substitute(&self, state: &mut State, given: &CallArguments) -> Result<String, Error> {
        let (replacement, text) = (given.required(0, "repl")?, given.text(1, "string")?);
        let mut replaced = String::new();
        let mut start = 0;
        for found in self.matches("sub", &text, given.integer(2, "count", 0)?)? {
            let span = found.span();
            replaced += &text[start..span.start];
            let piece = match replacement.as_str() {
                Some(template) => found.expand(template)?,
                None => replacement
                    .call(state, &[Value::from_object(found)])?
                    .to_string(),
            };
            state.consume_fuel(piece.len() as u64 / 64)?;
            replaced += &piece;
            start = span.end;
        }
        Ok(replaced + &text[start..])
    }
}

fn failed(error: fancy_regex::Error) -> Error {
    invalid(format!("in a regular expression: {error}"))
}

impl Object for Pattern {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        Self::call(self, method, state, &CallArguments::of(arguments))
    }
}

#[derive(Debug)]
struct Match {
    regex: Arc<Regex>,
    text: Arc<str>,
    groups: Vec<Option<Range<usize>>>,
}

impl Match {
    fn span(&self) -> Range<usize> {
        self.groups[0].clone().unwrap_or_default()
    }

    fn captured(&self) -> impl Iterator<Item = Option<&str>> {
        let groups = self.groups.iter().skip(1);
        groups.map(|span| Some(&self.text[span.clone()?]))
    }

    /// The group with this number or name, or `None` if it took no part.
    fn group(&self, key: &str) -> Result<Option<&str>, Error> {
        let by_name = || {
            self.regex
                .capture_names()
                .position(|name| name == Some(key))
        };
        let span = key
            .parse()
            .ok()
            .or_else(by_name)
            .and_then(|at| self.groups.get(at));
        let span = span.ok_or_else(|| invalid(format!("the pattern has no group `{key}`")))?;
        Ok(span.clone().map(|span| &self.text[span]))
    }

    /// What `findall` lists: the match, its one group, or a tuple of them.
    fn found(&self) -> Value {
        let groups = self
            .captured()
            .map(|group| group.unwrap_or_default().into());
        match Vec::<Value>::from_iter(groups).as_slice() {
            [] => self.text[self.span()].into(),
            [only] => only.clone(),
            several => Tuple::from(several).into(),
        }
    }

    /// Fills in `\1` and `\g<name>`.
    fn expand(&self, template: &str) -> Result<String, Error> {
        let mut expanded = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('\\') {
            expanded += before;
            let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
            let named = after
                .strip_prefix("g<")
                .and_then(|name| name.split_once('>'));
            if let Some((key, after)) = named.or((digits > 0).then(|| after.split_at(digits))) {
                expanded += self.group(key)?.unwrap_or_default();
                rest = after;
                continue;
            }
            let (escaped, length) = match after.chars().next() {
                Some('n') => ('\n', 1),
                Some('r') => ('\r', 1),
                Some('t') => ('\t', 1),
                Some('\\') => ('\\', 1),
                _ => ('\\', 0),
            };
            expanded.push(escaped);
            rest = &after[length..];
        }
        Ok(expanded + rest)
    }
}

impl Object for Match {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.group(&key.to_string()).ok().map(Value::from)
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let position = |byte: usize| Value::from(self.text[..byte].chars().count());
        let Range { start, end } = self.span();
        Ok(match (method, arguments) {
            ("group", []) => self.group("0")?.into(),
            ("group", [key]) => self.group(&key.to_string())?.into(),
            ("groups", []) => Tuple::new(self.captured().map(Value::from).collect()).into(),
            ("groupdict", []) => {
                let groups = self.regex.capture_names().skip(1).zip(self.captured());
                Value::from_pairs(groups.filter_map(|(name, text)| Some((name?, text))))
            }
            ("start", []) => position(start),
            ("end", []) => position(end),
            ("span", []) => Tuple::from([position(start), position(end)]).into(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }
}
