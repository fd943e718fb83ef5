//! Carries DuckDB's settings to the aggregates, which cannot read them. Every probe passes them on.

use super::encode::integer_at;
use crate::Result;
use crate::ffi::{Column, Limits};
use crate::kernels::Budget;

/// The arguments that [`update`] reads.
pub const SQL: &str = "current_setting('memory_limit'), current_setting('threads'), current_setting('temp_directory')";

pub fn update(limits: &Limits, settings: &[Column]) -> Result<()> {
    let [memory, threads, folder] = settings else {
        return Err("the settings are missing".to_owned());
    };

    let threads = integer_at(threads, 0)
        .and_then(|threads| usize::try_from(threads).ok())
        .unwrap_or(1);
    let folder = folder.constant_text().filter(|folder| !folder.is_empty());
    let memory = memory.constant_text().and_then(|size| bytes(&size));
    limits.set(Budget::shared(
        memory.unwrap_or(usize::MAX),
        threads,
        folder.map(Into::into),
    ));
    Ok(())
}

/// Reads a size as DuckDB shows it, such as `476.8 MiB`. Anything else means that there is no
/// limit.
fn bytes(size: &str) -> Option<usize> {
    let (number, unit) = size.split_once(' ')?;
    let power = ["byte", "KiB", "MiB", "GiB", "TiB", "PiB"]
        .iter()
        .position(|known| unit.starts_with(known))?;
    Some((number.parse::<f64>().ok()? * 1024_f64.powi(power as i32)) as usize)
}
