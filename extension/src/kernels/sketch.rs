//! Estimates a count of distinct keys in fixed memory.
