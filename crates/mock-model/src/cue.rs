//! A script that was added to a running server, and what the model has seen of its turn.

use std::sync::Arc;

use tokio::sync::watch;

use crate::reply::Reply;
use crate::{Script, Step};

/// A script under a marker that no other has. Clones share what was seen.
#[derive(Debug, Clone)]
pub struct Cue {
    pub(crate) name: String,
    pub(crate) script: Arc<Script>,
    seen: watch::Sender<Seen>,
}

#[derive(Debug, Default)]
struct Seen {
    conversation: Option<String>,
    held: usize,
    is_let_go: bool,
    has_garbled: bool,
    dropped: Option<&'static str>,
}

/// A request that is being held open.
struct Holding(watch::Sender<Seen>);

impl Cue {
    pub(crate) fn new(script: Script) -> Self {
        let name = format!("cue-{:012x}", fastrand::u64(..1 << 48));
        Self { name, script: Arc::new(script), seen: watch::Sender::default() }
    }

    /// These words with its marker after them.
    pub fn prompt(&self, words: &str) -> String {
        format!("{words} {}", crate::marker(&self.name))
    }

    /// All that the user and the model had said, by the last request that played the script.
    pub fn conversation(&self) -> Option<String> {
        self.seen.borrow().conversation.clone()
    }

    /// Waits until the script holds a request open.
    pub async fn held(&self) {
        let _ = self.seen.subscribe().wait_for(|seen| seen.held > 0).await;
    }

    /// Waits until the agent has closed every request that the script held.
    pub async fn released(&self) {
        let _ = self.seen.subscribe().wait_for(|seen| seen.held == 0).await;
    }

    /// Lets a held request go on, and holds no later one.
    pub fn let_go(&self) {
        self.seen.send_modify(|seen| seen.is_let_go = true);
    }

    /// The job of a call that was left out, because the agent has no tool for it.
    pub fn dropped(&self) -> Option<&'static str> {
        self.seen.borrow().dropped
    }

    /// Fits a reply to what went before: an agent that tries again gets a sound stream.
    pub(crate) fn adapt(&self, reply: &mut Reply) {
        self.seen.send_modify(|seen| {
            seen.dropped = seen.dropped.or(reply.dropped);
            let garbles = reply.steps.contains(&Step::Garble);
            if garbles && std::mem::replace(&mut seen.has_garbled, true) {
                reply.steps.retain(|step| *step != Step::Garble);
            }
        });
    }

    pub(crate) fn hear(&self, conversation: String) {
        self.seen.send_modify(|seen| seen.conversation = Some(conversation));
    }

    pub(crate) async fn hold(&self) {
        self.seen.send_modify(|seen| seen.held += 1);
        let _holding = Holding(self.seen.clone());
        let _ = self.seen.subscribe().wait_for(|seen| seen.is_let_go).await;
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.0.send_modify(|seen| seen.held -= 1);
    }
}
