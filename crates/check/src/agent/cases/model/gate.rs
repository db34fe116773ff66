//! A command that runs until a case lets it end: it reads from a named pipe.

use std::time::Duration;

use interop_engine::Stop;
use interop_mock_model::Call;
use interop_process::Fifo;
use tokio::time::sleep;

use super::chat::Chat;
use crate::agent::host::Consent;

const POLL: Duration = Duration::from_millis(10);

/// Dropping it ends the command.
pub struct Gate {
    pipe: Fifo,
    name: String,
}

impl Gate {
    pub fn new(chat: &Chat) -> Result<Self, Stop> {
        let name = format!("{}.pipe", chat.errand(Consent::Allow));
        let pipe = Fifo::create(chat.path(&name))
            .map_err(|cause| Stop::unexercised(format!("cannot hold up a command: {cause}")))?;
        Ok(Self { pipe, name })
    }

    pub fn command(&self) -> Call {
        Call::Shell(format!("cat {}", self.name))
    }

    /// Waits until the command runs.
    pub async fn entered(&mut self) {
        while !self.pipe.has_had_reader() {
            sleep(POLL).await;
        }
    }

    /// Waits until something else has ended the command.
    pub async fn left(&self) {
        while self.pipe.keeps_reader() {
            sleep(POLL).await;
        }
    }
}
