//! What the cases make of the client's answers.

use std::time::{Duration, Instant};

use interop_engine::{Message, RpcError, Stop, StopKind};
use serde_json::Value;

use crate::client::turn::HeldTurn;

pub const POLL: Duration = Duration::from_millis(10);

/// The result of a request that the client may refuse by its own policy.
pub fn granted(answer: &Message) -> Result<&Value, Stop> {
    let result = answer.result().filter(|result| result.is_object());
    result.ok_or_else(|| Stop::unexercised(format!("the client answered {answer}")))
}

/// As [`granted`], but "method not found" is no policy of a client that advertised the method.
pub fn served(answer: &Message) -> Result<&Value, Stop> {
    if answer.error_code() == Some(RpcError::METHOD_NOT_FOUND) {
        return Err(Stop::wanted("an advertised method to be served", answer));
    }
    granted(answer)
}

/// The verdict on an answer that should be the error with this code. A malformed one is left to
/// the monitor.
pub fn refused_with(code: i64, answer: &Message) -> Result<String, Stop> {
    match answer.error_code() {
        Some(given) if given == code => Ok(format!("answered with error {code}")),
        None if answer.result().is_none() => Err(Stop::unexercised("the answer is malformed")),
        _ => Err(Stop::wanted(format_args!("error {code}"), answer)),
    }
}

/// Waits for something of which the client sends no word, such as a file.
pub async fn eventually<T>(
    turn: &HeldTurn,
    wanted: &str,
    look: impl Fn() -> Option<T>,
) -> Result<T, Stop> {
    let limit = turn.subject.limit_on_effects();
    let deadline = Instant::now() + limit;
    let looking = async {
        loop {
            if let Some(found) = look() {
                return Ok(found);
            } else if turn.peer.has_ended() {
                return Err(Stop::new(
                    StopKind::Closed,
                    format!("the client left before {wanted}"),
                ));
            } else if Instant::now() > deadline {
                return Err(Stop::wrong(Stop::timeout(wanted, limit)));
            }
            tokio::time::sleep(POLL).await;
        }
    };
    turn.subject.wait(wanted, looking).await?
}
