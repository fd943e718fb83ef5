//! Which release of DuckDB runs this code.

use std::ffi::CStr;

use libduckdb_sys as sys;

/// True of an unknown release too, since older ones need the greater care.
pub fn is_before_2_0() -> bool {
    // SAFETY: the version is a static C string.
    let version = unsafe { CStr::from_ptr(sys::duckdb_library_version()) };
    precedes_2_0(&version.to_string_lossy())
}

fn precedes_2_0(version: &str) -> bool {
    let major = version
        .trim_start_matches('v')
        .split('.')
        .next()
        .and_then(|major| major.parse::<u32>().ok());
    // Development builds that led up to 2.0.0 behave as 1.x does.
    major.is_none_or(|major| major < 2) || version.starts_with("v2.0.0-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn development_builds_and_unknown_releases_count_as_older() {
        assert_eq!(
            ["v1.4.5", "v1.10.0", "v2.0.0-dev120", "unknown"].map(precedes_2_0),
            [true; 4]
        );
        assert_eq!(
            ["v2.0.0", "v2.0.1-dev3", "v10.0.0"].map(precedes_2_0),
            [false; 3]
        );
    }
}
