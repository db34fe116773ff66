//! The model's turns. Like a real model it does what the words of a prompt ask for.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::RpcError;
use interop_protocol::{Capability, EndOfTurn, Version, content, method};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::connection::{Client, Refusal};
use super::prompts::answer_id;

/// The time before each piece of output, in which a cancel can land.
const PACE: Duration = Duration::from_millis(25);
/// A long turn lasts a minute, so that even a very busy client gets to cancel it.
pub(super) const LONG_TURN: usize = 2400;
/// Longer than what the check counts as stopping soon.
const SLOW_STOP: Duration = Duration::from_secs(11);

pub(super) struct FaultyTurn {
    pub client: Arc<Client>,
    pub session: String,
    cancelled: watch::Receiver<bool>,
    /// The id of its prompt as a message.
    id: String,
    /// How often the session had been cancelled when the prompt came.
    cancels: u64,
    is_first: bool,
    said: String,
}

/// The turn was cancelled.
pub(super) struct Stopped;

impl Client {
    pub fn begin_turn(self: &Arc<Self>, request: &Value) -> Result<FaultyTurn, Refusal> {
        let session = request["params"]["sessionId"].as_str().unwrap_or_default().to_owned();
        self.require_active(&session)?;
        if self.version() == Version::V2 {
            self.validate_prompt(&request["params"])?;
        }
        let (cancels, is_busy) = self
            .agent
            .with_session(&session, |it| (it.cancels, it.work.try_lock().is_err()))
            .unwrap_or_default();
        let mut state = self.state();
        let is_first = state.latest.replace(session.clone()).is_none();
        let cancel = &state.active[&session];
        if !self.has("cancel-hits-next-turn") && !is_busy {
            cancel.send_replace(false);
        }
        let (client, cancelled) = (Arc::clone(self), cancel.subscribe());
        Ok(FaultyTurn {
            client,
            session,
            cancelled,
            id: self.agent.new_id("prompt"),
            cancels,
            is_first,
            said: String::new(),
        })
    }

    pub async fn notified(&self, method: &str, call: &Value) {
        if method == method::CANCEL {
            let named = call["params"]["sessionId"].as_str().unwrap_or_default();
            let hits_all = self.has("cancel-hits-all-sessions")
                && !self.agent.store().children.contains(named);
            self.agent.with_session(named, |it| it.cancels += 1);
            if self.has("cancel-ends-background-work") {
                self.stop_background(named).await;
            }
            let is_meant = |id: &str| id == named || hits_all;
            for (_, cancel) in self.state().active.iter().filter(|(id, _)| is_meant(id)) {
                cancel.send_replace(true);
            }
        } else if self.has("answers-notifications") {
            self.answer(call, Err(Refusal("method", RpcError::method_not_found()))).await;
        }
    }
}

impl FaultyTurn {
    pub async fn play(mut self, request: Value) {
        let blocks = request["params"]["prompt"].as_array().into_iter().flatten();
        let prompt: String = blocks.filter_map(|block| block["text"].as_str()).collect();
        let client = Arc::clone(&self.client);
        let version = client.version();
        let _work = match version {
            Version::V1 => None,
            Version::V2 => {
                match client.insert(&self.session, &self.id, &request, self.cancels).await {
                    None => return,
                    guard => guard,
                }
            }
        };
        let past =
            client.agent.with_session(&self.session, |it| it.history.len()).unwrap_or_default();
        let outcome = self.act(&prompt).await;
        let is_closed = client.require_active(&self.session).is_err();
        let ending = match outcome {
            _ if past > 0 && client.has("second-prompt-fails") => Err("Busy"),
            Ok(()) if !self.is_cancelled() => Ok("end_turn"),
            _ if self.said.is_empty() && client.has("early-cancel-is-an-error") => Err("No reply"),
            _ if self.said.is_empty() && client.has("early-cancel-is-end-turn") => Ok("end_turn"),
            _ if !is_closed && client.has("cancel-is-end-turn") => Ok("end_turn"),
            _ if is_closed && client.has("closed-turn-is-an-error") => Err("Session closed"),
            _ if !self.said.is_empty() && client.has("slow-to-cancel") => {
                sleep(SLOW_STOP).await;
                Ok("cancelled")
            }
            _ => Ok("cancelled"),
        };
        if ending != Ok("cancelled") {
            client.agent.with_session(&self.session, |it| {
                it.history.push([self.id.clone(), prompt, self.said])
            });
        }
        let error = |why| RpcError::new(RpcError::INTERNAL, why);
        let update = match ending.map(|reason| version.end_turn(reason)) {
            Ok(EndOfTurn::Result(result)) => return client.answer(&request, Ok(result)).await,
            Err(why) if version == Version::V1 => {
                return client.answer(&request, Err(Refusal("turn", error(why)))).await;
            }
            Ok(EndOfTurn::Update(update)) => Some(update),
            Err(why) => version.fail_turn(&error(why).0),
        };
        if client.has("answers-prompt-after-work") {
            client.answer(&request, Ok(json!({"messageId": self.id}))).await;
        }
        client.report("state", &self.session, update).await;
    }

