//! Carries DuckDB's settings to the aggregates, which cannot read them, as one small number in each row.

use std::collections::HashMap;
use std::sync::{LazyLock, RwLock};

use super::encode::integer_at;
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Type};
use crate::kernels::Budget;

pub static LIMITS: Scalar = Scalar {
    name: "rowgate_limits",
    parameters: &[Type::Text, Type::Count, Type::Text],
    returns: Type::Limits,
    call: |columns| (0..columns[0].len).map(|row| number_for(columns, row)).collect::<Result<_>>().map(Output::Limits),
};

/// A budget for each combination of settings that this process has seen. There are few, so they are never freed.
#[derive(Default)]
struct Budgets {
    numbers: HashMap<(usize, usize, String), u32>,
    list: Vec<&'static Budget>,
}

static BUDGETS: LazyLock<RwLock<Budgets>> = LazyLock::new(RwLock::default);

fn number_for(columns: &[Column], row: usize) -> Result<u32> {
    let text = |column: &Column| column.text(row).map(|text| text.to_owned()).unwrap_or_default();
    let threads = integer_at(&columns[1], row).and_then(|threads| usize::try_from(threads).ok()).unwrap_or(1);
    let Budgets { numbers, list } = &mut *BUDGETS.write().map_err(|error| error.to_string())?;
    let settings = (bytes(&text(&columns[0])).unwrap_or(usize::MAX), threads, text(&columns[2]));
    Ok(*numbers.entry(settings).or_insert_with_key(|(memory, threads, folder)| {
        list.push(Box::leak(Box::new(Budget::new(*memory, *threads, (!folder.is_empty()).then(|| folder.into())))));
        list.len() as u32 - 1
    }))
}

/// The budget that the last of an aggregate's columns stands for.
pub fn budget(columns: &[Column]) -> Result<&'static Budget> {
    let budgets = BUDGETS.read().map_err(|error| error.to_string())?;
    let budget = columns.last().and_then(|column| budgets.list.get(integer_at(column, 0)? as usize));
    budget.copied().ok_or_else(|| "the last argument must come from rowgate_limits".to_owned())
}

/// Reads a size as DuckDB shows it, such as `476.8 MiB`. Anything else means that there is no limit.
fn bytes(size: &str) -> Option<usize> {
    let (number, unit) = size.split_once(' ')?;
    let power = ["byte", "KiB", "MiB", "GiB", "TiB", "PiB"].iter().position(|known| unit.starts_with(known))?;
    Some((number.parse::<f64>().ok()? * 1024_f64.powi(power as i32)) as usize)
}
