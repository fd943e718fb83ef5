//! Tells the program where DuckDB's library is, or stops the build if it would not start.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    println!("cargo::rerun-if-env-changed=ROWGATE_RELOCATABLE");
    let is_mac = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "macos");
    let (origin, library) = if is_mac {
        ("@executable_path", "libduckdb.dylib")
    } else {
        ("$ORIGIN", "libduckdb.so")
    };
    let Ok(folder) = env::var("DUCKDB_LIB_DIR") else {
        println!(
            "cargo::error=cargo cannot install DuckDB's library. Use: git clone URL rowgate && make -C rowgate install PREFIX=~/.local"
        );
        return;
    };
    let library = Path::new(&folder).join(library);
    println!("cargo::rerun-if-changed={}", library.display());
    if !library.is_file() {
        println!(
            "cargo::error=DuckDB's library is missing. Run `make deps` once, or `make install` to install rowgate."
        );
    }
    // `make` puts the library beside the program. Any other build uses it where it is.
    let search = if env::var_os("ROWGATE_RELOCATABLE").is_some() {
        format!("{origin}/../lib/rowgate")
    } else {
        folder
    };
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{search}");
}
