//! A turn that stands still at a moment, until it is let go or stopped.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{Message, RpcError, Stop};
use interop_mock_model::{Call, Step};
use interop_protocol::method;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::chat::{Chat, Running, making};
use super::gate::Gate;
use super::{judge_cancelled, until_held};
use crate::agent::cases::cancel::SOON;
use crate::agent::client::Client;
use crate::agent::errand::NOTES;
use crate::agent::host::Consent;
use crate::agent::subject::{missing_tool, token};

/// Long enough for an agent to act on a message, if it does so before the turn goes on.
pub const MOMENT: Duration = Duration::from_millis(300);
/// A command that outlives its cancelled turn by this long was left running.
const KILL_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Moment {
    /// The prompt has only just left.
    Sent,
    Waiting,
    Reasoning,
    Streaming,
    Asking,
    /// A request that we read a file is open.
    Reading,
    Running,
    AfterTool,
    Over,
}

pub struct Held {
    pub running: Running,
    pub moment: Moment,
    /// The agent's request that we have not answered.
    pub request: Option<Arc<Message>>,
    /// What the command after the running one makes.
    pub next_file: PathBuf,
    /// The token of the errand that the request is about.
    pub errand: String,
    pub is_released: bool,
    client: Client,
    gate: Option<Gate>,
    /// Another case has shown that a cancel will not end it.
    is_hurried: bool,
}

impl Held {
    /// A turn that has been started, and that nothing of ours holds up yet.
    pub fn of(chat: &Chat, running: Running, moment: Moment) -> Self {
        let (request, next_file, errand, is_released, gate, is_hurried) = Default::default();
        Self {
            running,
            moment,
            request,
            next_file,
            errand,
            is_released,
            client: chat.client.clone(),
            gate,
            is_hurried,
        }
    }

    pub async fn reach(chat: &mut Chat, moment: Moment) -> Result<Self, Stop> {
        let (sender, asked) = oneshot::channel();
        let mut gate = (moment == Moment::Running).then(|| Gate::new(chat)).transpose()?;
        let (next, errand) = (chat.errand(Consent::Allow), chat.errand(Consent::Hold(sender)));
        let one = |call| Step::Call(vec![call]);
        let steps = match moment {
            Moment::Sent | Moment::Waiting => vec![Step::Hold],
            Moment::Reasoning => vec![Step::Think(format!("Perhaps {}.\n\n", token())), Step::Hold],
            Moment::Streaming => vec![Step::Say(format!("First {}.\n\n", token())), Step::Hold],
            Moment::Asking => vec![one(making(&errand))],
            Moment::Reading => vec![one(Call::Read(chat.put(NOTES, token())?))],
            Moment::Running => {
                gate.iter().flat_map(|gate| [one(gate.command()), one(making(&next))]).collect()
            }
            Moment::AfterTool => {
                vec![one(Call::Shell(format!("echo {}", chat.errand(Consent::Allow)))), Step::Hold]
            }
            Moment::Over => Vec::new(),
        };
        let mut reads =
            chat.intercept(move |it| moment == Moment::Reading && it != method::REQUEST_PERMISSION);
        let mut running = chat.start(steps).await?;
        let (Running { turn, cue, .. }, mut request) = (&mut running, None);
        let missed = |why: &str| missing_tool(cue).unwrap_or_else(|| Stop::unexercised(why));
        match (moment, &mut gate) {
            (Moment::Sent, _) => {}
            (Moment::Over, _) => drop(turn.end().await?),
            (Moment::Asking, _) => tokio::select! {
                Ok(asked) = asked => request = Some(asked),
                end = turn.end() => return end.and(Err(missed("the agent asked for no permission"))),
            },
            (Moment::Reading, _) => tokio::select! {
                Some(read) = reads.any_within(Duration::MAX, |_| true) => request = Some(read),
                end = turn.end() => return end.and(Err(missed("the agent read no file through the client"))),
            },
            (_, Some(gate)) => tokio::select! {
                () = gate.entered() => {}
                end = turn.end() => return end.and(Err(missed("the agent did not run the command"))),
            },
            _ => until_held(turn, cue).await?,
        }
        chat.client.serve_rest(reads).await;
        chat.client.host.order(&errand, &chat.session, Consent::Allow);
        if matches!(moment, Moment::Reasoning | Moment::Streaming) {
            let _ = timeout(MOMENT, turn.first_output()).await;
        }
        let next_file = chat.path(&format!("{next}.txt"));
        Ok(Self { request, gate, next_file, errand, ..Self::of(chat, running, moment) })
    }

    fn waits_for_model(&self) -> bool {
        !matches!(self.moment, Moment::Running | Moment::Asking | Moment::Reading)
    }

    /// Answers the open request in this way, or else as the client usually does.
    pub async fn answer(&mut self, answer: Option<Result<Value, RpcError>>) -> Result<(), Stop> {
        match (self.request.take(), answer) {
            (Some(request), Some(answer)) => self.client.peer.respond(&request, answer).await,
            (Some(request), None) => self.client.serve(request).await,
            (None, _) => Ok(()),
        }
    }

    /// Lets the turn go on.
    pub async fn release(&mut self) -> Result<(), Stop> {
        self.running.cue.let_go();
        (self.gate, self.is_released) = (None, true);
        self.answer(None).await
    }

    /// Waits for a turn that was told to stop, as `rule` says. False if it went on until it was released.
    pub async fn stops(&mut self, chat: &Chat, rule: &str) -> Result<bool, Stop> {
        self.answer(None).await?;
        self.is_hurried = self.waits_for_model() && chat.cx.knows_that_cancels_stall(rule);
        let limit = if self.is_hurried { MOMENT } else { SOON.min(chat.client.peer.timeout()) };
        let has_stopped = timeout(limit, self.running.turn.end()).await.is_ok();
        if !has_stopped {
            self.release().await?;
        }
        Ok(has_stopped)
    }

    /// Judges by `rule` how a turn ended that was told to stop.
    pub async fn judge_stop(
        &mut self,
        chat: &Chat,
        rule: &'static str,
        has_stopped: bool,
    ) -> Result<(), Stop> {
        let (cx, end) = (&chat.cx, self.running.turn.end().await);
        if self.moment == Moment::Over {
            return Ok(());
        }
        let was_stuck = !has_stopped && self.waits_for_model();
        if !(was_stuck && self.is_hurried) {
            judge_cancelled(cx, rule, end.clone(), was_stuck)?;
        }
        let end = end?;
        // In version 2 a command may go on as background work.
        let is_background =
            end.frame["params"]["update"]["background"].as_array().is_some_and(|it| !it.is_empty());
        if self.moment != Moment::Running || is_background {
            return Ok(());
        }
        let is_ended = match &self.gate {
            Some(gate) => {
                timeout(KILL_WAIT.min(chat.client.peer.timeout()), gate.left()).await.is_ok()
            }
            None => false,
        };
        let left_running = || {
            Stop::wrong("the command of a stopped turn was left running")
                .showing(&end.frame)
                .timed()
        };
        cx.give(
            "cancel.3",
            if is_ended {
                Ok("a running command was ended".to_owned())
            } else {
                Err(left_running())
            },
        )
    }
}
