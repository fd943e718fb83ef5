//! Registers an [`Aggregate`] with DuckDB, and serves the callbacks of the C API.

use std::sync::{Mutex, MutexGuard, PoisonError};

use libduckdb_sys as sys;

use super::state::{self, State};
use super::{Aggregate, permit};
use crate::Result;
use crate::ffi::errors::{c_string, guarded};
use crate::ffi::limits::free;
use crate::ffi::{Connection, Limits, Type, is_before_2_0, vector};
use crate::kernels::vectorised;

/// All that DuckDB's memory holds of a state. It may move and need not be aligned. It is null while
/// the state is empty, so that a group with no rows takes no memory outside DuckDB's own.
type Slot<A> = *mut Mutex<State<A>>;

type Update = unsafe extern "C" fn(
    sys::duckdb_function_info,
    sys::duckdb_data_chunk,
    *mut sys::duckdb_aggregate_state,
);

/// The aggregates that were registered in a release of DuckDB that needs the [`permit`].
static NEEDING_PERMIT: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

/// Planned SQL as this release of DuckDB can run it.
pub fn with_permits(sql: String) -> Result<String> {
    let aggregates = NEEDING_PERMIT
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    if aggregates.is_empty() {
        Ok(sql)
    } else {
        permit::add_to(&sql, &aggregates)
    }
}

impl Connection {
    pub fn register_aggregate<A: Aggregate>(&self) -> Result<()> {
        if !is_before_2_0() {
            return self.register_overloads::<A>(&[(1, update::<A, false>)]);
        }
        let mut names = NEEDING_PERMIT
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !names.contains(&A::NAME) {
            names.push(A::NAME);
        }
        self.register_overloads::<A>(&[(1, refuse::<A>), (2, update::<A, true>)])
    }

    /// Each overload is a number of arguments, and the callback that gets them.
    fn register_overloads<A: Aggregate>(&self, overloads: &[(usize, Update)]) -> Result<()> {
        let name = c_string(A::NAME);
        // SAFETY: DuckDB copies what it is given, and all callbacks agree on `A`.
        let outcome = unsafe {
            let mut set = sys::duckdb_create_aggregate_function_set(name.as_ptr());
            for &(arguments, update) in overloads {
                let mut function = sys::duckdb_create_aggregate_function();
                sys::duckdb_aggregate_function_set_name(function, name.as_ptr());
                for _ in 0..arguments {
                    sys::duckdb_aggregate_function_add_parameter(function, Type::Any.logical().0);
                }
                let limits = Box::into_raw(Box::new(self.limits.clone()));
                sys::duckdb_aggregate_function_set_extra_info(
                    function,
                    limits.cast(),
                    Some(free::<Limits>),
                );
                sys::duckdb_aggregate_function_set_return_type(function, A::RETURNS.logical().0);
                sys::duckdb_aggregate_function_set_special_handling(function);
                sys::duckdb_aggregate_function_set_functions(
                    function,
                    Some(size),
                    Some(init),
                    Some(update),
                    Some(combine::<A>),
                    Some(finalize::<A>),
                );
                sys::duckdb_aggregate_function_set_destructor(function, Some(destroy::<A>));
                sys::duckdb_add_aggregate_function_to_set(set, function);
                sys::duckdb_destroy_aggregate_function(&mut function);
            }
            let outcome = sys::duckdb_register_aggregate_function_set(self.raw(), set);
            sys::duckdb_destroy_aggregate_function_set(&mut set);
            outcome
        };
        if outcome == sys::DuckDBSuccess {
            Ok(())
        } else {
            Err(format!("cannot register {}", A::NAME))
        }
    }
}

/// The parts that a state holds.
///
/// # Safety
/// `slot` must be a state of `A` that [`init`] set up.
unsafe fn parts<A: Aggregate>(
    slot: sys::duckdb_aggregate_state,
) -> Result<Vec<state::SharedPart<A>>> {
    // SAFETY: the pointer is null, or came from a box that lives until `destroy`.
    match unsafe { slot.cast::<Slot<A>>().read_unaligned().as_ref() } {
        Some(state) => Ok(state::lock(state)?.share()),
        None => Ok(Vec::new()),
    }
}

/// # Safety
/// `slot` must be a state of `A` that [`init`] set up, and that DuckDB gave this thread to change.
unsafe fn state_to_change<'a, A>(
    slot: sys::duckdb_aggregate_state,
) -> Result<MutexGuard<'a, State<A>>> {
    let slot = slot.cast::<Slot<A>>();
    // SAFETY: no other thread uses the slot, and the box lives until `destroy`.
    unsafe {
        if slot.read_unaligned().is_null() {
            slot.write_unaligned(Box::into_raw(Box::default()));
        }
        state::lock(&*slot.read_unaligned())
    }
}

