//! Why a case ended before it could pass.

use std::fmt;
use std::time::Duration;

use interop_report::{Evidence, Outcome, Status};
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use crate::Message;

/// Ends a case early, with what was wanted and what was seen.
#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    /// What sort of ending it is. Decide on this, never on the wording.
    pub kind: StopKind,
    /// One line for people.
    pub detail: String,
    /// The frames that show it.
    pub frames: Vec<Evidence>,
    /// The place of the fault in the last of them, if it was named.
    pub path: Option<&'static str>,
}

/// The sorts of [`Stop`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopKind {
    /// The peer did the wrong thing.
    Wrong,
    /// The peer did nothing in time. The detail begins with `TIMEOUT`.
    Timeout,
    /// The connection ended first.
    Closed,
    /// The case does not apply to this peer.
    Skipped,
    /// The case ran, but the situation that it tests did not arise.
    Unexercised,
    /// Something outside the case stands in its way, such as a login.
    Blocked,
}

impl Stop {
    /// A stop of any kind.
    pub fn new(kind: StopKind, detail: impl fmt::Display) -> Self {
        Self { kind, detail: detail.to_string(), frames: Vec::new(), path: None }
    }

    /// The peer did the wrong thing.
    pub fn wrong(detail: impl fmt::Display) -> Self {
        Self::new(StopKind::Wrong, detail)
    }

    /// The peer sent `got` in place of what was wanted.
    pub fn wanted(wanted: impl fmt::Display, got: &Message) -> Self {
        Self::wrong(format!("wanted {wanted}, got {got}")).showing(got)
    }

    /// The case does not apply to this peer.
    pub fn skipped(why: impl fmt::Display) -> Self {
        Self::new(StopKind::Skipped, why)
    }

    /// The situation that the case tests did not arise.
    pub fn unexercised(why: impl fmt::Display) -> Self {
        Self::new(StopKind::Unexercised, why)
    }

    /// Something outside the case stands in its way.
    pub fn blocked(why: impl fmt::Display) -> Self {
        Self::new(StopKind::Blocked, why)
    }

    /// What was wanted did not come within `limit`.
    pub fn timeout(wanted: impl fmt::Display, limit: Duration) -> Self {
        Self::new(
            StopKind::Timeout,
            format!("TIMEOUT after {} ms waiting for {wanted}", limit.as_millis()),
        )
    }

    /// Adds a frame to the evidence, unless it only stands in for a POST that was refused.
    #[must_use]
    pub fn showing(mut self, message: &Message) -> Self {
        self.frames.extend(message.frame.refused.is_none().then(|| message.evidence()));
        self
    }

    /// Marks the first member of this name in the frame that was added last.
    #[must_use]
    pub fn at(mut self, member: &str) -> Self {
        let key = format!("\"{member}\":");
        if let Some(frame) = self.frames.last_mut()
            && let Some(start) = frame.text.find(&key)
        {
            let value = start + key.len();
            let mut values = Deserializer::from_str(&frame.text[value..]).into_iter::<IgnoredAny>();
            values.next();
            frame.mark = Some((start, value + values.byte_offset()));
        }
        self
    }

    /// As [`at`](Self::at), for a place such as `$.result.stopReason`, which a baseline may name.
    #[must_use]
    pub fn at_path(self, path: &'static str) -> Self {
        Self { path: Some(path), ..self.at(path.rsplit('.').next().unwrap_or(path)) }
    }

    /// The status of a case that ends so.
    pub fn status(&self) -> Status {
        match self.kind {
            StopKind::Wrong | StopKind::Timeout | StopKind::Closed => Status::Fail,
            StopKind::Skipped => Status::Skip,
            StopKind::Unexercised => Status::Unexercised,
            StopKind::Blocked => Status::Blocked,
        }
    }

    /// The result of the case with this id.
    pub fn into_outcome(self, id: &str) -> Outcome {
        let status = self.status();
        let path = self.path.map(str::to_owned);
        Outcome { frames: self.frames, path, ..Outcome::new(id, status, self.detail) }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Stop {}

impl From<interop_wire::Error> for Stop {
    fn from(error: interop_wire::Error) -> Self {
        Self::new(StopKind::Closed, error)
    }
}
