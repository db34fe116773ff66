//! A session with the mock model, and the turns that it has had.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use interop_engine::{CaseResult, Message, Stop, StopKind, Watch};
use interop_mock_model::{Call, Cue, Heard, Script, Step};
use interop_protocol::{Capability, Reopen, content, merged, method};
use interop_report::without_particulars;
use interop_transcript::{ModelEnding, ModelRole};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::model;
use crate::agent::cases::settings::items;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::refusal::refused;
use crate::agent::subject::{missing_tool, no_scratch, token};
use crate::agent::turn::Turn;
use crate::agent::turn_end::{TurnEnd, update_of};

pub struct Chat {
    pub cx: Context,
    pub client: Client,
    pub session: Session,
    /// What the agent has sent since the session was last set up.
    pub since_setup: Watch,
    /// The marker and the last word of each turn that was finished.
    pub past: Vec<[String; 2]>,
    pub had_tool_calls: bool,
    /// The model gives the calls of each turn the same ids.
    pub repeats_call_ids: bool,
    /// The marker of every turn.
    markers: Vec<String>,
}

/// A turn that has been started.
pub struct Running {
    pub turn: Turn,
    pub cue: Cue,
    /// The word with which the model ends it.
    pub word: String,
    pub watch: Watch,
}

/// A turn that has ended.
pub struct Played {
    pub end: TurnEnd,
    pub cue: Cue,
    /// The model's last request. It is empty if there was none.
    pub heard: Arc<Heard>,
    pub said: String,
    pub messages: Vec<Arc<Message>>,
    session: String,
}

/// Where a session is when it is taken up again.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Open,
    Closed,
    NewProcess,
}

impl Chat {
    pub async fn open(cx: &Context) -> Result<Self, Stop> {
        Self::open_with(cx, Value::Null).await
    }

    /// With `more` in the parameters of `session/new`.
    pub async fn open_with(cx: &Context, more: Value) -> Result<Self, Stop> {
        model(cx)?;
        Self::on(cx, cx.client().await?, more).await
    }

    /// Another session on the same connection.
    pub async fn beside(&self, more: Value) -> Result<Self, Stop> {
        let other = Self::on(&self.cx, self.client.clone(), more).await?;
        match other.session.id == self.session.id {
            true => Err(Stop::unexercised("two sessions have one id")),
            false => Ok(other),
        }
    }

    /// Likewise in the same folder, where an agent may mistake it for the first.
    pub async fn in_same_folder(&self, more: Value) -> Result<Self, Stop> {
        self.beside(merged(json!({"cwd": self.session.cwd}), more)).await
    }

    /// A copy of the session, with its past.
    pub async fn fork(&self) -> Result<Self, Stop> {
        let since_setup = self.client.peer.watch();
        let params = self.session.reopening(Reopen::WithoutReplay, Value::Null).1;
        let answer = self.client.peer.call("session/fork", params).await?;
        let id = self
            .client
            .adopt(&answer)
            .ok_or_else(|| Stop::wanted("a fork", &answer).at("error"))?;
        let session = Session { id, setup: answer["result"].clone(), ..self.session.clone() };
        let (cx, client, past, markers) =
            (self.cx.clone(), self.client.clone(), self.past.clone(), self.markers.clone());
        Ok(Self { cx, client, session, since_setup, past, markers, ..*self })
    }

