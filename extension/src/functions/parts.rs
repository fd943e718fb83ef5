//! Reaches into the parts of an aggregate, of which each thread has one.

/// One field of every part of an aggregate.
pub fn each<'a, P, F>(
    parts: &'a mut [&mut P],
    field: impl Fn(&'a mut P) -> &'a mut F,
) -> Vec<&'a mut F> {
    parts.iter_mut().map(|part| field(part)).collect()
}
