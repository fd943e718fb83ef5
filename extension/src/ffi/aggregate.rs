//! Registers native aggregates, which DuckDB feeds from its own parallel scan.

use std::sync::{Arc, Mutex, MutexGuard};

use libduckdb_sys as sys;

use super::limits::free;
use super::{Column, Connection, Limits, Type, c_string, guarded, vector};
use crate::Result;
use crate::kernels::{Budget, vectorised};

/// An aggregate of one argument of any type, where a struct passes several columns. A value of this type is one thread's part.
pub trait Aggregate: Sized + Send + 'static {
    const NAME: &'static str;
    /// One of the types that hold counts.
    const RETURNS: Type;

    fn new(budget: &'static Budget) -> Self;
    fn update(&mut self, columns: &[Column]) -> Result<()>;
    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>>;
}

/// Combining shares parts and never moves them, because a window combines one state into many others.
struct State<A> {
    open: Option<A>,
    closed: Vec<Arc<Mutex<A>>>,
}

impl<A> State<A> {
    fn parts(&mut self) -> &[Arc<Mutex<A>>] {
        self.closed.extend(self.open.take().map(|part| Arc::new(Mutex::new(part))));
        &self.closed
    }
}

/// All that DuckDB's memory holds of a state. It may move and need not be aligned.
type Slot<A> = *mut Mutex<State<A>>;

impl Connection {
    pub fn register_aggregate<A: Aggregate>(&self) -> Result<()> {
        // SAFETY: DuckDB copies what it is given, and all callbacks agree on `A`.
        let state = unsafe {
            let mut function = sys::duckdb_create_aggregate_function();
            sys::duckdb_aggregate_function_set_name(function, c_string(A::NAME).as_ptr());
            sys::duckdb_aggregate_function_add_parameter(function, Type::Any.logical().0);
            let limits = Box::into_raw(Box::new(self.limits.clone()));
            sys::duckdb_aggregate_function_set_extra_info(function, limits.cast(), Some(free::<Limits>));
            sys::duckdb_aggregate_function_set_return_type(function, A::RETURNS.logical().0);
            sys::duckdb_aggregate_function_set_special_handling(function);
            let update = if passes_a_state_for_each_row() { update::<A, true> } else { update::<A, false> };
            sys::duckdb_aggregate_function_set_functions(
                function,
                Some(size),
                Some(init::<A>),
                Some(update),
                Some(combine::<A>),
                Some(finalize::<A>),
            );
            sys::duckdb_aggregate_function_set_destructor(function, Some(destroy::<A>));
            let state = sys::duckdb_register_aggregate_function(self.raw(), function);
            sys::duckdb_destroy_aggregate_function(&mut function);
            state
        };
        if state == sys::DuckDBSuccess { Ok(()) } else { Err(format!("cannot register {}", A::NAME)) }
    }
}

/// Older releases pass a single state for a whole batch under `OVER ()` or `ORDER BY`, with no way to tell.
fn passes_a_state_for_each_row() -> bool {
    // SAFETY: the version is a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(sys::duckdb_library_version()) }.to_string_lossy();
    let numbers: Vec<u32> = version.split(['v', '.', '-']).filter_map(|number| number.parse().ok()).collect();
    numbers >= vec![2, 0, 0]
}

fn lock<T>(mutex: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    mutex.lock().map_err(|_| "a bug in rowgate stopped this query on another thread".to_owned())
}

/// # Safety
/// `slot` must be a state that [`init`] set up for `A`.
unsafe fn state<'a, A>(slot: sys::duckdb_aggregate_state) -> Result<MutexGuard<'a, State<A>>> {
    // SAFETY: the pointer came from a box that lives until `destroy`.
    lock(unsafe { slot.cast::<Slot<A>>().read_unaligned().as_ref() }.ok_or("an aggregate was used after its end")?)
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

unsafe extern "C" fn init<A>(_: sys::duckdb_function_info, slot: sys::duckdb_aggregate_state) {
    let state: Slot<A> = Box::into_raw(Box::new(Mutex::new(State { open: None, closed: Vec::new() })));
    // SAFETY: DuckDB gave the slot the room that `size` asked for.
    unsafe { slot.cast::<Slot<A>>().write_unaligned(state) }
}

unsafe extern "C" fn update<A: Aggregate, const STATE_FOR_EACH_ROW: bool>(
    info: sys::duckdb_function_info,
    input: sys::duckdb_data_chunk,
    slots: *mut sys::duckdb_aggregate_state,
) {
    let feed = |slot, columns: &[Column]| {
        // SAFETY: each slot that gets here is one that DuckDB passed, and the extra info is what was registered.
        let (mut state, limits) =
            unsafe { (state::<A>(slot)?, &*sys::duckdb_aggregate_function_get_extra_info(info).cast::<Limits>()) };
        state.open.get_or_insert_with(|| A::new(limits.get())).update(columns)
    };
    // SAFETY: DuckDB flattens the input. Where it may pass one slot only, the search stops at the first word that
    // differs, which is never followed as a pointer.
    unsafe {
        report(info, || {
            let columns = vector::columns(input)?;
            let len = columns.first().map_or(0, |column| column.len);
            if len == 0 {
                return Ok(());
            }
            if !STATE_FOR_EACH_ROW {
                if (1..len).any(|row| slots.add(row).read_volatile() != *slots) {
                    return Err(format!("{} needs DuckDB 2.0 under GROUP BY, OVER or ORDER BY", A::NAME));
                }
                return feed(*slots, &columns);
            }
            let slots = std::slice::from_raw_parts(slots, len);
            if vectorised(|| slots.iter().fold(0, |odd, slot| odd | (slot.addr() ^ slots[0].addr()))) == 0 {
                return feed(slots[0], &columns);
            }
            let mut start = 0;
            for run in slots.chunk_by(|slot, next| slot == next) {
                feed(run[0], &columns.iter().map(|column| column.slice(start..start + run.len())).collect::<Vec<_>>())?;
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
    // SAFETY: both arrays hold `count` states of this aggregate.
    unsafe {
        report(info, || {
            for at in 0..count as usize {
                let parts = state::<A>(*sources.add(at))?.parts().to_vec();
                state::<A>(*targets.add(at))?.closed.extend(parts);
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
    // SAFETY: there are `count` states, and the result has the registered type and room for them past `offset`.
    unsafe {
        report(info, || {
            for at in 0..count as usize {
                let mut parts = state::<A>(*slots.add(at))?.parts().to_vec();
                // Threads that finish overlapping windows must take their locks in one order.
                parts.sort_by_key(Arc::as_ptr);
                if parts.windows(2).any(|pair| Arc::ptr_eq(&pair[0], &pair[1])) {
                    return Err(format!("{} cannot count the same rows twice", A::NAME));
                }
                let mut guards = parts.iter().map(|part| lock(part)).collect::<Result<Vec<_>>>()?;
                let values = A::finish(&mut guards.iter_mut().map(|guard| &mut **guard).collect::<Vec<_>>())?;
                super::result::write(result, offset + at as u64, A::RETURNS, &values);
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn destroy<A: Aggregate>(slots: *mut sys::duckdb_aggregate_state, count: sys::idx_t) {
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
