//! A named pipe in a folder, which holds up whoever reads it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::net::unix::pipe;

use crate::Input;

/// Dropping it lets its reader go on, and leaves an empty file in its place.
#[derive(Debug)]
pub struct Fifo {
    path: PathBuf,
    sender: Option<pipe::Sender>,
}

impl Fifo {
    /// Makes the pipe.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        // Not every system has `mkfifoat`, and the program is everywhere.
        Command::new("mkfifo").arg(&path).status()?;
        Ok(Self { path, sender: None })
    }

    /// Opens the pipe at `path` for reading. It fails for any other kind of file.
    pub fn open_reader(path: &Path) -> io::Result<Input> {
        Ok(Box::new(pipe::OpenOptions::new().open_receiver(path)?))
    }

    /// Whether a reader has opened it so far. A pipe with no reader cannot be opened for writing.
    pub fn has_had_reader(&mut self) -> bool {
        if self.sender.is_none() {
            self.sender = pipe::OpenOptions::new().open_sender(&self.path).ok();
        }
        self.sender.is_some()
    }

    /// Whether the reader that was seen still has it open. That reader gets an empty line.
    pub fn keeps_reader(&self) -> bool {
        let is_broken = |error: io::Error| error.kind() == ErrorKind::BrokenPipe;
        self.sender.as_ref().is_some_and(|it| !it.try_write(b"\n").is_err_and(is_broken))
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        let _waking = pipe::OpenOptions::new().open_sender(&self.path);
        // Whoever reads it later must not wait.
        let _ = fs::remove_file(&self.path).and_then(|()| fs::write(&self.path, ""));
    }
}
