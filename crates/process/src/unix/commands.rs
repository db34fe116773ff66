//! From a user's words to a command, on Linux and macOS.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The variables that a program needs even in an environment that is otherwise empty.
pub const SYSTEM_VARIABLES: &[&str] = &["PATH", "TMPDIR"];

/// The variables that make this folder a program's home.
pub fn home_variables(home: &Path) -> Vec<(&'static str, PathBuf)> {
    vec![("HOME", home.to_owned())]
}

/// A command for a program that a user or a peer names, found as their shell would find it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// The command that runs this command line in place of the shell that reads it.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("bash");
    command.arg("-c").arg(format!("exec {line}"));
    command
}

/// The words of a command line. Quotes group them, and nothing is expanded.
pub fn split_line(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    shell_words::split(line)
}
