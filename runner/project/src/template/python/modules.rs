//! `modules`, through which dbt lends templates a few of Python's.

use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, Tuple, Value};
use minijinja::{Error, State};

use super::datetime::Zone;
use super::{datetime_module, re};
use crate::template::arguments::CallArguments;
use crate::template::error::unsupported;

/// A module, a class or a function, by its dotted name below `modules`.
#[derive(Debug, Default)]
pub struct Member(String);

impl Object for Member {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match (self.0.as_str(), key.as_str()?) {
            ("pytz", "utc" | "UTC") => Value::from_object(Zone::utc()),
            ("re", name) if re::flag(name).is_some() => re::flag(name).into(),
            ("", name) => Value::from_object(Self(name.to_owned())),
            (parent, name) => Value::from_object(Self(format!("{parent}.{name}"))),
        })
    }

    fn call(self: &Arc<Self>, state: &mut State, arguments: &[Value]) -> Result<Value, Error> {
        let given = CallArguments::of(arguments);
        match self.0.split_once('.') {
            Some(("re", function)) => re::call(function, state, &given),
            Some(("itertools", function)) => itertools(function, state, &given),
            _ => datetime_module::call(&self.0, &given),
        }
    }
}

fn itertools(function: &str, state: &mut State, given: &CallArguments) -> Result<Value, Error> {
    let mut pools = Vec::<Vec<Value>>::new();
    match function {
        "chain" => return state.apply_filter("chain", given.positional),
        "product" if given.named.is_empty() => {
            for pool in given.positional {
                pools.push(pool.try_iter()?.collect());
            }
        }
        "combinations" | "combinations_with_replacement" | "permutations" => {
            let pool: Vec<Value> = given.required(0, "iterable")?.try_iter()?.collect();
            for _ in 0..given.integer(1, "r", pool.len() as i64)? {
                state.consume_fuel(pool.len() as u64 + 1)?;
                pools.push(pool.clone());
            }
        }
        _ => return Err(unsupported(&format!("modules.itertools.{function}"))),
    }
    let may_follow = |picked: &[usize], next: usize| match function {
        "combinations" => picked.last().is_none_or(|last| *last < next),
        "combinations_with_replacement" => picked.last().is_none_or(|last| *last <= next),
        "permutations" => !picked.contains(&next),
        _ => true,
    };
    // Each pick is a position in each of the pools so far.
    let mut picks = vec![Vec::new()];
    for pool in &pools {
        let mut longer = Vec::new();
        for picked in &picks {
            state.consume_fuel((pool.len() * pools.len()) as u64)?;
            let following = (0..pool.len()).filter(|next| may_follow(picked, *next));
            longer.extend(following.map(|next| [picked.as_slice(), &[next]].concat()));
        }
        picks = longer;
    }
    let tuple = |picked: &Vec<usize>| {
        let items = picked
            .iter()
            .zip(&pools)
            .map(|(at, pool)| pool[*at].clone());
        Value::from(Tuple::new(items.collect()))
    };
    Ok(picks.iter().map(tuple).collect())
}
