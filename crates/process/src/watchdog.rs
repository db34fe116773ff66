//! Runs this program once more if it is killed outright.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Stdio};

use crate::platform;

/// A process that sleeps while this one lives. The end of its input is how it learns of our death.
#[derive(Debug)]
#[must_use = "dropping a watchdog dismisses it"]
pub struct Watchdog(Child);

impl Watchdog {
    /// A watchdog that will run this program again, with the same arguments and one more variable.
    pub fn start(variable: &str, value: &OsStr) -> io::Result<Self> {
        let mut command = platform::watchdog()?;
        command.args(env::args_os().skip(1)).env(variable, value);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().map(Self)
    }

    /// If this process is a watchdog, waits until its owner has been killed, and gives the variable.
    pub fn woken(variable: &str) -> Option<OsString> {
        let value = env::var_os(variable)?;
        // A broken pipe means the same as its end.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        Some(value)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
