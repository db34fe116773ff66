//! A script that was added to a running server, and what the model has seen of its turn.

use std::sync::Arc;

use interop_transcript::{ConnectionLog, ModelEnding, ModelRequest, ModelRole};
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

/// A request that played a script.
#[derive(Debug, Default)]
pub struct Heard {
    /// In no API's terms, with all its instructions.
    pub request: ModelRequest,
    /// As it was sent.
    pub body: String,
}

#[derive(Debug, Default)]
struct Seen {
    /// Where its requests are recorded, and under which session.
    place: (ConnectionLog, String),
    heard: Option<Arc<Heard>>,
    /// How the reply to that request ended.
    ending: Option<ModelEnding>,
    held: usize,
    is_let_go: bool,
    has_failed: bool,
    repeats_ids: bool,
    dropped: Option<&'static str>,
}

/// A request that is being held open.
struct Holding(watch::Sender<Seen>);

impl Heard {
    /// The texts of its history that have this role.
    pub fn texts(&self, role: ModelRole) -> impl Iterator<Item = &str> {
        self.request.history.iter().filter(move |part| part.role == role).map(|part| &*part.text)
    }
}

/// One that no server plays.
impl Default for Cue {
    fn default() -> Self {
        Self::new(Script::default())
    }
}

impl Cue {
    pub(crate) fn new(script: Script) -> Self {
        let name = format!("cue-{:012x}", fastrand::u64(..1 << 48));
        Self { name, script: Arc::new(script), seen: watch::Sender::default() }
    }

    /// These words with its marker after them.
    pub fn prompt(&self, words: &str) -> String {
        format!("{words} {}", self.marker())
    }

    /// The text that picks it.
    pub fn marker(&self) -> String {
        crate::marker(&self.name)
    }

    /// All that the user and the model had said, by the last request that played the script.
    pub fn conversation(&self) -> Option<String> {
        let heard = self.heard()?;
        Some(
            [ModelRole::User, ModelRole::Model]
                .into_iter()
                .flat_map(|role| heard.texts(role))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    /// The last request that played the script.
    pub fn heard(&self) -> Option<Arc<Heard>> {
        self.seen.borrow().heard.clone()
    }

    /// How the reply to the last request ended, if it has.
    pub fn ending(&self) -> Option<ModelEnding> {
        self.seen.borrow().ending
    }

    /// Waits until the script has been asked for.
    pub async fn asked(&self) {
        let _ = self.seen.subscribe().wait_for(|seen| seen.heard.is_some()).await;
    }

    /// Records its requests and replies on this connection, as those of a turn in this session.
    pub fn record_on(&self, log: &ConnectionLog, session: &str) {
        self.seen.send_modify(|seen| seen.place = (log.clone(), session.to_owned()));
    }

    /// On Chat Completions, whose providers differ, gives its calls the ids of any other such cue's.
    pub fn repeat_call_ids(&self) {
        self.seen.send_modify(|seen| seen.repeats_ids = true);
    }

    pub(crate) fn repeats_ids(&self) -> bool {
        self.seen.borrow().repeats_ids
    }

    pub(crate) fn place(&self) -> (ConnectionLog, String) {
        self.seen.borrow().place.clone()
    }

    pub(crate) fn note_ending(&self, ending: ModelEnding) {
        self.seen.send_modify(|seen| seen.ending = Some(ending));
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
            let fails =
                |step: &Step| matches!(step, Step::Garble | Step::Break | Step::ErrorOnce(_));
            if reply.steps.iter().any(fails) && std::mem::replace(&mut seen.has_failed, true) {
                reply.steps.retain(|step| !fails(step));
            }
        });
    }

    pub(crate) fn hear(&self, heard: Heard) {
        self.seen.send_modify(|seen| (seen.heard, seen.ending) = (Some(Arc::new(heard)), None));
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
