//! The arguments of a call, which may be given by position or by name.

use minijinja::{Error, ErrorKind, Value};

use crate::values::named_pairs;

pub struct CallArguments<'a> {
    pub positional: &'a [Value],
    pub named: Vec<(String, Value)>,
}

impl<'a> CallArguments<'a> {
    /// minijinja passes the named arguments as one last value.
    pub fn of(arguments: &'a [Value]) -> Self {
        match arguments {
            [positional @ .., named] if named.is_kwargs() => Self {
                positional,
                named: named_pairs(named),
            },
            positional => Self {
                positional,
                named: Vec::new(),
            },
        }
    }

    /// An argument that may be given at this position or by this name.
    pub fn get(&self, position: usize, name: &str) -> Option<Value> {
        let by_position = self.positional.get(position).cloned();
        by_position.or_else(|| self.by_name(name))
    }

    pub fn by_name(&self, name: &str) -> Option<Value> {
        let (_, value) = self.named.iter().find(|(own, _)| own == name)?;
        Some(value.clone())
    }

    /// As [`Self::get`], where `none` is as good as no argument.
    pub fn optional(&self, position: usize, name: &str) -> Option<Value> {
        self.get(position, name)
            .filter(|value| !value.is_none() && !value.is_undefined())
    }

    pub fn required(&self, position: usize, name: &str) -> Result<Value, Error> {
        self.get(position, name)
            .ok_or_else(|| Error::new(ErrorKind::MissingArgument, name.to_owned()))
    }

    /// A required argument, as text.
    pub fn text(&self, position: usize, name: &str) -> Result<String, Error> {
        Ok(self.required(position, name)?.to_string())
    }

    pub fn integer(&self, position: usize, name: &str, default: i64) -> Result<i64, Error> {
        self.optional(position, name)
            .map_or(Ok(default), i64::try_from)
    }
}
