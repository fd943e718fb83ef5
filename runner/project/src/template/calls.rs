//! Calls a macro as dbt does: in its caller's context, with `return()`, `varargs` and `kwargs`.

use minijinja::value::{Kwargs, Value, merge_maps};
use minijinja::{Error, State, context};
use rowgate_constraints::problem::Problem;

use super::arguments::CallArguments;
use super::error::{Exit, at_caller, exit_of, refuse};
use super::library::{ENTRY, Macro};
use super::python::mutable;

/// Runs the macro in a state of its own, which takes over the caller's count of steps and hands it
/// back.
pub fn call(
    context: Value,
    found: &Macro,
    state: &mut State,
    arguments: &[Value],
) -> Result<Value, Error> {
    let (arguments, more) = bind(found, state, arguments)?;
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
    match exit_of(&error) {
        Some(Exit::Returned(value)) => Ok(value.clone()),
        _ if found.is_built_in && error.name() == Some(&found.key) => Err(at_caller(&error)),
        _ => Err(error),
    }
}

/// The arguments that the macro declares, and a context with the others as `varargs` and `kwargs`.
fn bind(
    found: &Macro,
    state: &mut State,
    arguments: &[Value],
) -> Result<(Vec<Value>, Value), Error> {
    let CallArguments {
        positional,
        mut named,
    } = CallArguments::of(arguments);
    let mut declared = Vec::new();
    // The body of a `{% call %}` block can run only in its own state, so it runs first.
    if let Some(at) = named.iter().position(|(name, _)| name == "caller") {
        let text = named.remove(at).1.call(state, &[])?;
        declared.push((
            "caller".to_owned(),
            Value::from_function(move || text.clone()),
        ));
    }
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
    declared.extend(named);
    let declared = [positional, &[Kwargs::from_iter(declared).into()]].concat();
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