/// # Safety
/// `info` must be that of the running call, which must last for `'a`.
unsafe fn limits<'a>(info: sys::duckdb_function_info) -> &'a Limits {
    // SAFETY: the extra info is what was registered.
    unsafe { &*sys::duckdb_aggregate_function_get_extra_info(info).cast::<Limits>() }
}

/// # Safety
/// `info` must be that of the running call.
unsafe fn report(info: sys::duckdb_function_info, work: impl FnOnce() -> Result<()>) {
    if let Err(message) = guarded(work) {
        // SAFETY: DuckDB copies the message.
        unsafe { sys::duckdb_aggregate_function_set_error(info, message.as_ptr()) }
    }
}

extern "C" fn size(_: sys::duckdb_function_info) -> sys::idx_t {
    size_of::<Slot<()>>() as sys::idx_t
}

unsafe extern "C" fn init(_: sys::duckdb_function_info, slot: sys::duckdb_aggregate_state) {
    // SAFETY: DuckDB gave the slot the room that `size` asked for.
    unsafe {
        slot.cast::<Slot<()>>()
            .write_unaligned(std::ptr::null_mut())
    }
}

fn refusal<A: Aggregate>() -> String {
    format!(
        "a direct call of {} needs DuckDB 2.0; call rowgate.validate instead",
        A::NAME
    )
}

unsafe extern "C" fn refuse<A: Aggregate>(
    info: sys::duckdb_function_info,
    _: sys::duckdb_data_chunk,
    _: *mut sys::duckdb_aggregate_state,
) {
    // SAFETY: the info is that of this call.
    unsafe { report(info, || Err(refusal::<A>())) }
}

unsafe extern "C" fn update<A: Aggregate, const NEEDS_PERMIT: bool>(
    info: sys::duckdb_function_info,
    input: sys::duckdb_data_chunk,
    slots: *mut sys::duckdb_aggregate_state,
) {
    // SAFETY: DuckDB flattens the input. It passes a slot for each row from 2.0 on, and before that
    // to each call that can have the permit.
    unsafe {
        report(info, || {
            let mut columns = vector::columns(input)?;
            let len = columns.first().map_or(0, |column| column.len);
            if len == 0 {
                return Ok(());
            }
            if NEEDS_PERMIT && !permit::take(&mut columns) {
                return Err(refusal::<A>());
            }
            let slots = std::slice::from_raw_parts(slots, len);
            let differing_bits = vectorised(|| {
                slots
                    .iter()
                    .fold(0, |odd, slot| odd | (slot.addr() ^ slots[0].addr()))
            });
            if differing_bits == 0 {
                return state_to_change::<A>(slots[0])?.update(&columns, false, limits(info));
            }
            let mut start = 0;
            for run in slots.chunk_by(|slot, next| slot == next) {
                let rows: Vec<_> = columns
                    .iter()
                    .map(|column| column.slice(start..start + run.len()))
                    .collect();
                state_to_change::<A>(run[0])?.update(&rows, true, limits(info))?;
                start += run.len();
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn combine<A: Aggregate>(
    info: sys::duckdb_function_info,
    sources: *mut sys::duckdb_aggregate_state,
    targets: *mut sys::duckdb_aggregate_state,
    count: sys::idx_t,
) {
    // SAFETY: both arrays hold `count` states of this aggregate, and the targets are this thread's
    // to change.
    unsafe {
        report(info, || {
            for at in 0..count as usize {
                let parts = parts::<A>(*sources.add(at))?;
                if !parts.is_empty() {
                    state_to_change::<A>(*targets.add(at))?.add(parts, limits(info))?;
                }
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn finalize<A: Aggregate>(
    info: sys::duckdb_function_info,
    slots: *mut sys::duckdb_aggregate_state,
    result: sys::duckdb_vector,
    count: sys::idx_t,
    offset: sys::idx_t,
) {
    // SAFETY: there are `count` states, and the result has the registered type and room for them
    // past `offset`.
    unsafe {
        report(info, || {
            for at in 0..count as usize {
                let values = state::finish(parts::<A>(*slots.add(at))?)?;
                crate::ffi::result::write(result, offset + at as u64, A::RETURNS, &values)?;
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn destroy<A: Aggregate>(
    slots: *mut sys::duckdb_aggregate_state,
    count: sys::idx_t,
) {
    for at in 0..count as usize {
        // SAFETY: there are `count` states. Clearing each slot makes a second call harmless.
        unsafe {
            let slot = (*slots.add(at)).cast::<Slot<A>>();
            let state = slot.read_unaligned();
            slot.write_unaligned(std::ptr::null_mut());
            if !state.is_null() {
                drop(Box::from_raw(state));
            }
        }
    }
}
