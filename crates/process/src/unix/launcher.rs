//! An executable that runs this program with some arguments in front of its own.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::files::write_executable;

/// Creates it at `path`, which must not exist, and returns where it is.
pub fn create(path: &Path, arguments: &[String]) -> io::Result<PathBuf> {
    let program = env::current_exe()?.to_string_lossy().into_owned();
    let line = shell_words::join([&program].into_iter().chain(arguments));
    let script = format!("#!/bin/sh\nexec {line} \"$@\"\n");
    write_executable(File::create_new(path)?, path, script.as_bytes())?;
    Ok(path.to_owned())
}

/// Removes what [`create`] made.
pub fn remove(path: &Path) {
    let _ = fs::remove_file(path);
}

/// This process's arguments, with those of its launcher. It works before `main` too.
pub fn own_arguments() -> Vec<OsString> {
    if env::args_os().len() > 0 {
        return env::args_os().skip(1).collect();
    }
    // musl tells them only to `main`.
    let line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0);
    words.skip(1).map(|word| OsString::from_vec(word.to_vec())).collect()
}
