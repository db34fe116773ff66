//! An executable that runs this program with some arguments in front of its own.
//!
//! It is a copy of the program, with the arguments in a file beside it. A `.cmd` file will not do:
//! Node.js refuses to start one, and `cmd.exe` changes arguments. Nor will a hard link, which cannot
//! be removed while the original runs.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

fn arguments_file(program: &Path) -> PathBuf {
    program.with_added_extension("acp-run-arguments")
}

/// Creates it at `path`, which must not exist, and returns where it is: its name ends in `.exe`.
pub fn create(path: &Path, arguments: &[String]) -> io::Result<PathBuf> {
    let is_named = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe"));
    let path = if is_named { path.to_owned() } else { path.with_added_extension("exe") };
    drop(File::create_new(&path)?);
    let filled = fs::write(arguments_file(&path), arguments.join("\n"))
        .and_then(|()| fs::copy(env::current_exe()?, &path));
    filled.inspect_err(|_| remove(&path))?;
    Ok(path)
}

/// Removes what [`create`] made.
pub fn remove(path: &Path) {
    // A copy that stays must keep its arguments, or it would start as the whole program.
    let _ = fs::remove_file(path).and_then(|()| fs::remove_file(arguments_file(path)));
}

/// This process's arguments, with those of its launcher. It works before `main` too.
pub fn own_arguments() -> Vec<OsString> {
    let given = env::current_exe().and_then(|program| fs::read_to_string(arguments_file(&program)));
    given.unwrap_or_default().lines().map(OsString::from).chain(env::args_os().skip(1)).collect()
}
