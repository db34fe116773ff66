//! A terminal of the client's that runs a few steps of ours in the turn's scratch folder.
//!
//! The command tells through files how far it has got, so that a fault in one method does not spoil
//! the test of another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_process::Usage;
use interop_protocol::method;
use interop_stand_in::{Job, Program, Step};
use serde_json::{Value, json};

use crate::client::cases::answers::{POLL, eventually, granted};
use crate::client::turn::HeldTurn;

pub struct Terminal {
    pub turn: HeldTurn,
    program: Program,
    pub id: Value,
}

impl Terminal {
    /// Has the client start a command that takes these steps. `params` may add to the arguments and the rest.
    pub async fn start(turn: &HeldTurn, steps: &[Step], params: Value) -> Result<Self, Stop> {
        let (program, answer) = Self::request(turn, steps, params).await?;
        Self::of(turn, program, granted(&*answer?)?)
    }

    pub async fn request(
        turn: &HeldTurn,
        steps: &[Step],
        mut params: Value,
    ) -> Result<(Program, Result<Arc<Message>, Stop>), Stop> {
        let program = Program::new(Job::Steps(steps.to_vec()), &turn.folder()?);
        let program = program.map_err(Stop::unexercised)?;
        let more = params["args"].as_array().cloned().unwrap_or_default();
        params["command"] = program.command.clone().into();
        params["args"] = program.args.iter().map(|word| json!(word)).chain(more).collect();
        Ok((program, turn.ask(method::v1::CREATE_TERMINAL, params).await))
    }

    pub fn of(turn: &HeldTurn, program: Program, created: &Value) -> Result<Self, Stop> {
        let id = created.get("terminalId").filter(|id| id.is_string()).cloned();
        let id = id.ok_or_else(|| Stop::unexercised("the answer is malformed"))?;
        Ok(Self { turn: turn.clone(), program, id })
    }

    pub async fn ask(&self, method: &str) -> Result<Arc<Message>, Stop> {
        self.turn.ask(method, json!({"terminalId": self.id})).await
    }

    /// The process id of a command that has reached [`Step::Hold`].
    pub async fn holding(&self) -> Result<u32, Stop> {
        eventually(&self.turn, "the command to start", || self.program.pid()).await
    }

    /// As [`holding`](Self::holding), for a case that is not about the start.
    pub async fn running(&self) -> Result<u32, Stop> {
        let pid = self.holding().await.map_err(Stop::unexercised)?;
        let hidden = || Stop::unexercised("the command runs where its process cannot be seen");
        Usage::of(pid).map(|_| pid).ok_or_else(hidden)
    }

    pub fn let_go(&self) {
        self.program.let_go();
    }

    /// Asks for the output until it is as wanted.
    pub async fn output_with(
        &self,
        wanted: &str,
        limit: Duration,
        fits: impl Fn(&Message) -> bool,
    ) -> Result<Arc<Message>, Stop> {
        let limit = limit.min(self.turn.subject.limit_on_effects());
        let deadline = Instant::now() + limit;
        let asking = async {
            loop {
                let answer = self.ask(method::v1::TERMINAL_OUTPUT).await?;
                if fits(&answer) {
                    return Ok(answer);
                }
                granted(&answer)?;
                if Instant::now() > deadline {
                    return Err(Stop::wanted(wanted, &answer));
                }
                tokio::time::sleep(POLL).await;
            }
        };
        self.turn.subject.wait(wanted, asking).await?
    }

    /// Releases the terminal whatever the verdict, as an agent must.
    pub async fn conclude(self, verdict: CaseResult) -> CaseResult {
        self.let_go();
        self.release(verdict).await
    }

    /// Likewise, but its program can be started again.
    pub async fn release(self, verdict: CaseResult) -> CaseResult {
        if !verdict
            .as_ref()
            .is_err_and(|it| matches!(it.kind, StopKind::Timeout | StopKind::Closed))
        {
            let released = self.ask(method::v1::RELEASE_TERMINAL).await;
            released
                .map(drop)
                .or_else(|it| if it.kind == StopKind::Unexercised { Ok(()) } else { Err(it) })?;
        }
        verdict
    }
}
