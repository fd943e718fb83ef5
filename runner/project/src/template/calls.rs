//! Calls a macro as dbt does: in its caller's context, with `return()`, `varargs` and `kwargs`.

use std::fmt;

use minijinja::value::{Kwargs, Value, merge_maps};
use minijinja::{Error, State, context};
use rowgate_constraints::problem::Problem;

use super::library::{ENTRY, Macro};
use super::{mutable, refuse};
use crate::node_config::pairs;

/// Runs the macro in a state of its own, which takes over the caller's count of steps and hands it back.
pub fn call(
    context: Value,
    found: &Macro,
    state: &mut State,
    arguments: &[Value],
) -> Result<Value, Error> {
    let (arguments, more) = bind(found, arguments)?;
    let spent = |state: &State| state.fuel_levels().map_or(0, |(spent, _)| spent);
    let (before, context) = (spent(state), merge_maps([more, context]));
    let (result, after) = state
        .env()
        .get_template(&found.key)?
        .render_captured(context)?
        .with_state_mut(|inner| {
            (
                inner
                    .consume_fuel(before)
                    .and_then(|()| inner.call_macro(ENTRY, &arguments)),
                spent(inner),
            )
        });
    let value = match result {
        Ok(text) => text.into(),
        Err(error) => {
            match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
                Some(Returned(value)) => value.clone(),
                None if found.is_built_in && error.name() == Some(&found.key) => {
                    return Err(at_caller(&error));
                }
                None => return Err(error),
            }
        }
    };
    state.consume_fuel(after.saturating_sub(before))?;
    Ok(value)
}

/// The error without its place, which is in no file of the user's. It then gets that of the call.
pub fn at_caller(error: &Error) -> Error {
    let refusal =
        std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<super::Refusal>());
    refuse(refusal.map_or_else(|| super::describe(error), |refusal| refusal.0.clone()))
}

/// The arguments given in order, and those given by name.
pub fn split(arguments: &[Value]) -> (&[Value], Vec<(String, Value)>) {
    match arguments {
        [values @ .., named] if named.is_kwargs() => (
            values,
            pairs(named)
                .into_iter()
                .map(|(name, value)| (name.to_string(), value))
                .collect(),
        ),
        _ => (arguments, Vec::new()),
    }
}

/// The arguments that the macro declares, and the others as its `varargs` and `kwargs`.
fn bind(found: &Macro, arguments: &[Value]) -> Result<(Vec<Value>, Value), Error> {
    let (values, named) = split(arguments);
    let (values, varargs) = values.split_at(values.len().min(found.parameters.len()));
    let is_declared = |name: &String| found.parameters.iter().any(|(own, _)| own == name);
    let (named, kwargs): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|(name, _)| is_declared(name));
    let mut unfilled = found.parameters[values.len()..]
        .iter()
        .filter(|(_, has_default)| !has_default);
    let missing = unfilled
        .find(|(name, _)| found.is_built_in && !named.iter().any(|(given, _)| given == name));
    let complaint = match (kwargs.first(), missing) {
        (Some((name, _)), _) if !found.takes_more => format!("has no argument `{name}`"),
        _ if !varargs.is_empty() && !found.takes_more => {
            format!("takes at most {} arguments", values.len())
        }
        (_, Some((name, _))) => format!("needs the argument `{name}`"),
        _ => {
            let arguments = values
                .iter()
                .cloned()
                .chain([Kwargs::from_iter(named).into()])
                .collect();
            return Ok((
                arguments,
                context! { varargs, kwargs => mutable::copy(&Value::from_pairs(kwargs)) },
            ));
        }
    };
    let names: Vec<&str> = found
        .parameters
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    Err(refuse(
        Problem::new(format!("`{}` {complaint}", found.key))
            .help(format!("it takes ({})", names.join(", "))),
    ))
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
