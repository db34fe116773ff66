//! One session, as steps use it: prompts go in, and updates are looked for.

use std::fmt::Display;
use std::path::Path;

use agent_client_protocol::v1::schema::{
    CancelNotification, NewSessionRequest, NewSessionResponse, PromptRequest, PromptResponse,
    SessionId, StopReason,
};
use serde_json::Value;

use super::connection::{Connection, Pending};
use super::failure::{Failure, Verdict, require, same};
use super::inbox::chunks;

pub(super) struct Session<'a> {
    pub agent: &'a Connection,
    pub id: SessionId,
}

impl<'a> Session<'a> {
    pub async fn create(
        agent: &'a Connection,
        cwd: &Path,
    ) -> Result<(Self, NewSessionResponse), Failure> {
        let response = agent.call(NewSessionRequest::new(cwd)).await?;
        Ok((Self { agent, id: response.session_id.clone() }, response))
    }

    pub fn request(&self, text: &str) -> PromptRequest {
        PromptRequest::new(self.id.clone(), vec![text.into()])
    }

    /// Sends a prompt, and leaves its turn running.
    pub fn prompt(&self, text: &str) -> Pending<'a, PromptResponse> {
        self.agent.call(self.request(text))
    }

    /// Plays a turn that must stop with `end_turn`.
    pub async fn turn(&self, text: &str) -> Verdict {
        self.agent.inbox.send_modify(|inbox| _ = inbox.cancelled.remove(&self.id));
        stops_with(StopReason::EndTurn, self.prompt(text)).await
    }

    /// Plays a plain turn, and waits for the end of its echo.
    pub async fn echo(&self, text: &str) -> Verdict {
        self.turn(text).await?;
        let wanted = format!("the echo of {text:?}");
        self.expect_chunks(wanted, |chunks| chunks.concat().contains(text)).await
    }

    /// Starts a `#slow` turn, and returns at its first tick.
    pub async fn ticking(&self, text: &str) -> Result<Pending<'a, PromptResponse>, Failure> {
        let mut turn = self.prompt(text);
        let mut inbox = self.agent.inbox.subscribe();
        let ticked = inbox.wait_for(|inbox| chunks(&inbox.updates_of(&self.id)).contains(&"tick"));
        tokio::select! {
            biased;
            _ = ticked => {}
            early = &mut turn => return Err(Failure::mismatch("a tick", early?)),
        }
        Ok(turn)
    }

    pub fn cancel(&self) {
        self.agent.inbox.send_modify(|inbox| _ = inbox.cancelled.insert(self.id.clone()));
        self.agent.notify(CancelNotification::new(self.id.clone()));
    }

    /// Leaves the updates so far out of later expectations.
    pub fn forget_updates(&self) {
        self.agent.inbox.send_modify(|inbox| inbox.updates.retain(|(id, _)| *id != self.id));
    }

    /// Waits until `check` accepts the session's updates.
    pub async fn expect<T>(
        &self,
        check: impl Fn(&[&Value]) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.agent.expect(|inbox| check(&inbox.updates_of(&self.id))).await
    }

    /// Waits until the texts of the session's chunks are as wanted.
    pub async fn expect_chunks(
        &self,
        wanted: impl Display,
        holds: impl Fn(&[&str]) -> bool,
    ) -> Verdict {
        self.expect(|updates| {
            let chunks = chunks(updates);
            require(holds(&chunks), &wanted, chunks)
        })
        .await
    }

    /// Waits for a chunk with just this text.
    pub async fn expect_chunk(&self, text: &str) -> Verdict {
        self.expect_chunks(format!("the chunk {text:?}"), |chunks| chunks.contains(&text)).await
    }
}

pub(super) async fn stops_with(reason: StopReason, turn: Pending<'_, PromptResponse>) -> Verdict {
    same("stopReason", reason, turn.await?.stop_reason)
}
