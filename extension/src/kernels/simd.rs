//! Lets a loop use the wide instructions of the processor that it runs on, which a portable build
//! may not assume.

/// Only what is inlined gains, so a large `work` and its callees need `#[inline(always)]`.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn vectorised<R, F: FnOnce() -> R>(work: F) -> R {
    work()
}
