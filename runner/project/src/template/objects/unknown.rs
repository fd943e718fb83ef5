//! What a query gives while `execute` is false.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, Value};
use minijinja::{Error, State};

/// An empty value whose every member and result is another such value. So a template that does not
/// look at `execute` can still be read for its settings.
#[derive(Debug)]
struct Unknown;

pub fn unknown() -> Value {
    Value::from_object(Unknown)
}

pub fn is_unknown(value: &Value) -> bool {
    value.downcast_object_ref::<Unknown>().is_some()
}

impl Object for Unknown {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(unknown())
    }

    fn call_method(self: &Arc<Self>, _: &mut State, _: &str, _: &[Value]) -> Result<Value, Error> {
        Ok(unknown())
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }
}
