//! A command that runs until a case lets it end: it reads from a named pipe.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use interop_engine::Stop;
use interop_mock_model::Call;
use tokio::net::unix::pipe;
use tokio::time::sleep;

use super::chat::Chat;
use crate::agent::host::Consent;
use crate::agent::subject::no_scratch;

const POLL: Duration = Duration::from_millis(10);

/// Dropping it ends the command.
pub struct Gate {
    path: PathBuf,
    name: String,
    sender: Option<pipe::Sender>,
}

impl Gate {
    pub fn new(chat: &Chat) -> Result<Self, Stop> {
        let name = format!("{}.pipe", chat.errand(Consent::Allow));
        let path = chat.path(&name);
        // Not every system has `mkfifoat`, and the program is everywhere.
        let made = std::process::Command::new("mkfifo").arg(&path).status();
        made.map_err(no_scratch)?;
        Ok(Self { path, name, sender: None })
    }

    pub fn command(&self) -> Call {
        Call::Shell(format!("cat {}", self.name))
    }

    /// Waits until the command runs. A pipe with no reader cannot be opened for writing.
    pub async fn entered(&mut self) {
        while self.sender.is_none() {
            sleep(POLL).await;
            self.sender = pipe::OpenOptions::new().open_sender(&self.path).ok();
        }
    }

    /// Waits until something else has ended the command.
    pub async fn left(&self) {
        let Some(sender) = &self.sender else { return };
        while !sender.try_write(b"\n").is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            sleep(POLL).await;
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let _waking = pipe::OpenOptions::new().open_sender(&self.path);
        // Whoever reads it later must not wait.
        let _ = fs::remove_file(&self.path).and_then(|()| fs::write(&self.path, ""));
    }
}
