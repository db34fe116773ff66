//! `#fs`

use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ReadTextFileRequest, WriteTextFileRequest};
use agent_client_protocol::{ErrorCode, Result};
use interop_contract::fixtures;
use tokio::time::{sleep, timeout};

use crate::agent::turn::{Call, CallError, DirectiveContext, PATIENCE};

const BEFORE_WITHDRAWAL: Duration = Duration::from_millis(200);

pub async fn write(turn: &DirectiveContext, path: &str, content: &str) -> Result<()> {
    let request = WriteTextFileRequest::new(turn.session.clone(), absolute(turn, path)?, content);
    let written = turn.call(turn.client.capabilities.fs.write_text_file, request).await;
    let text =
        written.as_ref().map_or_else(|e| format!("fs write error {e}"), |_| "fs write ok".into());
    turn.assert("fs.write", written.is_ok(), "fs write ok", &text);
    turn.say(text)
}

pub async fn read(turn: &DirectiveContext, path: &str) -> Result<()> {
    let text = shown(content(turn, request(turn, path)?).await);
    let wanted = &fixtures().fs_read_content;
    turn.assert("fs.read", text == *wanted, wanted, &text);
    turn.say(text)
}

pub async fn read_range(
    turn: &DirectiveContext,
    path: &str,
    line: Option<u32>,
    limit: Option<u32>,
) -> Result<()> {
    let text = shown(content(turn, request(turn, path)?.line(line).limit(limit)).await);
    turn.assert("fs.read-range", text.trim() == "line2", "line2", &text);
    turn.say(text)
}

pub async fn read_missing(turn: &DirectiveContext, path: &str) -> Result<()> {
    let read = content(turn, request(turn, path)?).await;
    let refused = matches!(read, Err(CallError::Failed(_)));
    let text = shown(read);
    turn.assert("fs.read-missing", refused, "an error from the client", &text);
    turn.say(text)
}

pub async fn read_slow(turn: &DirectiveContext, path: &str) -> Result<()> {
    let (step, wanted) = ("cancel-request.agent", "fs read error -32800");
    if !turn.client.capabilities.fs.read_text_file {
        let text = shown(Err(CallError::NoCapability));
        turn.assert(step, false, wanted, &text);
        return turn.say(text);
    }
    let sent = turn.cx.send_request(request(turn, path)?);
    sleep(BEFORE_WITHDRAWAL).await;
    sent.cancel()?;
    turn.say("cancel-request sent")?;
    match timeout(PATIENCE, sent.block_task()).await {
        Ok(Err(error)) => {
            let withdrawn = error.code == ErrorCode::REQUEST_CANCELLED;
            turn.assert(step, withdrawn, wanted, &shown(Err(error.into())));
        }
        Ok(Ok(_)) => turn.assert(step, false, wanted, "a result"),
        Err(_) => {
            turn.assert(step, false, wanted, &format!("no answer: TIMEOUT after {PATIENCE:?}"))
        }
    }
    Ok(())
}

/// ACP allows only absolute paths, so a relative one is taken from the session's folder.
fn absolute(turn: &DirectiveContext, path: &str) -> Result<PathBuf> {
    Ok(turn.agent.store().open(&turn.session)?.cwd.join(path))
}

fn request(turn: &DirectiveContext, path: &str) -> Result<ReadTextFileRequest> {
    Ok(ReadTextFileRequest::new(turn.session.clone(), absolute(turn, path)?))
}

async fn content(turn: &DirectiveContext, request: ReadTextFileRequest) -> Call<String> {
    Ok(turn.call(turn.client.capabilities.fs.read_text_file, request).await?.content)
}

fn shown(read: Call<String>) -> String {
    read.unwrap_or_else(|error| format!("fs read error {error}"))
}
