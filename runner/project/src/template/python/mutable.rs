//! Lists and maps with Python's methods for changing them, which dbt's macros use throughout.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, Value, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State};
use rowgate_constraints::problem::Problem;

use crate::template::error::refuse;
use crate::values::{named_pairs, pairs};

/// The functions that a template is rewritten to call on each literal, and on each assigned value.
pub const OF_LITERAL: &str = "__mutable";
pub const OF_ASSIGNED: &str = "__settled";
const MAX_NESTING: usize = 64;

pub fn register(environment: &mut Environment) {
    environment.add_function(OF_LITERAL, literal);
    environment.add_function(OF_ASSIGNED, detach);
    environment.add_function("dict", dict);
    environment.add_filter("list", list);
}

/// `dict(…)` takes a map or a list of pairs, and then named arguments.
fn dict(state: &State, from: Option<Value>, named: Kwargs) -> Result<Value, Error> {
    let from = from.unwrap_or_default();
    let mut entries = pairs(&from);
    if from.kind() != ValueKind::Map {
        for pair in from.try_iter()? {
            entries.push((pair.get_item_by_index(0)?, pair.get_item_by_index(1)?));
        }
    }
    entries.extend(pairs(&named.into()));
    literal(state, Value::from_pairs(entries))
}

fn literal(state: &State, value: Value) -> Result<Value, Error> {
    check_nesting(state, &value, &Value::UNDEFINED, 0)?;
    if value.kind() == ValueKind::Seq {
        return list(state, value);
    }
    let map = Map::default();
    for (key, value) in pairs(&value) {
        map.put(key, detach(state, value)?);
    }
    Ok(Value::from_object(map))
}

fn list(state: &State, value: Value) -> Result<Value, Error> {
    let items = value
        .try_iter()?
        .map(|item| state.consume_fuel(1).and_then(|()| detach(state, item)));
    Ok(Value::from_object(List(Mutex::new(
        items.collect::<Result<_, _>>()?,
    ))))
}

/// Copies a sum or a slice of lists. In minijinja that is a view, which would change with the
/// lists.
fn detach(state: &State, value: Value) -> Result<Value, Error> {
    let is_fixed_list = value.downcast_object_ref::<Vec<Value>>().is_some();
    if !is_fixed_list && value.kind() != ValueKind::Iterable {
        return Ok(value);
    }
    check_nesting(state, &value, &Value::UNDEFINED, 0)?;
    list(state, value)
}

/// A list or a map that can be changed without changing `value`. Anything else is given back.
pub fn copy(value: &Value) -> Value {
    copy_with(value, Value::clone)
}

/// As [`copy`], for the lists and maps inside it too.
pub fn deep_copy(value: &Value) -> Value {
    copy_with(value, deep_copy)
}

fn copy_with(value: &Value, member: fn(&Value) -> Value) -> Value {
    match value.kind() {
        ValueKind::Seq => {
            let items = value.try_iter().into_iter().flatten();
            Value::from_object(List(Mutex::new(items.map(|item| member(&item)).collect())))
        }
        // A relation calls itself a map, but lists no keys.
        ValueKind::Map if value.len().is_some() => {
            let map = Map::default();
            for (key, value) in pairs(value) {
                map.put(key, member(&value));
            }
            Value::from_object(map)
        }
        _ => value.clone(),
    }
}

/// Refuses a value that would overflow the stack when printed or compared: one that holds the
/// container `owner` that it is being put into, or that nests too deep.
fn check_nesting(state: &State, value: &Value, owner: &Value, depth: usize) -> Result<(), Error> {
    state.consume_fuel(1)?;
    if depth > MAX_NESTING || is_same::<List>(value, owner) || is_same::<Map>(value, owner) {
        let message = format!(
            "a list or a map holds itself, or nests deeper than the limit of {MAX_NESTING}"
        );
        return Err(refuse(Problem::new(message)));
    }
    let check_member = |member| check_nesting(state, &member, owner, depth + 1);
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.try_for_each(check_member),
        ValueKind::Map => pairs(value)
            .into_iter()
            .flat_map(<[Value; 2]>::from)
            .try_for_each(check_member),
        _ => Ok(()),
    }
}

fn checked_arguments(
    state: &State,
    arguments: &[Value],
    owner: &Value,
) -> Result<Vec<Value>, Error> {
    arguments
        .iter()
        .map(|value| {
            check_nesting(state, value, owner, 1).and_then(|()| detach(state, value.clone()))
        })
        .collect()
}

