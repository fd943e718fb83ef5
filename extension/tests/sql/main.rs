//! SQL against the extension, in this process. Whatever is native is compared with plain SQL.

mod catalogue;
mod ffi;
mod groups;
mod host;
mod keys;
mod measures;
mod operands;
mod order;
mod profile;
mod random;
mod references;
mod row_verdicts;
mod text;
mod text_files;
mod zones;
