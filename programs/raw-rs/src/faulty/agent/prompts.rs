//! What version 2 puts around a turn: the check of a prompt, its echo and result, and the states.

use interop_engine::RpcError;
use interop_protocol::{code, method};
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;

use super::connection::{Client, Refusal};
use super::methods::invalid;

const BLOCKS: [&str; 5] = ["text", "resource_link", "image", "audio", "resource"];

/// The id of the agent's message that answers the prompt with this one.
pub(super) fn answer_id(prompt: &str) -> String {
    format!("answer-to-{prompt}")
}

impl Client {
    /// Refuses a prompt with a block or a key that is not allowed.
    pub fn validate_prompt(&self, params: &Value) -> Result<(), Refusal> {
        let (key, mut blocks) =
            (&params["idempotencyKey"], params["prompt"].as_array().into_iter().flatten());
        if !blocks.all(|block| BLOCKS.iter().any(|kind| block["type"] == *kind)) {
            return Err(invalid("block"));
        }
        let is_key =
            key.is_null() || key.as_str().is_some_and(|it| (1..=255).contains(&it.chars().count()));
        is_key.then_some(()).ok_or(invalid("key"))
    }

    /// Waits until the session is free, and inserts the prompt as the message `id`. The guard keeps the
    /// session busy. `None` if the prompt has been answered and starts no work.
    pub async fn insert(
        &self,
        session: &str,
        id: &str,
        request: &Value,
        cancels: u64,
    ) -> Option<OwnedMutexGuard<()>> {
        let (params, version) = (&request["params"], self.version());
        let key = params["idempotencyKey"].as_str();
        if let Some(first) =
            self.agent.with_session(session, |it| it.keys.get(key?).cloned()).flatten()
        {
            self.answer(request, Ok(json!({"messageId": first}))).await;
            return None;
        }
        let work = self.agent.with_session(session, |it| it.work.clone())?;
        let guard = match work.clone().try_lock_owned() {
            Ok(guard) => guard,
            Err(_) if self.has("refuses-prompt-during-work") => {
                return self.refuse(request, RpcError::INVALID_REQUEST).await;
            }
            Err(_) => {
                let guard = work.lock_owned().await;
                if self.agent.with_session(session, |it| it.cancels) != Some(cancels) {
                    return self.refuse(request, code::CANCELLED).await;
                }
                guard
            }
        };
        self.agent.with_session(session, |it| {
            it.keys.extend(key.map(|key| (key.to_owned(), id.to_owned())))
        });
        let (mut echo, result) = version.accept_prompt(id, &params["prompt"])?;
        if self.has("echoes-keys") {
            echo["_meta"] = json!({"dev.acp-run/key": key});
        }
        self.notify("echo", method::UPDATE, version.update(session, echo).1).await;
        if !self.has("answers-prompt-after-work") {
            self.answer(request, Ok(result)).await;
        }
        self.report("state", session, version.state("running")).await;
        Some(guard)
    }

    /// Sends a state, if the version has states, with the session's background work.
    pub async fn report(&self, group: &str, session: &str, state: Option<Value>) {
        let Some(mut state) = state else { return };
        let terminals =
            self.agent.with_session(session, |it| it.background.clone()).unwrap_or_default();
        state["background"] =
            terminals.iter().map(|id| json!({"type": "terminal", "terminalId": id})).collect();
        let kind = format!("{group}/{}", state["state"].as_str().unwrap_or_default());
        self.notify(&kind, method::UPDATE, self.version().update(session, state).1).await;
    }

    /// In version 2 a close is answered only once all work has ended.
    pub async fn end_all_work(&self, session: &str) {
        let Some(work) = self.agent.with_session(session, |it| {
            it.cancels += 1;
            it.work.clone()
        }) else {
            return;
        };
        if !self.has("closes-before-idle") {
            drop(work.lock().await);
        }
        self.stop_background(session).await;
    }

    async fn refuse<T>(&self, request: &Value, code: i64) -> Option<T> {
        self.answer(
            request,
            Err(Refusal("held", RpcError::new(code, "The prompt was not inserted"))),
        )
        .await;
        None
    }
}
