//! `#slow`: a turn that lasts long enough to be cancelled.

use std::time::Duration;

use agent_client_protocol::v1::schema::StopReason;
use agent_client_protocol::{Error, Result};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::agent::turn::{DirectiveContext, Interrupt, stop};

pub const TICK: Duration = Duration::from_millis(100);
pub const SLOW_DURATION: Duration = Duration::from_secs(10);

pub async fn slow(turn: &DirectiveContext, grace: Duration) -> Result<Value> {
    turn.say("tick")?;
    tokio::select! {
        // A tick that is due must not follow the answer to `session/close`.
        biased;
        ending = until_interrupted(turn, grace) => ending,
        error = tick(turn) => error,
    }
}

async fn tick(turn: &DirectiveContext) -> Result<Value> {
    loop {
        sleep(TICK).await;
        turn.say("tick")?;
    }
}

async fn until_interrupted(turn: &DirectiveContext, grace: Duration) -> Result<Value> {
    match timeout(SLOW_DURATION, turn.interrupted()).await {
        Ok(Interrupt::Cancel) => {
            turn.assert("cancel.prompt", true, "", "session/cancel reached the turn");
            sleep(grace).await;
            stop(StopReason::Cancelled)
        }
        Ok(Interrupt::Close) => stop(StopReason::Cancelled),
        Ok(Interrupt::Withdraw) => {
            turn.assert("cancel-request.client", true, "", "$/cancel_request reached the turn");
            Err(Error::request_cancelled())
        }
        Err(_) => stop(StopReason::EndTurn),
    }
}
