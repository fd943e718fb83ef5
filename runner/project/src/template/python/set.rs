//! Python's `set`. Its items keep the order in which they were added.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{DynObject, Enumerator, Object, ObjectRepr, Value};
use minijinja::{Error, ErrorKind, State};

use crate::template::error::invalid;

#[derive(Debug)]
pub struct Set(Mutex<Vec<Value>>);

pub fn of(items: impl IntoIterator<Item = Value>) -> Value {
    let mut seen = BTreeSet::new();
    let items = items.into_iter().filter(|item| seen.insert(item.clone()));
    Value::from_object(Set(Mutex::new(items.collect())))
}

impl Set {
    fn items(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sorted(&self) -> BTreeSet<Value> {
        self.items().iter().cloned().collect()
    }

    fn add(&self, item: Value) -> Result<(), Error> {
        // As in Python. It also keeps a set from holding itself.
        if item.len().is_some() && item.as_str().is_none() {
            return Err(invalid("a set cannot take a list, a map or a set"));
        }
        let mut items = self.items();
        if !items.contains(&item) {
            items.push(item);
        }
        Ok(())
    }
}

impl Object for Set {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.items().get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.items().len())
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.sorted().cmp(&other.downcast_ref::<Self>()?.sorted()))
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let [argument] = arguments else {
            return Err(ErrorKind::UnknownMethod.into());
        };
        if method == "add" {
            return self.add(argument.clone()).map(Value::from);
        }
        let other: BTreeSet<Value> = argument.try_iter()?.collect();
        let own = self.items().clone().into_iter();
        Ok(match method {
            "union" => of(own.chain(argument.try_iter()?)),
            "intersection" => of(own.filter(|item| other.contains(item))),
            "difference" => of(own.filter(|item| !other.contains(item))),
            "symmetric_difference" => of(&self.sorted() ^ &other),
            "issubset" => self.sorted().is_subset(&other).into(),
            "issuperset" => self.sorted().is_superset(&other).into(),
            "isdisjoint" => self.sorted().is_disjoint(&other).into(),
            "update" => argument
                .try_iter()?
                .try_for_each(|item| self.add(item))?
                .into(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }
}
