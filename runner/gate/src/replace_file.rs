//! Replaces a file in one step, so that no reader, kill or full disk meets a part of it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use rowgate_constraints::problem::{Problem, Result};

/// `write` is given a path beside the file, which gets the file's name once it is whole.
pub fn replace_file(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let cannot_write = |error| Problem::io("write", path, &error);
    let old = fs::metadata(path).ok();
    // Renaming would put a file in the place of a device or a pipe.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(path);
    }
    // A link keeps pointing at the file.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if let Some(folder) = target.parent() {
        fs::create_dir_all(folder).map_err(cannot_write)?;
    }
    // No glob for the file's kind matches this name, and the next try replaces what a kill leaves.
    let mut name = OsString::from(".");
    name.push(target.file_name().unwrap_or_default());
    name.push(".partial");
    let partial = target.with_file_name(name);

    let put_in_place = || {
        fs::File::open(&partial)?.sync_all()?;
        if let Some(old) = old {
            fs::set_permissions(&partial, old.permissions())?;
        }
        fs::rename(&partial, &target)
    };
    let _ = fs::remove_file(&partial);
    let result = write(&partial).and_then(|()| put_in_place().map_err(cannot_write));
    if result.is_err() {
        let _ = fs::remove_file(&partial);
    }
    result
}
