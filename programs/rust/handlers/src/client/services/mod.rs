//! What the client does for the agent.

pub(super) mod consent;
mod files;
mod terminals;

use std::io;

use agent_client_protocol::{Error, ErrorCode};

pub(super) use self::files::Files;
pub(super) use self::terminals::Terminals;

/// Error -32002 if something is missing, and -32603 otherwise.
fn io_error(error: io::Error) -> Error {
    let missing = error.kind() == io::ErrorKind::NotFound;
    let code = if missing { ErrorCode::RESOURCE_NOT_FOUND } else { ErrorCode::INTERNAL_ERROR };
    Error::new(code, error.to_string())
}
