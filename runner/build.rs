//! Lets the program find DuckDB's library in `../lib/rowgate`, wherever the two are put.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    let is_mac = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "macos");
    let (origin, library) = if is_mac { ("@executable_path", "libduckdb.dylib") } else { ("$ORIGIN", "libduckdb.so") };
    let Some(folder) = std::env::var_os("DUCKDB_LIB_DIR") else {
        println!(
            "cargo::error=rowgate ships with DuckDB's library, which cargo cannot install. Clone it and run `make install`."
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
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{origin}/../lib/rowgate");
}
