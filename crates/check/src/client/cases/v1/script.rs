//! A terminal of the client's that runs a short shell script in the turn's scratch folder.
//!
//! A script tells through files how far it has got, so that a fault in one method does not spoil
//! the test of another. One that waits does so only while its own file exists.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_process::Usage;
use interop_protocol::method;
use serde_json::{Value, json};

use crate::client::agent::text_of;
use crate::client::cases::answers::{POLL, eventually, granted};
use crate::client::turn::HeldTurn;

/// Leaves the script's process id, and waits: at most for ten minutes, should we be killed.
pub const HOLD: &str = r#"echo $$ >"$0.pid"
n=0; while [ -e "$0" ] && [ $((n += 1)) -lt 12000 ]; do sleep 0.05; done"#;

pub struct Terminal {
    pub turn: HeldTurn,
    script: PathBuf,
    pub id: Value,
}

impl Terminal {
    /// Has the client start `body`. `params` may add to the arguments and the rest.
    pub async fn start(turn: &HeldTurn, body: &str, params: Value) -> Result<Self, Stop> {
        let (script, answer) = Self::request(turn, body, params).await?;
        Self::of(turn, script, granted(&*answer?)?)
    }

    pub async fn request(
        turn: &HeldTurn,
        body: &str,
        mut params: Value,
    ) -> Result<(PathBuf, Result<Arc<Message>, Stop>), Stop> {
        let script = turn.folder()?.join(format!("{}.sh", fastrand::u32(..)));
        fs::write(&script, format!("{body}\n")).map_err(Stop::unexercised)?;
        let more = params["args"].as_array().cloned().unwrap_or_default();
        params["command"] = "/bin/sh".into();
        params["args"] = [vec![text_of(&script)], more].concat().into();
        Ok((script, turn.ask(method::v1::CREATE_TERMINAL, params).await))
    }

    pub fn of(turn: &HeldTurn, script: PathBuf, created: &Value) -> Result<Self, Stop> {
        let id = created.get("terminalId").filter(|id| id.is_string()).cloned();
        let id = id.ok_or_else(|| Stop::unexercised("the answer is malformed"))?;
        Ok(Self { turn: turn.clone(), script, id })
    }

    pub async fn ask(&self, method: &str) -> Result<Arc<Message>, Stop> {
        self.turn.ask(method, json!({"terminalId": self.id})).await
    }

    /// The process id of a script that has reached [`HOLD`].
    pub async fn holding(&self) -> Result<u32, Stop> {
        let file = self.script.with_extension("sh.pid");
        let pid = || fs::read_to_string(&file).ok()?.strip_suffix('\n')?.parse().ok();
        eventually(&self.turn, "the command to start", pid).await
    }

    /// As [`holding`](Self::holding), for a case that is not about the start.
    pub async fn running(&self) -> Result<u32, Stop> {
        let pid = self.holding().await.map_err(Stop::unexercised)?;
        let hidden = || Stop::unexercised("the command runs where its process cannot be seen");
        Usage::of(pid).map(|_| pid).ok_or_else(hidden)
    }

    pub fn let_go(&self) {
        let _ = fs::remove_file(&self.script);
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
