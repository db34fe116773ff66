//! From a user's words to a command, on Windows.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The variables that a program needs even in an environment that is otherwise empty. Without
/// `SystemRoot` it cannot open a socket.
pub const SYSTEM_VARIABLES: &[&str] = &[
    "PATH",
    "PATHEXT",
    "TEMP",
    "TMP",
    "ComSpec",
    "SystemRoot",
    "SystemDrive",
    "windir",
    "ProgramData",
    "ProgramFiles",
    "ProgramFiles(x86)",
    "PROCESSOR_ARCHITECTURE",
];

/// The variables that make this folder a program's home.
pub fn home_variables(home: &Path) -> Vec<(&'static str, PathBuf)> {
    vec![
        ("HOME", home.to_owned()),
        ("USERPROFILE", home.to_owned()),
        ("APPDATA", home.join(r"AppData\Roaming")),
        ("LOCALAPPDATA", home.join(r"AppData\Local")),
    ]
}

/// A command for a program that a user or a peer names, found as their shell would find it.
///
/// The standard library looks only for `.exe`, and npm installs a command as `.cmd`. Given such a
/// file's full name, it starts `cmd.exe` and quotes the arguments for that.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    match which::which(&program) {
        Ok(found) => Command::new(found),
        Err(_) => Command::new(program),
    }
}

/// The command that runs this command line. No shell reads it.
pub fn shell(line: &str) -> Command {
    // With a quote left open, the whole line is the program that cannot be found.
    let words = split_line(line).unwrap_or_else(|_| vec![line.to_owned()]);
    let mut command = command(words.first().map_or("", String::as_str));
    command.args(words.iter().skip(1));
    command
}

/// The words of a command line. Quotes group them, nothing is expanded, and a backslash is a
/// character like any other.
pub fn split_line(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    // No command line holds a NUL, so that can stand for the backslash meanwhile.
    let words = shell_words::split(&line.replace('\\', "\0"))?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}