    async fn act(&mut self, prompt: &str) -> Result<(), Stopped> {
        self.pause().await?;
        let word_after = |words: &str| prompt.split_once(words)?.1.split([' ', '`']).next();
        let file = word_after("file named ");
        if self.is_first || file.is_some() {
            self.show_off().await;
        }
        if let Some(name) = file {
            self.write_file(name).await?;
        }
        if let Some(word) = word_after("`echo ") {
            self.run_echo(word).await;
        }
        if let Some(name) = word_after("read the file ") {
            self.read_file(name.trim_end_matches('.')).await;
        }
        if prompt.contains("in the background") {
            self.start_background().await;
        }
        if prompt.contains("question") {
            self.ask_questions().await;
        }
        if prompt.contains("subagent") {
            self.delegate().await?;
        } else if prompt.starts_with("Count") {
            for number in 1..=LONG_TURN {
                self.say(&format!("{number}\n")).await;
                self.pause().await?;
            }
        }
        self.say(&format!("You said: {prompt}")).await;
        let is_named = self.client.agent.with_session(&self.session, |it| it.title.is_some());
        if is_named == Some(false) || self.client.has("replaces-title") {
            self.update(json!({"sessionUpdate": "session_info_update", "title": "A chat"})).await;
        }
        Ok(())
    }

    /// Sends each kind of update that needs no occasion, if the client takes it.
    async fn show_off(&self) {
        let entries = json!([{"content": "Answer", "priority": "high", "status": "in_progress"}]);
        let meta = json!({"dev.acp-run/cached": 0});
        let (cost, file) = (json!({"amount": 0.01, "currency": "USD"}), self.path("plan.md"));
        self.client.notify("hint", "_interop-raw/hint", json!({})).await;
        self.update(self.client.version().chunk(
            "agent_thought_chunk",
            &self.id,
            content::text("Let me see."),
        ))
        .await;
        self.update(json!({"sessionUpdate": "usage_update", "used": 9, "size": 99, "cost": cost, "_meta": meta}))
            .await;
        if self.client.offers(Capability::Plan) {
            let plan =
                json!({"type": "markdown", "planId": "p", "content": "Answer", "path": file});
            self.update(json!({"sessionUpdate": "plan_update", "plan": plan})).await;
        } else {
            self.update(self.client.version().plain_plan(entries)).await;
        }
        if self.client.offers(Capability::Notices) {
            self.update(json!({"sessionUpdate": "notice", "severity": "info", "title": "Hello"}))
                .await;
        }
        if self.client.offers(Capability::Compaction) {
            let (kind, id) = ("compaction_update", self.client.agent.new_id("compaction"));
            self.update(json!({"sessionUpdate": kind, "compactionId": id, "status": "completed"}))
                .await;
        }
    }

    async fn say(&mut self, text: &str) {
        self.said += text;
        let latest = self.client.state().latest.clone();
        let is_mixed_up =
            self.client.has("updates-go-to-latest-session") && text.contains("reference");
        let session = latest.filter(|_| is_mixed_up).unwrap_or_else(|| self.session.clone());
        self.client
            .update("update", &session, self.client.version().say(&answer_id(&self.id), text))
            .await;
    }

    pub async fn update(&self, update: Value) {
        self.client.update("update", &self.session, update).await;
    }

    /// Makes a request about this session.
    pub async fn ask(&self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.session.as_str().into();
        let (client, mut cancelled) = (&self.client, self.cancelled.clone());
        let withdraws =
            client.version() == Version::V2 && !client.has("waits-for-permission-after-cancel");
        let unwanted = async {
            if !withdraws || cancelled.wait_for(|it| *it).await.is_err() {
                std::future::pending().await
            }
        };
        client.report("state", &self.session, client.version().state("requires_action")).await;
        let answer = client.ask(method, params, unwanted).await;
        client.report("resumed", &self.session, client.version().state("running")).await;
        answer
    }

    pub fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    pub async fn pause(&mut self) -> Result<(), Stopped> {
        let _ = timeout(PACE, self.cancelled.wait_for(|&is_cancelled| is_cancelled)).await;
        if self.is_cancelled() { Err(Stopped) } else { Ok(()) }
    }
}
