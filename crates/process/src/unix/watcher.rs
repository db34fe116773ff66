//! Ends this process's trees if it dies without doing so itself, as under SIGKILL.
//!
//! One shell serves all the trees. It learns of our death by the end of its input, and needs no
//! binary of ours, which a library does not have.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use crate::platform;
use crate::tree::Reach;

/// The shell. Dropping it dismisses it.
#[derive(Debug)]
pub(crate) struct Watcher(Child);

impl Watcher {
    /// Watches the trees whose ids begin with `family`.
    pub fn start(family: &str) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", include_str!("watcher.sh"), "watcher", family]).current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // A signal to our whole group must not take it along.
        platform::lead_own_group(&mut shell);
        shell.spawn().map(Self)
    }

    /// Has it kill this process and its group too, whatever their environment.
    pub fn add(&mut self, leader: u32, reach: Reach) {
        self.tell(if reach == Reach::Group { '=' } else { '+' }, leader);
    }

    /// For a leader whose number may soon belong to a stranger.
    pub fn remove(&mut self, leader: u32) {
        self.tell('-', leader);
    }

    fn tell(&mut self, change: char, leader: u32) {
        let line = format!("{change} {leader}\n");
        // A watcher that has been killed itself is no reason to stop.
        let _ = self.0.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