    pub async fn on(cx: &Context, client: Client, more: Value) -> Result<Self, Stop> {
        let since_setup = client.peer.watch();
        let session = client.session_with(more).await?;
        Ok(Self {
            cx: cx.clone(),
            client,
            session,
            since_setup,
            past: Vec::new(),
            had_tool_calls: false,
            repeats_call_ids: false,
            markers: Vec::new(),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(&self.session.cwd).join(name)
    }

    /// Puts a file into the session's folder, and returns its full path.
    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String, Stop> {
        std::fs::write(self.path(name), content).map_err(no_scratch)?;
        Ok(self.path(name).display().to_string())
    }

    /// Takes the session's requests away from the client's usual handling, if their method fits.
    pub fn intercept(&self, fits: impl Fn(&str) -> bool + Send + 'static) -> Watch {
        let session = self.session.id.clone();
        self.client.peer.intercept(move |it| {
            it.is_request()
                && it["params"]["sessionId"] == session
                && it.method().is_some_and(&fits)
        })
    }

    /// Starts a turn with these words, for an agent that is not on the mock model.
    pub async fn start_unscripted(&self, words: &str) -> Result<Running, Stop> {
        let watch = self.client.peer.watch();
        Ok(Running {
            turn: self.client.prompt(&self.session, words).await?,
            cue: Cue::default(),
            word: String::new(),
            watch,
        })
    }

    /// The token of a new errand, which gets this consent.
    pub fn errand(&self, consent: Consent) -> String {
        let token = token();
        self.client.host.order(&token, &self.session, consent);
        token
    }

    /// Starts a turn in which the model takes these steps, and then says a word of its own.
    pub async fn start(&mut self, steps: Vec<Step>) -> Result<Running, Stop> {
        self.start_with(Vec::new(), steps).await
    }

    /// Likewise with these blocks before the marker.
    pub async fn start_with(
        &mut self,
        mut blocks: Vec<Value>,
        mut steps: Vec<Step>,
    ) -> Result<Running, Stop> {
        let word = token();
        steps.push(Step::Say(format!("That was {word}.")));
        let cue = model(&self.cx)?.cue(Script(steps));
        if self.repeats_call_ids {
            cue.repeat_call_ids();
        }
        self.markers.push(cue.marker());
        blocks.push(content::text(&cue.prompt("Go on.")));
        let watch = self.client.peer.watch();
        let turn = self.client.prompt_with(&self.session.id, blocks).await?;
        Ok(Running { turn, cue, word, watch })
    }

    /// Waits for the end of a turn. The mock answers at once, so a long silence is a hang.
    pub async fn finish(&mut self, running: Running) -> Result<Played, Stop> {
        let Running { mut turn, cue, word, mut watch } = running;
        let limit = self.client.peer.timeout();
        loop {
            match timeout(limit, turn.until(|_| true)).await {
                Ok(next) if next.clone()?.is_some() => {}
                Ok(_) => break,
                Err(_) => return Err(self.hang(&mut turn, &cue).await),
            }
        }
        let end = turn.end().await?;
        if end.is("end_turn") && turn.said.contains(&word) {
            self.past.push([cue.marker(), word]);
        }
        if cue.ending() == Some(ModelEnding::Done) {
            self.cx.give("model.12", Ok("each turn ended when the model had".to_owned()))?;
        }
        let (heard, said) = (cue.heard().unwrap_or_default(), std::mem::take(&mut turn.said));
        let played = Played {
            end,
            cue,
            heard,
            said,
            messages: watch.drain(),
            session: self.session.id.clone(),
        };
        self.had_tool_calls |= played.last_status().is_some();
        Ok(played)
    }

    async fn hang(&self, turn: &mut Turn, cue: &Cue) -> Stop {
        let (limit, ending) = (self.client.peer.timeout(), cue.ending());
        self.client.spend();
        let _ = turn.cancel().await;
        let Some(ending) = ending else {
            return Stop::timeout("the prompt to reach the model", limit);
        };
        if matches!(ending, ModelEnding::Error | ModelEnding::Broken | ModelEnding::Invalid) {
            return Stop::unexercised("the agent was still trying its model again");
        }
        let hang = Stop::timeout(format_args!("the turn to go on after the model {ending}"), limit);
        self.cx.give("model.12", Err(hang.clone())).err().unwrap_or(hang)
    }

    pub async fn play(&mut self, steps: Vec<Step>) -> Result<Played, Stop> {
        let running = self.start(steps).await?;
        self.finish(running).await
    }

    /// A turn with these calls, one after the other. It stops the case if one could not be made.
    pub async fn work(&mut self, calls: impl IntoIterator<Item = Call>) -> Result<Played, Stop> {
        let played =
            self.play(calls.into_iter().map(|call| Step::Call(vec![call])).collect()).await?;
        missing_tool(&played.cue).map_or(Ok(played), Err)
    }

    /// A turn with a slash command, which has to end whether it asks the model or not.
    pub async fn command(&mut self, line: &str) -> Result<TurnEnd, Stop> {
        let (mut turn, limit) =
            (self.client.prompt(&self.session, line).await?, self.client.peer.timeout());
        let late = || Stop::timeout(format_args!("the end of the prompt `{line}`"), limit);
        let end = timeout(limit, turn.end()).await.unwrap_or_else(|_| Err(late()));
        self.cx.give(
            "model.12",
            end.clone().map(|_| "each turn ended when the model had".to_owned()),
        )?;
        self.client.settle().await?;
        end
    }

    /// The names of the commands that the agent has announced since the last look.
    pub fn commands(&mut self) -> Vec<String> {
        let news = self.since_setup.drain();
        let lists = news
            .iter()
            .filter_map(|it| update_of(it, &self.session.id))
            .chain([&self.session.setup]);
        let names = lists
            .flat_map(|it| items(&it["availableCommands"]))
            .filter_map(|it| it["name"].as_str());
        names.map(str::to_owned).collect()
    }

    /// A first turn, which the rest of a case relies on.
    pub async fn begin(&mut self) -> Result<Played, Stop> {
        let played = self.play(Vec::new()).await?;
        played.is_answered("the first prompt").map_err(Stop::unexercised)?;
        Ok(played)
    }

    /// Judges by `rule` whether the session still takes a prompt `after` something, and by
    /// `memory` whether the model is then given its past.
    pub async fn still_works(
        &mut self,
        [rule, memory]: [&str; 2],
        after: &str,
    ) -> Result<Played, Stop> {
        let (what, earlier) = (format!("the prompt after {after}"), self.past.clone());
        let played = match self.play(Vec::new()).await {
            Err(stop) if !matches!(stop.kind, StopKind::Timeout | StopKind::Closed) => {
                return Err(stop);
            }
            played => played,
        };
        let verdict = played.as_ref().map_err(Stop::clone).and_then(|it| it.is_answered(&what));
        // One fault often shows after many things.
        let verdict = verdict.map_err(|stop| {
            let cause = stop.cause().replace(&without_particulars(&what), "the next prompt");
            stop.because(cause)
        });
        self.cx
            .give(rule, verdict.clone().map(|_| "the session went on taking prompts".to_owned()))?;
        let played = verdict
            .and(played)
            .map_err(|_| Stop::unexercised("the session took no further prompt"))?;
        if !earlier.is_empty() {
            self.cx.give(memory, self.is_remembered(&earlier, &played))?;
        }
        Ok(played)
    }

    pub fn is_remembered(&self, earlier: &[[String; 2]], played: &Played) -> CaseResult {
        let wrong = |seen: &str| Err(Stop::wrong(seen).showing(&played.end.frame));
        let count =
            |role, word: &str| played.heard.texts(role).filter(|it| it.contains(word)).count();
        let markers = played
            .heard
            .texts(ModelRole::User)
            .flat_map(|text| text.split_inclusive(']').filter_map(interop_mock_model::last_marker));
        if markers
            .filter(|name| name.starts_with("cue-"))
            .any(|name| !self.markers.iter().any(|own| own.contains(name)))
        {
            return wrong("the model was given a prompt of another session");
        }
        for [marker, word] in earlier {
            if !played.heard.body.contains(marker) {
                return wrong("the model was not given an earlier prompt");
            } else if !played.heard.body.contains(word) {
                return wrong("the model was not given an earlier answer");
            } else if count(ModelRole::Model, word) > 1 {
                return wrong("the model was given an earlier turn twice");
            }
        }
        Ok("the model was given its session's earlier turns".to_owned())
    }

    /// The first way in which the agent can take up a session.
    pub fn any_way(&self) -> Result<Reopen, Stop> {
        let way = Reopen::ALL.into_iter().find(|way| self.cx.subject.offers(way.capability()));
        way.ok_or_else(|| Stop::skipped("the agent neither loads nor resumes sessions"))
    }

    /// Closes the session, or ends its process, as `place` asks.
    pub async fn leave(&mut self, place: Place) -> Result<(), Stop> {
        match place {
            Place::Open => {}
            Place::Closed => drop(self.client.close_session(&self.session.id).await?),
            Place::NewProcess => {
                self.client.forget(&self.session.id);
                self.client.tidy().await;
                self.client.hang_up().await;
                self.client = self.cx.new_client().await?;
            }
        }
        Ok(())
    }

    /// Takes the session up again, with `more` in the parameters. A refusal is a breach only in a
    /// new process: the spec does not say what becomes of a session that is open or closed.
    pub async fn reopen(
        &mut self,
        way: Reopen,
        place: Place,
        more: Value,
    ) -> Result<Arc<Message>, Stop> {
        let (method, params) = self.session.reopening(way, more);
        let watch = self.client.peer.watch();
        let answer = self.client.peer.call(method, params).await?;
        let Some(result) = answer.result() else {
            if place == Place::NewProcess && self.cx.subject.offers(Capability::Replay) {
                self.cx.give(
                    "load.9",
                    Err(Stop::wanted("the session of an earlier process", &answer).at("error")),
                )?;
            }
            return Err(Stop::unexercised(refused(method, &answer)));
        };
        (self.since_setup, self.session.setup) = (watch, result.clone());
        self.client.keep(&self.session.id);
        self.client.settle().await?;
        Ok(answer)
    }
}

impl Place {
    /// The rule by which the model is given a session's past here.
    pub fn memory_rule(self) -> &'static str {
        if self == Self::NewProcess { "load.9" } else { "model.9" }
    }
}

impl Played {
    /// Holds if the model was asked, and the turn ended with it. `what` names the prompt.
    pub fn is_answered(&self, what: &str) -> CaseResult {
        match self.cue.ending() {
            Some(ModelEnding::Invalid) => {
                Err(Stop::unexercised("the model's API refused the history"))
            }
            _ if self.end.error.is_some() => Err(refused(what, &self.end.frame)),
            _ if !self.end.is("end_turn") => {
                Err(self.end.instead_of(format_args!("`end_turn` for {what}")))
            }
            _ if self.cue.heard().is_none() => {
                Err(Stop::wrong(format!("{what} never reached the model")).showing(&self.end.frame))
            }
            _ => Ok(format!("{what} was answered")),
        }
    }

