//! The functions, filters and tests whose results in Jinja are those of Python.

use minijinja::value::{Kwargs, Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, filters};

use super::decimal::{self, Decimal};
use super::modules::Member;
use super::{json, mutable, operators, set, text};
use crate::template::arguments::CallArguments;

pub fn register(environment: &mut Environment) {
    mutable::register(environment);
    environment.set_unknown_method_callback(text::call_method);
    environment.set_formatter(|output, state, value| match text::as_float(value) {
        Some(_) => minijinja::escape_formatter(output, state, &text::str(value).into()),
        None => minijinja::escape_formatter(output, state, value),
    });
    environment.add_function(operators::APPLY, operators::apply);
    environment.add_global("modules", Value::from_object(Member::default()));
    register_functions(environment);
    register_filters(environment);

    environment.add_test("sequence", |value: &Value| {
        use ValueKind::{Iterable, Map, Seq, String, Undefined};
        matches!(value.kind(), Seq | Iterable | String | Map | Undefined)
    });
    environment.add_test("number", |value: &Value| {
        matches!(value.kind(), ValueKind::Number | ValueKind::Bool) || decimal::is_decimal(value)
    });
    environment.add_test("iterable", |value: &Value| {
        !value.is_none() && (value.kind() == ValueKind::Map || value.try_iter().is_ok())
    });
}

fn register_functions(environment: &mut Environment) {
    environment.add_function("fromjson", |text: Value, default: Option<Value>| {
        match serde_json::from_str::<Value>(&text.to_string()) {
            Ok(value) => mutable::deep_copy(&value),
            Err(_) => default.into(),
        }
    });
    environment.add_function("tojson", |value: Value, options: Kwargs| {
        let style = json::Style {
            sort_keys: options.get::<Option<bool>>("sort_keys")?.unwrap_or(false),
            indent: None,
        };
        Ok::<_, Error>(json::dumps(&value, style))
    });
    for name in ["zip", "zip_strict"] {
        environment.add_function(name, |state: &mut State, lists: Rest<Value>| {
            state.apply_filter("zip", &lists)
        });
    }
    environment.add_function("set", |items: Value, default: Option<Value>| {
        match items.try_iter() {
            Ok(members) if !items.is_none() => set::of(members),
            _ => default.into(),
        }
    });
    environment.add_function("set_strict", |items: Value| items.try_iter().map(set::of));
    environment.add_function("local_md5", |text: &str| {
        format!("{:x}", md5::compute(text))
    });
}

fn register_filters(environment: &mut Environment) {
    environment.add_filter("string", |state: &mut State, value: Value| {
        state.format(value)
    });
    environment.add_filter("join", join);
    environment.add_filter("tojson", tojson);
    environment.add_filter("is_list", |value: &Value| {
        matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) && !value.is_tuple()
    });
    environment.add_filter("center", |value: String, width: Option<usize>| {
        text::pad(&value, "center", width.unwrap_or(80), ' ')
    });
    // Jinja gives 0 for what is no number, where minijinja gives an error.
    environment.add_filter(
        "int",
        |state: &State, value: &Value, default: Option<Value>, base: Option<u32>, named: Kwargs| {
            let default = default.or(named.get("default")?).unwrap_or(0.into());
            let value = match value.downcast_object_ref::<Decimal>() {
                Some(number) => number.0.trunc().to_string().into(),
                None => value
                    .as_str()
                    .map_or(value.clone(), |text| text.trim().into()),
            };
            filters::int(state, &value, Some(default), base, named)
        },
    );
    environment.add_filter("float", |value: &Value, default: Option<Value>| {
        let number = match value.kind() {
            ValueKind::Bool => Ok(f64::from(value.is_true())),
            _ => value.to_string().trim().parse::<f64>(),
        };
        number.map_or(default.unwrap_or(0.0.into()), Value::from)
    });
    environment.add_filter(
        "round",
        |value: Value, places: Option<i32>, method: Option<&str>, named: Kwargs| match (
            value.downcast_object_ref::<Decimal>(),
            u32::try_from(places.unwrap_or(0)),
        ) {
            (Some(number), Ok(places)) if method.is_none() && named.args().next().is_none() => {
                let mut rounded = number.0.round_dp(places);
                rounded.rescale(places);
                Ok(Value::from_object(Decimal(rounded)))
            }
            _ => filters::round(decimal::as_float(&value), places, method, named),
        },
    );
    environment.add_filter("abs", |value: Value| {
        match value.downcast_object_ref::<Decimal>() {
            Some(number) => Ok(Value::from_object(Decimal(number.0.abs()))),
            None => filters::abs(value),
        }
    });
    environment.add_filter("sum", sum);
}

/// The items of a filter's list, or their `attribute` if that is given at this position.
fn items(
    state: &mut State,
    given: &CallArguments,
    attribute_at: usize,
) -> Result<Vec<Value>, Error> {
    let mut list = given.required(0, "value")?;
    if let Some(attribute) = given.optional(attribute_at, "attribute") {
        let named = Kwargs::from_iter([("attribute", attribute)]);
        list = state.apply_filter("map", &[list, named.into()])?;
    }
    list.try_iter()?
        .map(|item| state.consume_fuel(1).map(|()| item))
        .collect()
}

fn join(state: &mut State, arguments: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let arguments = arguments.into_values();
    let given = CallArguments::of(&arguments);
    let separator = given.optional(1, "d").unwrap_or_default().to_string();
    let texts: Vec<String> = items(state, &given, 2)?.iter().map(text::str).collect();
    state.consume_fuel((texts.len() * separator.len() / 64) as u64)?;
    Ok(texts.join(&separator))
}

fn sum(state: &mut State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let given = CallArguments::of(&arguments);
    let start = given.get(2, "start").unwrap_or(0.into());
    items(state, &given, 1)?
        .into_iter()
        .try_fold(start, |total, item| {
            operators::apply(state, total, "+", item)
        })
}

/// Unlike the function, the filter sorts keys and escapes what HTML could misread.
fn tojson(value: Value, indent: Option<usize>, named: Kwargs) -> Result<String, Error> {
    let style = json::Style {
        sort_keys: true,
        indent: indent.or(named.get("indent")?),
    };
    let escape = |text: String, ch: char| text.replace(ch, &format!("\\u{:04x}", u32::from(ch)));
    Ok("<>&'".chars().fold(json::dumps(&value, style), escape))
}
