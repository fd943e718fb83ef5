//! The `rowgate` program, run as a user runs it.

mod annotations;
mod anomalies;
mod atomic;
mod check;
mod enforcement;
mod exports;
mod faults;
mod gate;
mod incremental;
mod limits;
mod masking;
mod microbatch;
mod promise;
mod quarantine;
mod quarantine_model;
mod references;
mod sequences;
mod shapes;
mod snapshots;
mod views;
mod writes;
