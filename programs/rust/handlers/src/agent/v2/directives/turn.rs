//! What a directive works with, and the task that plays it.

use std::time::Instant;

use agent_client_protocol::{Error, Result, UntypedMessage};
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::agent::assert_step;
use crate::agent::settings::Settings;
use crate::agent::store::Session;
use crate::agent::turn::Call;
use crate::agent::v2::prompt::{Prompt, chunk, release};
use crate::agent::v2::work::{Work, failed, stopped};

pub struct Turn {
    pub(super) prompt: Prompt,
    pub(super) number: u64,
    began: Instant,
}

impl Turn {
    pub fn new(prompt: Prompt, number: u64) -> Self {
        Self { prompt, number, began: Instant::now() }
    }

    /// Obeys the directive, ends the work unless that has ended, and lets held prompts in.
    pub async fn play(self, stopping: CancellationToken) -> Result<()> {
        let (peer, directive) = (&self.prompt.peer, self.prompt.directive()?);
        let grace = super::on_cancel(&directive).grace;
        let playing = async {
            if let Some(idle) = stopping.run_until_cancelled(super::obey(&self, directive)).await {
                return idle;
            }
            sleep(grace).await;
            Ok(stopped("cancelled"))
        };
        let idle = tokio::select! {
            biased;
            idle = playing => idle,
            () = peer.tasks.input_ended() => Err(Error::request_cancelled()),
        };
        let mut store = peer.agent.store();
        if let Ok(session) = store.any(&self.prompt.session)
            && let Some(work) = session.work.take_if(|work| work.number == self.number)
        {
            let held = work.finish(idle.unwrap_or_else(|error| failed(&error)));
            release(&mut store, held);
        }
        Ok(())
    }

    /// Acts on the work and its session's settings. It fails once the work has ended.
    pub(super) fn with<T>(&self, act: impl FnOnce(&mut Work, &mut Settings) -> T) -> Result<T> {
        let mut store = self.prompt.peer.agent.store();
        let Session { work, settings, .. } = store.open(&self.prompt.session)?;
        let work = work.as_mut().filter(|work| work.number == self.number);
        Ok(act(work.ok_or_else(Error::request_cancelled)?, settings))
    }

    pub(super) fn update(&self, update: Value) -> Result<()> {
        self.with(|work, _| work.send(update))
    }

    pub(super) fn say(&self, text: impl Into<String>) -> Result<()> {
        self.update(chunk(self.number, text))
    }

    pub(super) fn notify(&self, method: &str, params: Value) -> Result<()> {
        self.with(|_, _| self.prompt.peer.notify(method, params))
    }

    /// Calls the client, and is in this state until it answers. The end of the work withdraws the
    /// call.
    pub(super) async fn call(
        &self,
        state: &'static str,
        method: &str,
        params: Value,
    ) -> Call<Value> {
        let request = UntypedMessage { method: method.to_owned(), params };
        let sent = self.with(|work, _| {
            work.report(state);
            let sent = self.prompt.peer.cx.send_request(request);
            work.request = Some(sent.cancellation_handle());
            sent
        })?;
        let answer = sent.block_task().await;
        self.with(|work, _| {
            work.request = None;
            work.report("running");
        })?;
        Ok(answer?)
    }

    /// Prints the agent's verdict on a step.
    pub(super) fn assert(&self, step: &str, holds: bool, wanted: &str, got: &str) {
        assert_step(step, self.began, holds, wanted, got);
    }
}
