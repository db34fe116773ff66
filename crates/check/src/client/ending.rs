//! What the client did once its turn was over.

use std::process::ExitStatus;
use std::sync::Arc;

use interop_engine::{Message, Stop};
use interop_process::has_crashed;
use interop_transcript::Transport;

use super::listener::Requests;
use super::subject::ClientUnderTest;
use super::turn::HeldTurn;

/// The first text of the plain turn.
pub(super) const FIRST_WORDS: &str = "AcpRunCheckHello";
/// The last text of every turn. One word, so that no client wraps it.
pub(super) const LAST_WORDS: &str = "AcpRunCheckDone";
/// The fault of a client whose output lacks those.
pub(super) const PRINTED_NO_MORE: &str = "it printed no more of the turn";

#[derive(Debug, Clone)]
pub(super) struct Ending {
    /// `None` if it stayed.
    pub status: Option<ExitStatus>,
    /// It stayed, and still answered a request.
    pub is_responsive: bool,
    pub output: String,
    pub prompt: Arc<Message>,
    pub requests: Requests,
    pub transport: Transport,
    /// How many connections it had opened.
    pub connections: u32,
}

impl Ending {
    pub fn shows_last_words(&self) -> bool {
        self.output.contains(LAST_WORDS)
    }

    /// What went wrong, if the client crashed or hung. An exit code may be its policy.
    pub fn breakdown(&self, subject: &ClientUnderTest) -> Option<String> {
        match self.status {
            Some(status) if has_crashed(status) && subject.usual()?.status != Some(status) => {
                Some(format!("the client ended with {status}"))
            }
            None if subject.is_one_shot() => {
                Some(format!("the client was still running {:?} later", subject.timeout))
            }
            _ => None,
        }
    }
}

impl HeldTurn {
    /// Ends the turn, and shows that the client got through it as it does through a plain one. A
    /// person is asked instead, and their turn stays open.
    pub async fn ends_as_usual(&self) -> Result<(), Stop> {
        if let Some(person) = &self.subject.person {
            let word = format!("AcpRunCheck{}", fastrand::u8(10..100));
            self.update(self.version().say(&word, &format!("\n\n{word}\n"))).await?;
            let question = format!("Does the conversation end with {word}?");
            return match self.subject.shows_text()
                && person.confirms(&question).await == Some(false)
            {
                true => Err(Stop::wrong("it showed no more of the turn")),
                false => Ok(()),
            };
        }
        if self.subject.fence().is_err() {
            return self.survives("the turn").await.map(drop);
        }
        let ending = self.finish().await;
        match ending.breakdown(&self.subject) {
            Some(fault) => Err(Stop::wrong(fault)),
            None if self.subject.echoes() && !ending.shows_last_words() => {
                Err(Stop::wrong(PRINTED_NO_MORE))
            }
            None => Ok(()),
        }
    }
}
