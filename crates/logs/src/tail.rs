//! Reads a file that is still being written.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use interop_process::files::names_another;

/// A frame should show within 100 ms of being recorded.
const POLL: Duration = Duration::from_millis(10);

/// Waits at the end of a file for more. It ends once another file has taken the name, as when a new
/// tap starts, or once the file has been emptied.
pub struct Tail {
    pub path: PathBuf,
    pub file: File,
    /// How many bytes have been read.
    pub position: u64,
    /// Called before each wait.
    pub on_idle: Box<dyn FnMut() + Send>,
}

impl Tail {
    fn is_replaced(&self) -> bool {
        let (Ok(ours), Ok(named)) = (self.file.metadata(), fs::metadata(&self.path)) else {
            return false;
        };
        // A new recording counts once it has its header.
        if named.len() == 0 {
            return false;
        }
        names_another(&self.path, &self.file) || ours.len().min(named.len()) < self.position
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.file.read(buffer)?;
        if length == 0 {
            (self.on_idle)();
        }
        while length == 0 && !buffer.is_empty() {
            sleep(POLL);
            // Asked first, so that what was written before the change is still read.
            let is_replaced = self.is_replaced();
            length = self.file.read(buffer)?;
            if is_replaced {
                break;
            }
        }
        self.position += length as u64;
        Ok(length)
    }
}
