//! Why a case ended before it could pass.

use std::fmt;

use std::time::Duration;

use interop_report::{Evidence, Outcome, Status, without_particulars};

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
    /// See [`because`](Self::because).
    pub cause: Option<String>,
    /// See [`timed`](Self::timed).
    pub is_timed: bool,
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
        Self {
            kind,
            detail: detail.to_string(),
            frames: Vec::new(),
            path: None,
            cause: None,
            is_timed: false,
        }
    }

    /// The peer did the wrong thing.
    pub fn wrong(detail: impl fmt::Display) -> Self {
        Self::new(StopKind::Wrong, detail)
    }

    /// The peer sent `got` in place of what was wanted.
    pub fn wanted(wanted: impl fmt::Display, got: &Message) -> Self {
        let kind = match (got.frame.refused, got.error_code(), got.method()) {
            (Some(status), ..) => format!("HTTP {}", status.as_u16()),
            (_, Some(code), _) => format!("error {code}"),
            (_, _, Some(_)) => "a call".to_owned(),
            _ if got.result().is_some() => "a result".to_owned(),
            _ => "something else".to_owned(),
        };
        let cause = format!("wanted {}, got {kind}", without_particulars(&wanted.to_string()));
        Self::wrong(format!("wanted {wanted}, got {got}")).showing(got).because(cause)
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

    /// The user has interrupted the check.
    pub fn interrupted() -> Self {
        Self::blocked("the check was interrupted, so these are its findings so far")
    }

    /// What was wanted did not come within `limit`.
    pub fn timeout(wanted: impl fmt::Display, limit: Duration) -> Self {
        Self::new(
            StopKind::Timeout,
            format!("TIMEOUT after {} ms waiting for {wanted}", limit.as_millis()),
        )
    }

    /// Names the cause, which baselines store. It must be the same from run to run.
    #[must_use]
    pub fn because(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Says that a time limit decided it, so that a busy machine may be the cause.
    #[must_use]
    pub fn timed(self) -> Self {
        Self { is_timed: true, ..self }
    }

    /// What tells it from other breaches of one rule: the cause that was named, or else the detail
    /// without what changes from run to run.
    pub fn cause(&self) -> String {
        match (&self.cause, self.kind) {
            (Some(cause), _) => cause.clone(),
            // What we were waiting for when the peer went is a matter of timing.
            (None, StopKind::Closed) => "the connection closed".to_owned(),
            (None, _) => without_particulars(&self.detail),
        }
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
        let cause = (status == Status::Fail).then(|| self.cause());
        Outcome { frames: self.frames, path, cause, ..Outcome::new(id, status, self.detail) }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_has_nothing_that_changes_from_run_to_run() {
        let cause = |detail: &str| Stop::wrong(detail).cause();
        assert_eq!(
            cause(r#"session "s \" 1" wrote /tmp/x/y and acp-run-0a1b2c3d after 1.5 s; try again"#),
            "session … wrote … and … after … s"
        );
        assert_eq!(
            cause(r#"session/load got -32603, not -32002: {"id":7}"#),
            "session/load got -32603, not -32002"
        );
    }
}
