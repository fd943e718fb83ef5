//! SQL against the extension, in this process.
