//! What the client did once its turn was over.

use std::process::ExitStatus;

use super::listener::Requests;

/// The last text of every turn. One word, so that no client wraps it.
pub(super) const LAST_WORDS: &str = "AcpRunCheckDone";
#[derive(Debug, Clone)]
pub(super) struct Ending {
    /// `None` if it stayed.
    pub status: Option<ExitStatus>,
    /// It stayed, and still answered a request.
    pub is_responsive: bool,
    pub output: String,
    pub requests: Requests,
}

impl Ending {
    pub fn shows_last_words(&self) -> bool {
        self.output.contains(LAST_WORDS)
    }
}
