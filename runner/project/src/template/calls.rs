//! Calls a macro as dbt does: in its caller's context, with `return()`, `varargs` and `kwargs`.

use std::fmt;

use minijinja::value::{Kwargs, Value, merge_maps};
use minijinja::{Error, ErrorKind, State, context};
use rowgate_constraints::problem::Problem;

use super::error::{at_caller, refuse};
use super::library::{ENTRY, Macro};
use super::mutable;
use crate::node_config::pairs;

/// Runs the macro in a state of its own, which takes over the caller's count of steps and hands it
/// back.
pub fn call(
    context: Value,
    found: &Macro,
    state: &mut State,
    arguments: &[Value],
) -> Result<Value, Error> {
    let (arguments, more) = bind(found, arguments)?;
    let spent = |state: &State| state.fuel_levels().map_or(0, |(spent, _)| spent);
    let before = spent(state);
    let context = merge_maps([more, context]);
    let template = state.env().get_template(&found.key)?;
    let (result, after) = template.render_captured(context)?.with_state_mut(|inner| {
        let result = inner
            .consume_fuel(before)
            .and_then(|()| inner.call_macro(ENTRY, &arguments));
        (result, spent(inner))
    });
    let value = match result {
        Ok(text) => text.into(),
        Err(error) => returned_value(error, found)?,
    };
    state.consume_fuel(after.saturating_sub(before))?;
    Ok(value)
}

/// The value of `return()`, which leaves its macro as an error. Any other error is passed on.
fn returned_value(error: Error, found: &Macro) -> Result<Value, Error> {
    match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
        Some(Returned(value)) => Ok(value.clone()),
        None if found.is_built_in && error.name() == Some(&found.key) => Err(at_caller(&error)),
        None => Err(error),
    }
}

pub struct CallArguments<'a> {
    pub positional: &'a [Value],
    pub named: Vec<(String, Value)>,
}

impl<'a> CallArguments<'a> {
    /// minijinja passes the named arguments as one last value.
    pub fn of(arguments: &'a [Value]) -> Self {
        match arguments {
            [positional @ .., named] if named.is_kwargs() => {
                let named = pairs(named)
                    .into_iter()
                    .map(|(name, value)| (name.to_string(), value));
                Self {
                    positional,
                    named: named.collect(),
                }
            }
            positional => Self {
                positional,
                named: Vec::new(),
            },
        }
    }

    /// An argument that may be given at this position or by this name.
    pub fn get(&self, position: usize, name: &str) -> Option<Value> {
        if let Some(value) = self.positional.get(position) {
            return Some(value.clone());
        }
        let (_, value) = self.named.iter().find(|(own, _)| own == name)?;
        Some(value.clone())
    }

    /// A required argument, as text.
    pub fn text(&self, position: usize, name: &str) -> Result<String, Error> {
        match self.get(position, name) {
            Some(value) => Ok(value.to_string()),
            None => Err(Error::new(ErrorKind::MissingArgument, name.to_owned())),
        }
    }
}

/// The arguments that the macro declares, and a context with the others as `varargs` and `kwargs`.
fn bind(found: &Macro, arguments: &[Value]) -> Result<(Vec<Value>, Value), Error> {
    let CallArguments { positional, named } = CallArguments::of(arguments);
    let (positional, varargs) = positional.split_at(positional.len().min(found.parameters.len()));
    let is_declared = |name: &String| found.parameters.iter().any(|(own, _)| own == name);
    let (named, kwargs): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|(name, _)| is_declared(name));
    if !found.takes_more {
        if let Some((name, _)) = kwargs.first() {
            return Err(misused(found, &format!("has no argument `{name}`")));
        }
        if !varargs.is_empty() {
            return Err(misused(
                found,
                &format!("takes at most {} arguments", positional.len()),
            ));
        }
    }
    // As in Jinja, a project's own macro may be called without an argument, which is then
    // undefined.
    if found.is_built_in {
        for (name, has_default) in &found.parameters[positional.len()..] {
            if !has_default && !named.iter().any(|(given, _)| given == name) {
                return Err(misused(found, &format!("needs the argument `{name}`")));
            }
        }
    }
    let mut declared = positional.to_vec();
    declared.push(Kwargs::from_iter(named).into());
    let kwargs = mutable::copy(&Value::from_pairs(kwargs));
    Ok((declared, context! { varargs, kwargs }))
}

fn misused(found: &Macro, complaint: &str) -> Error {
    let names: Vec<&str> = found
        .parameters
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    refuse(
        Problem::new(format!("`{}` {complaint}", found.key))
            .help(format!("it takes ({})", names.join(", "))),
    )
}

/// Carries the value of `return()` out of its macro.
#[derive(Debug)]
pub struct Returned(pub Value);

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Returned {}
