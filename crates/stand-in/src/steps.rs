//! A command for a client's terminal.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process;
use std::thread::sleep;
use std::time::{Duration, Instant};

use interop_process::files::real_path;
use serde::{Deserialize, Serialize};

use crate::Note;

const POLL: Duration = Duration::from_millis(20);
/// Ends a hold if the check is killed and its files stay.
const LONGEST_HOLD: Duration = Duration::from_secs(600);

/// One thing that a command does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Writes text to standard output, a line at a time.
    Print(String),
    /// Writes these bytes there.
    PrintBytes(Vec<u8>),
    /// Writes its arguments there, as `<one><two>`, or `<>` if it has none.
    PrintArguments,
    /// Writes text to standard error.
    PrintError(String),
    /// Notes its arguments, its folder and the variable of this name.
    NoteStart(String),
    /// Notes its process id, and waits until it is let go or its folder is removed.
    Hold,
    /// Waits this long.
    Sleep(Duration),
    /// Exits with this code.
    Exit(u8),
    /// Is killed, by a signal where the system has those.
    Die,
}

pub(crate) fn run(steps: &[Step], file: &Path, arguments: &[String]) -> io::Result<i32> {
    let (_input, mut output) = interop_process::take_stdio();
    for step in steps {
        match step {
            Step::Print(text) => {
                text.split_inclusive('\n')
                    .try_for_each(|line| output.write_all(line.as_bytes()))?;
            }
            Step::PrintBytes(bytes) => output.write_all(bytes)?,
            Step::PrintArguments => {
                output.write_all(format!("<{}>", arguments.join("><")).as_bytes())?;
            }
            Step::PrintError(text) => io::stderr().write_all(text.as_bytes())?,
            Step::NoteStart(variable) => {
                Note::Arguments.leave(file, arguments.join("\n"))?;
                Note::Variable.leave(file, env::var(variable).unwrap_or_default())?;
                Note::Folder.leave(file, real_path(".")?.display())?;
            }
            Step::Hold => {
                Note::Pid.leave(file, process::id())?;
                let began = Instant::now();
                while file.exists() && began.elapsed() < LONGEST_HOLD {
                    sleep(POLL);
                }
            }
            Step::Sleep(time) => sleep(*time),
            Step::Exit(code) => return Ok((*code).into()),
            Step::Die => interop_process::kill_self(),
        }
    }
    Ok(0)
}
