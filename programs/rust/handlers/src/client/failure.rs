//! Why a step failed: what it wanted, and what it got.

use std::fmt::{self, Display};
use std::time::Duration;

use agent_client_protocol::Error;
use interop_transcript::shortened;
use serde::Serialize;
use serde_json::{Value, json};

/// How a step went, with what it saw.
pub(super) type Verdict = Result<String, Failure>;

#[derive(Debug)]
pub(super) enum Failure {
    /// The agent answered a request with an error.
    Refused {
        method: String,
        error: Box<Error>,
    },
    /// The agent's result does not fit the method.
    Unreadable {
        method: String,
        cause: String,
    },
    /// The agent picked another protocol version.
    Version {
        wanted: u16,
        got: Value,
    },
    Other(String),
}

impl Failure {
    /// Either side is cut so that the other keeps its place on the STEP line.
    pub fn mismatch(wanted: impl Display, got: impl Serialize) -> Self {
        let (wanted, got) = (wanted.to_string(), json!(got).to_string());
        Self::Other(format!("wanted {}, got {}", shortened(&wanted, 190), shortened(&got, 190)))
    }

    pub fn timeout(limit: Duration, awaited: &str) -> Self {
        Self::Other(format!("TIMEOUT after {} ms, waiting for {awaited}", limit.as_millis()))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { method, error } => {
                write!(f, "{method} got error {}: {}", error.code.value(), error.message)?;
                error.data.iter().try_for_each(|data| write!(f, " {data}"))
            }
            Self::Unreadable { method, cause } => write!(f, "bad result of {method}: {cause}"),
            Self::Version { wanted, got } => {
                Self::mismatch(format!("protocolVersion {wanted}"), got).fmt(f)
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl From<&str> for Failure {
    fn from(text: &str) -> Self {
        Self::Other(text.to_owned())
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Passes with `wanted` as its detail, or fails and shows `got`.
pub(super) fn require(holds: bool, wanted: impl Display, got: impl Serialize) -> Verdict {
    if holds { Ok(wanted.to_string()) } else { Err(Failure::mismatch(wanted, got)) }
}

/// Passes if `got` equals `wanted` as JSON.
pub(super) fn same(what: &str, wanted: impl Serialize, got: impl Serialize) -> Verdict {
    let (wanted, got) = (json!(wanted), json!(got));
    require(wanted == got, format!("{what} {wanted}"), got)
}

/// Passes if the agent refused a request with this code.
pub(super) fn refused_with(code: i32, answer: Result<impl Serialize, Failure>) -> Verdict {
    let wanted = format!("error {code}");
    match answer {
        Err(Failure::Refused { error, .. }) => require(error.code.value() == code, wanted, error),
        answer => Err(Failure::mismatch(wanted, answer?)),
    }
}

/// Passes if the agent refused a request, with any code.
pub(super) fn refused(answer: Result<impl Serialize, Failure>) -> Verdict {
    match answer {
        Err(refusal @ Failure::Refused { .. }) => Ok(refusal.to_string()),
        answer => Err(Failure::mismatch("an error", answer?)),
    }
}

/// The catalogue's limit for what should happen at once.
pub(super) const PROMPTLY: Duration = Duration::from_secs(5);

/// Fails if `work` takes longer than `limit`.
pub(super) async fn within<T>(
    limit: Duration,
    awaited: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::timeout(limit, awaited))?
}
