//! What an aggregate holds for one group, and how that counts against the memory budget.
//!
//! An ungrouped call has one part for each thread, which spills what does not fit. Under `GROUP BY`
//! or `OVER` there may be millions of parts, each too small to spill. They pay for themselves from
//! [`Budget::for_groups`], and the query is refused when that runs out.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Aggregate;
use crate::Result;
use crate::ffi::{Column, Limits};
use crate::kernels::{Budget, Reservation};

/// No plan has this many aggregates, so further parts must be groups, even if no batch holds two of
/// them.
const MAX_UNGROUPED_PARTS_PER_THREAD: usize = 10_000;
/// Upper estimates of what a part allocates beside its own fields: at first, for each row, and for
/// each value.
const BYTES_PER_PART: usize = 1024;
const BYTES_PER_ROW: usize = 96;
const BYTES_PER_VALUE: usize = 32;

/// How many parts in this process do not pay for themselves.
static UNGROUPED_PARTS: AtomicUsize = AtomicUsize::new(0);

struct Part<A> {
    aggregate: A,
    /// Present once the part is known to be one of many groups.
    memory: Option<Reservation>,
}

impl<A: Aggregate> Part<A> {
    fn new(budget: &'static Budget, is_grouped: bool) -> Result<Self> {
        let most_ungrouped = budget.threads * MAX_UNGROUPED_PARTS_PER_THREAD;
        if is_grouped || UNGROUPED_PARTS.load(Ordering::Relaxed) >= most_ungrouped {
            return Ok(Self {
                memory: Some(Self::reserve(budget)?),
                aggregate: A::new(budget.for_groups()),
            });
        }
        UNGROUPED_PARTS.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            memory: None,
            aggregate: A::new(budget),
        })
    }

    fn reserve(budget: &Budget) -> Result<Reservation> {
        let bytes =
            size_of::<State<A>>() + size_of::<Self>() + BYTES_PER_PART + A::FIXED_HEAP_BYTES;
        budget
            .for_groups()
            .reserve(bytes)
            .ok_or_else(too_many_groups::<A>)
    }
}

impl<A> Drop for Part<A> {
    fn drop(&mut self) {
        if self.memory.is_none() {
            UNGROUPED_PARTS.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

/// Combining shares parts and never moves them, because a window combines one state into many
/// others.
pub struct State<A> {
    open: Option<Box<Part<A>>>,
    closed: Vec<SharedPart<A>>,
    /// Pays for the list of closed parts, if they are groups.
    list_memory: Option<Reservation>,
}

pub struct SharedPart<A> {
    part: Arc<Mutex<Part<A>>>,
    is_grouped: bool,
}

impl<A> Default for State<A> {
    fn default() -> Self {
        Self {
            open: None,
            closed: Vec::new(),
            list_memory: None,
        }
    }
}

impl<A: Aggregate> State<A> {
    /// `is_grouped` says that the rows were cut from a batch that has other groups too.
    pub fn update(&mut self, columns: &[Column], is_grouped: bool, limits: &Limits) -> Result<()> {
        let part = match &mut self.open {
            Some(part) => part,
            None => self
                .open
                .insert(Box::new(Part::new(limits.get(), is_grouped)?)),
        };
        if is_grouped && part.memory.is_none() {
            part.memory = Some(Part::<A>::reserve(limits.get())?);
            UNGROUPED_PARTS.fetch_sub(1, Ordering::Relaxed);
        }
        if let Some(memory) = &mut part.memory {
            let rows = columns.first().map_or(0, |column| column.len);
            if !memory.grow(rows * (BYTES_PER_ROW + columns.len() * BYTES_PER_VALUE)) {
                return Err(too_many_groups::<A>());
            }
        }
        part.aggregate.update(columns)
    }

    /// All of this state's parts. Later rows go into a new one.
    pub fn share(&mut self) -> Vec<SharedPart<A>> {
        if let Some(part) = self.open.take() {
            self.closed.push(SharedPart {
                is_grouped: part.memory.is_some(),
                part: Arc::new(Mutex::new(*part)),
            });
        }
        let share = |own: &SharedPart<A>| SharedPart {
            part: Arc::clone(&own.part),
            is_grouped: own.is_grouped,
        };
        self.closed.iter().map(share).collect()
    }

    pub fn add(&mut self, parts: Vec<SharedPart<A>>, limits: &Limits) -> Result<()> {
        if parts.iter().any(|part| part.is_grouped) {
            // A list may have room for twice its length.
            let bytes = 2 * size_of_val(parts.as_slice());
            let fits = match &mut self.list_memory {
                Some(memory) => memory.grow(bytes),
                None => {
                    self.list_memory = limits.get().for_groups().reserve(size_of::<Self>() + bytes);
                    self.list_memory.is_some()
                }
            };
            if !fits {
                return Err(too_many_groups::<A>());
            }
        }
        self.closed.extend(parts);
        Ok(())
    }
}

/// The aggregate's result over `parts`.
pub fn finish<A: Aggregate>(mut parts: Vec<SharedPart<A>>) -> Result<Vec<u64>> {
    // Threads that finish overlapping windows must take their locks in one order.
    parts.sort_by_key(|shared| Arc::as_ptr(&shared.part));
    if parts
        .windows(2)
        .any(|pair| Arc::ptr_eq(&pair[0].part, &pair[1].part))
    {
        return Err(format!("{} cannot count the same rows twice", A::NAME));
    }
    let mut guards = parts
        .iter()
        .map(|shared| lock(&shared.part))
        .collect::<Result<Vec<_>>>()?;
    A::finish(
        &mut guards
            .iter_mut()
            .map(|guard| &mut guard.aggregate)
            .collect::<Vec<_>>(),
    )
}

pub fn lock<T>(mutex: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    mutex
        .lock()
        .map_err(|_| "a bug in rowgate stopped this query on another thread".to_owned())
}

fn too_many_groups<A: Aggregate>() -> String {
    format!(
        "out of memory: {} cannot spill under GROUP BY or OVER, and its groups do not fit. \
         Call rowgate.validate with a `per` clause instead",
        A::NAME
    )
}
