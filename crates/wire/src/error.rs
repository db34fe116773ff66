//! What can go wrong on a transport. Each message holds its cause, so printing it is enough.

use std::io;

use http::header::LOCATION;
use http::{StatusCode, response};

/// The connection takes no more frames.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the connection is closed")]
pub struct Closed;

/// A transport failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL is not one of an ACP endpoint.
    #[error("bad URL: {0}; expected one like http://127.0.0.1:8080/acp (http, https, ws or wss)")]
    Url(String),
    /// The program could not be started.
    #[error("cannot start {program}: {cause}")]
    Spawn {
        /// Its name as given.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// No socket to the server could be opened, or TLS failed on it.
    #[error("cannot connect to {address}: {cause}")]
    Connect {
        /// Host and port.
        address: String,
        /// What the system or TLS said.
        cause: io::Error,
    },
    /// The server answered with a status that ends the matter.
    #[error("{request} got HTTP {status}")]
    Status {
        /// What was asked.
        request: &'static str,
        /// The answer.
        status: StatusCode,
    },
    /// The server sends its clients elsewhere.
    #[error("{0}")]
    Redirect(Redirect),
    /// A frame passed [`MAX_FRAME_BYTES`](crate::MAX_FRAME_BYTES).
    #[error("a frame is over the limit of 64 MiB")]
    Oversized,
    /// The connection broke, or the peer broke its protocol.
    #[error("{0}")]
    Broken(String),
}

/// A response that names another address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the server says {status}, and points to {location}")]
pub struct Redirect {
    /// Its status.
    pub status: StatusCode,
    /// Its `Location`.
    pub location: String,
}

impl Redirect {
    pub(crate) fn of(head: &response::Parts) -> Option<Self> {
        let location = head.headers.get(LOCATION).filter(|_| head.status.is_redirection())?;
        Some(Self {
            status: head.status,
            location: String::from_utf8_lossy(location.as_bytes()).into_owned(),
        })
    }

    /// Whether the same request is to be made there.
    pub fn keeps_request(&self) -> bool {
        matches!(self.status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT)
    }
}

impl Error {
    /// The error with its whole chain of causes, which hyper leaves out of its own message.
    pub(crate) fn broken(error: impl std::error::Error) -> Self {
        let mut text = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !text.contains(&cause) {
                text = format!("{text}: {cause}");
            }
        }
        Self::Broken(text)
    }
}
