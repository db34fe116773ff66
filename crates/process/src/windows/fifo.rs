//! Windows has no named pipe that lives in a folder.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::Input;

/// It cannot be made on Windows.
#[derive(Debug)]
pub enum Fifo {}

impl Fifo {
    /// Always fails.
    pub fn create(_path: PathBuf) -> io::Result<Self> {
        Err(io::Error::new(ErrorKind::Unsupported, "Windows has no named pipes in folders"))
    }

    /// Always fails.
    pub fn open_reader(_path: &Path) -> io::Result<Input> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Whether a reader has opened it so far.
    pub fn has_had_reader(&mut self) -> bool {
        match *self {}
    }

    /// Whether the reader that was seen still has it open.
    pub fn keeps_reader(&self) -> bool {
        match *self {}
    }
}