fn is_same<T: 'static>(one: &Value, other: &Value) -> bool {
    one.downcast_object_ref::<T>()
        .zip(other.downcast_object_ref())
        .is_some_and(|(one, other)| std::ptr::eq(one, other))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn not_found(what: &Value) -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("{what:?} is not there"),
    )
}

#[derive(Debug)]
struct List(Mutex<Vec<Value>>);

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        lock(&self.0).get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(lock(&self.0).len())
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let own = Value::from_dyn_object(Arc::clone(self));
        if method == "sort" {
            let mut options = named_pairs(arguments.first().unwrap_or(&Value::UNDEFINED));
            options.push(("case_sensitive".into(), true.into()));
            let sorted = state.apply_filter("sort", &[own, Kwargs::from_iter(options).into()])?;
            *lock(&self.0) = sorted.try_iter()?.collect();
            return Ok(Value::from(()));
        }
        let arguments = checked_arguments(state, arguments, &own)?;
        let length = lock(&self.0).len();
        if !["append", "extend"].contains(&method) {
            state.consume_fuel(length as u64 / 16)?;
        }
        let position = |item: &Value| {
            own.try_iter()?
                .position(|own| own == *item)
                .ok_or_else(|| not_found(item))
        };
        // A negative index counts from the end.
        let index = |at: &Value| {
            let at = i64::try_from(at.clone())?;
            Ok::<_, Error>(
                usize::try_from(at).unwrap_or(length.saturating_sub(at.unsigned_abs() as usize)),
            )
        };
        match (method, arguments.as_slice()) {
            ("append", [item]) => lock(&self.0).push(item.clone()),
            ("extend", [items]) => {
                let items: Vec<Value> = items.try_iter()?.collect();
                lock(&self.0).extend(items);
            }
            ("insert", [at, item]) => lock(&self.0).insert(index(at)?.min(length), item.clone()),
            ("remove", [item]) => {
                let at = position(item)?;
                lock(&self.0).remove(at);
            }
            ("clear", []) => lock(&self.0).clear(),
            ("reverse", []) => lock(&self.0).reverse(),
            ("index", [item]) => return position(item).map(Value::from),
            ("copy", []) => return Ok(copy(&own)),
            ("pop", [] | [_]) => {
                let at = arguments.first().cloned().unwrap_or(Value::from(-1));
                let found = Some(index(&at)?)
                    .filter(|index| *index < length)
                    .ok_or_else(|| not_found(&at))?;
                return Ok(lock(&self.0).remove(found));
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(Value::from(()))
    }
}

#[derive(Debug, Default)]
struct Map(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    /// By the debug form of the key.
    by_key: BTreeMap<String, MapEntry>,
    insertions: usize,
}

#[derive(Debug)]
struct MapEntry {
    /// A Python map keeps its keys in the order in which they were first inserted.
    order: usize,
    key: Value,
    value: Value,
}

impl Map {
    fn put(&self, key: Value, value: Value) {
        let spelt = format!("{key:?}");
        let Entries { by_key, insertions } = &mut *lock(&self.0);
        *insertions += 1;
        match by_key.get_mut(&spelt) {
            Some(entry) => entry.value = value,
            None => {
                by_key.insert(
                    spelt,
                    MapEntry {
                        order: *insertions,
                        key,
                        value,
                    },
                );
            }
        }
    }
}

impl Object for Map {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let spelt = format!("{key:?}");
        Some(lock(&self.0).by_key.get(&spelt)?.value.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let map = lock(&self.0);
        let mut entries = Vec::from_iter(map.by_key.values());
        entries.sort_by_key(|entry| entry.order);
        Enumerator::Values(entries.iter().map(|entry| entry.key.clone()).collect())
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let own = Value::from_dyn_object(Arc::clone(self));
        let arguments = checked_arguments(state, arguments, &own)?;
        match (method, arguments.as_slice()) {
            ("update", _) => {
                for (key, value) in arguments.iter().flat_map(pairs) {
                    self.put(key, value);
                }
            }
            ("copy", []) => return Ok(copy(&own)),
            ("clear", []) => lock(&self.0).by_key.clear(),
            ("setdefault", [key, default]) => {
                let value = self.get_value(key).unwrap_or_else(|| default.clone());
                self.put(key.clone(), value.clone());
                return Ok(value);
            }
            ("pop", [key, default @ ..]) => {
                let spelt = format!("{key:?}");
                let value = lock(&self.0).by_key.remove(&spelt).map(|entry| entry.value);
                return value
                    .or(default.first().cloned())
                    .ok_or_else(|| not_found(key));
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        Ok(Value::from(()))
    }
}
