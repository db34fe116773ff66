//! One side of a conversation as data, and the player that acts it out against a live peer.
//!
//! A list of [`Step`]s is played in order. A live peer picks its own ids and may do things in
//! another order, so a step names the one that it [needs](Step::needs), and what it awaits may
//! [bind](Binding) a value of the list to a live one.

mod bindings;
mod player;

use std::time::Duration;

use bytes::Bytes;
use interop_report::Evidence;
use serde_json::Value;

pub use self::bindings::{Binding, Bindings};
pub use self::player::Player;
use crate::{Answer, Message};

/// One thing that our side does.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Sends this message, with live values in the place of those that are bound.
    Send(Value),
    /// Sends this response likewise, under the id of the request that an earlier step awaited.
    Answer {
        /// The index of that step.
        to: usize,
        /// The whole response.
        response: Value,
    },
    /// Sends these bytes as one frame, whatever they are.
    SendRaw(Bytes),
    /// Waits for a message of the peer.
    Await(Awaited),
    /// Lets this time pass.
    Pause(Duration),
    /// Ends the connection, and the play.
    Close,
}

/// An action, and its place among the others.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// What is done.
    pub action: Action,
    /// The index of the earlier step without which this one makes no sense. Until that has been
    /// played, this one is put off; if that fails or is withheld, this one is left out.
    pub needs: Option<usize>,
    /// The number by which the user knows it, such as the `seq` of a recorded frame.
    pub origin: u64,
}

/// A message that the peer is to send.
#[derive(Debug, Clone, PartialEq)]
pub struct Awaited {
    /// Which message that is.
    pub what: Wanted,
    /// What it means if it does not come.
    pub absence: Absence,
    /// The values to learn from it.
    pub bind: Vec<Binding>,
    /// JSON pointers, each with the value that it should lead to. Another is a [`Departure`].
    pub compare: Vec<(&'static str, Value)>,
}

/// What tells an awaited message from the others.
#[derive(Debug, Clone, PartialEq)]
pub enum Wanted {
    /// A request or notification.
    Call {
        /// Its method.
        method: String,
        /// JSON pointers, each with the value that it leads to, before binding.
        fields: Vec<(&'static str, Value)>,
    },
    /// The response to a request of ours.
    Response {
        /// That request's id.
        id: Value,
        /// That request's method.
        method: String,
        /// Whether it should be an error, if that is known. One that is an error and should not be
        /// makes its step fail.
        is_error: Option<bool>,
    },
}

/// What the player makes of an awaited message that does not come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    /// The play cannot go on.
    Ends,
    /// The play goes on once the peer has sent something that a later step awaits. If it never
    /// comes, that is a [`Departure`].
    Departs,
    /// Likewise, but the step is only there to time the next.
    Harmless,
}

/// A place where the peer did not do as the steps have it.
#[derive(Debug, Clone, PartialEq)]
pub struct Departure {
    /// The [origin](Step::origin) of the step.
    pub origin: u64,
    /// What the peer did, as the rest of a sentence that begins with its name.
    pub detail: String,
    /// The live frame that shows it.
    pub frame: Option<Evidence>,
}

/// The part of a play that takes knowledge of a protocol. It has the last word on all that is sent.
pub trait Director: Send {
    /// Sees each message of the peer first.
    fn hear(&mut self, message: &Message);

    /// What to send in the place of a bound message, or `None` to withhold it. A response comes with
    /// the live request that it answers.
    fn approve(&mut self, origin: u64, message: Value, request: Option<&Message>) -> Option<Value>;

    /// Whether these bytes may be sent.
    fn approve_raw(&mut self, origin: u64, bytes: &[u8]) -> bool;

    /// Serves a call that no step awaits. `origin` is that of the current step.
    fn improvise(&mut self, origin: u64, call: &Message) -> Answer;

    /// Learns of a departure, as soon as it is certain.
    fn departed(&mut self, departure: Departure);

    /// Learns that the step with this origin has waited for some seconds.
    fn still_waiting(&mut self, origin: u64, wanted: &Wanted);
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Response { method, .. } => write!(f, "the answer to {method}"),
            Self::Call { method, fields } => match fields.last() {
                Some((_, Value::String(last))) if fields.len() > 1 => {
                    write!(f, "{method} ({last})")
                }
                _ => f.write_str(method),
            },
        }
    }
}
