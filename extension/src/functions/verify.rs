//! Predicates on the text of a data file's values.

use rowgate_constraints::file::{Forms, Tally, is_changed_by_cast};

use crate::Result;
use crate::ffi::{Column, Connection, Output, Scalar, Type};

static VERIFY: Scalar = predicate("rowgate_verify", verify);
static CHANGED_BY_CAST: Scalar = predicate("rowgate_is_changed_by_cast", changed_by_cast);

const fn predicate(name: &'static str, call: fn(&[Column]) -> Result<Output>) -> Scalar {
    Scalar {
        name,
        parameters: &[Type::Text; 2],
        returns: Type::Boolean,
        call,
    }
}

pub fn register(connection: &Connection) -> Result<()> {
    connection.register_volatile_scalar(&VERIFY)?;
    connection.register_scalar(&CHANGED_BY_CAST)
}

/// True for every value, unless one would have changed the type that the encoded sample gave its
/// column.
fn verify(columns: &[Column]) -> Result<Output> {
    let values = &columns[0];
    if values.len > 0 {
        let mut sample = Tally::decode(&columns[1].constant_text().unwrap_or_default())
            .ok_or("rowgate_verify needs an encoded sample")?;
        let mut fits = true;
        if !sample.has_plain_text() {
            values.for_each_text(|_, text| {
                fits &=
                    str::from_utf8(text.bytes()).is_ok_and(|text| sample.admits(Forms::of(text)))
            });
        }
        if !fits {
            return Err("a value does not fit the type of the first rows".to_owned());
        }
    }
    Ok(Output::Flags(vec![true; values.len]))
}

fn changed_by_cast(columns: &[Column]) -> Result<Output> {
    let mut flags = vec![false; columns[0].len];
    let sql_type = columns[1].constant_text().unwrap_or_default();
    columns[0].for_each_text(|row, text| {
        flags[row] = is_changed_by_cast(&String::from_utf8_lossy(text.bytes()), &sql_type);
    });
    Ok(Output::Flags(flags))
}
