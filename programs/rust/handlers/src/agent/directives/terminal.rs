//! `#terminal`

use std::time::{Duration, Instant};

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    CreateTerminalRequest, KillTerminalRequest, ReleaseTerminalRequest, TerminalId,
    TerminalOutputRequest, WaitForTerminalExitRequest,
};
use serde_json::json;
use tokio::time::sleep;

use crate::agent::turn::{Call, DirectiveContext, PATIENCE};

const BEFORE_KILL: Duration = Duration::from_millis(200);

pub async fn run(turn: &DirectiveContext, command: &str, args: &[&str]) -> Result<()> {
    let ran = with_terminal(turn, command, args, |id| async {
        let wait = WaitForTerminalExitRequest::new(turn.session.clone(), id.clone());
        let code = turn.call(true, wait).await?.exit_status.exit_code;
        let read = TerminalOutputRequest::new(turn.session.clone(), id);
        Ok((turn.call(true, read).await?.output, code))
    })
    .await;
    let holds = matches!(&ran, Ok((output, Some(0))) if output.contains("hi"));
    let text = match ran {
        Ok((output, code)) => format!("terminal: {} exit={}", output.trim(), json!(code)),
        Err(error) => format!("terminal error {error}"),
    };
    turn.assert("term.run", holds, "terminal: hi exit=0", &text);
    turn.say(text)
}

pub async fn kill(turn: &DirectiveContext, command: &str, args: &[&str]) -> Result<()> {
    let ended = with_terminal(turn, command, args, |id| async {
        sleep(BEFORE_KILL).await;
        let killed = Instant::now();
        turn.call(true, KillTerminalRequest::new(turn.session.clone(), id.clone())).await?;
        turn.call(true, WaitForTerminalExitRequest::new(turn.session.clone(), id)).await?;
        Ok(killed.elapsed())
    })
    .await;
    let (got, text) = match ended {
        Ok(delay) => (format!("an exit after {} ms", delay.as_millis()), "terminal killed".into()),
        Err(error) => (format!("error {error}"), format!("terminal error {error}")),
    };
    let holds = ended.is_ok_and(|delay| delay <= PATIENCE);
    turn.assert("term.kill", holds, &format!("an exit within {PATIENCE:?}"), &got);
    turn.say(text)
}

/// Creates a terminal for `work`, and releases it however that goes, also in a cancelled turn.
async fn with_terminal<T, F: Future<Output = Call<T>>>(
    turn: &DirectiveContext,
    command: &str,
    args: &[&str],
    work: impl FnOnce(TerminalId) -> F,
) -> Call<T> {
    let cwd = turn.agent.store().open(&turn.session)?.cwd.clone();
    let create = CreateTerminalRequest::new(turn.session.clone(), command)
        .args(args.iter().map(ToString::to_string).collect())
        .cwd(cwd);
    let able = turn.client.capabilities.terminal;
    let id = turn.call_with_grace(able, create, PATIENCE).await?.terminal_id;
    let outcome = work(id.clone()).await;
    let release = ReleaseTerminalRequest::new(turn.session.clone(), id);
    let released = turn.call_with_grace(true, release, PATIENCE).await;
    outcome.and_then(|value| released.map(|_| value))
}
