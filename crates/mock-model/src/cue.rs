//! A script that was added to a running server, and what the model has seen of its turn.

use std::sync::Arc;

use tokio::sync::watch;

use crate::Script;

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
}

/// A request that is being held open.
pub(crate) struct Holding(watch::Sender<Seen>);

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

    pub(crate) fn hear(&self, conversation: String) {
        self.seen.send_modify(|seen| seen.conversation = Some(conversation));
    }

    pub(crate) fn hold(&self) -> Holding {
        self.seen.send_modify(|seen| seen.held += 1);
        Holding(self.seen.clone())
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.0.send_modify(|seen| seen.held -= 1);
    }
}