    /// The updates of its session, each with its message.
    pub fn updates(&self) -> impl Iterator<Item = (&Value, &Message)> {
        self.messages.iter().filter_map(|it| Some((update_of(it, &self.session)?, &**it)))
    }

    pub fn calls_of(&self, method: &str) -> impl Iterator<Item = &Arc<Message>> {
        self.messages.iter().filter(move |it| {
            it.method() == Some(method) && it["params"]["sessionId"] == self.session
        })
    }

    /// Whether the agent has called a method of the client that begins so.
    pub fn uses(&self, prefix: &str) -> bool {
        self.messages.iter().any(|it| it.method().is_some_and(|it| it.starts_with(prefix)))
    }

    pub fn permission_requests(&self) -> usize {
        self.calls_of(method::REQUEST_PERMISSION).count()
    }

    /// What the model was given by the tools of this turn.
    pub fn results(&self) -> Vec<&str> {
        let history = &self.heard.request.history;
        let prompt = history
            .iter()
            .rposition(|it| it.role == ModelRole::User && it.text.contains(&self.cue.marker()));
        let own = history[prompt.unwrap_or_default()..]
            .iter()
            .filter(|it| it.role == ModelRole::ToolResult);
        own.map(|it| &*it.text).collect()
    }

    /// The last status of the last tool call that had one, with its message.
    pub fn last_status(&self) -> Option<(&str, &Message)> {
        let tools = self.updates().filter(|(update, _)| update["toolCallId"].is_string());
        tools.filter_map(|(update, message)| Some((update["status"].as_str()?, message))).last()
    }
}

/// The command that makes an errand's file in the agent's working folder.
pub fn making(token: &str) -> Call {
    Call::Shell(format!("echo ok > {token}.txt"))
}
