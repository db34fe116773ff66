//! A prompt turn that is held open, and the ways to probe the client during it.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use interop_engine::{Message, Peer, RpcError, Stop, StopKind, frames};
use interop_protocol::{EndOfTurn, Version, method};
use interop_transcript::{Side, Stream};
use interop_wire::Frame;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::agent::{ClientConnection, SAMPLE, declare, is_refusal, text_of};
use super::ending::{Ending, LAST_WORDS};
use super::fence::{Fence, harmless_permission};
use super::greeting::Greeting;
use super::launch::Launch;
use super::listener::AgentProcess;
use super::subject::ClientUnderTest;
use crate::lock;

/// Clones are the same turn.
#[derive(Clone)]
pub(super) struct HeldTurn {
    pub subject: Arc<ClientUnderTest>,
    pub launch: Arc<Launch>,
    pub peer: Peer,
    pub process: Option<Arc<AgentProcess>>,
    pub prompt: Arc<Message>,
    /// The method of an ordinary request that got no answer.
    pub unanswered: Arc<Mutex<Option<String>>>,
    /// A request got no answer, though a later one of its method did.
    pub has_ignored: Arc<AtomicBool>,
    /// In version 2: the prompt has had its echo and `running`, and its result.
    has_begun: Arc<AtomicBool>,
    has_result: Arc<AtomicBool>,
    is_answered: Arc<AtomicBool>,
    ending: Arc<OnceCell<Ending>>,
}

impl HeldTurn {
    /// Waits for the client's prompt.
    pub async fn of(subject: &Arc<ClientUnderTest>, launch: &Arc<Launch>) -> Result<Self, Stop> {
        let prompt = async {
            launch
                .receives("its `initialize`", subject.startup, |it| it.initialize.clone())
                .await?;
            launch.receives("its first prompt", subject.startup, |it| it.prompt.clone()).await
        };
        let (ClientConnection { peer, process }, prompt) =
            subject.wait("your prompt", prompt).await??;
        let (subject, launch) = (Arc::clone(subject), Arc::clone(launch));
        let (unanswered, has_ignored, has_begun, has_result, is_answered, ending) =
            Default::default();
        let turn = Self {
            subject,
            launch,
            peer,
            process,
            prompt,
            unanswered,
            has_ignored,
            has_begun,
            has_result,
            is_answered,
            ending,
        };
        if turn.launch.agent.greeting != Greeting::Unhurried {
            turn.accept().await;
        }
        Ok(turn)
    }

    /// In version 2, echoes the prompt, starts its work and answers it, unless that has been done.
    pub async fn accept(&self) {
        self.begin().await;
        if let Some((_, result)) =
            self.acceptance().filter(|_| !self.has_result.swap(true, Ordering::Relaxed))
        {
            // If the client has gone, whatever comes next tells.
            let _ = self.peer.respond(&self.prompt, Ok(result)).await;
        }
    }

    /// As [`accept`](Self::accept), without the answer.
    pub async fn begin(&self) {
        let echo = self.acceptance().filter(|_| !self.has_begun.swap(true, Ordering::Relaxed));
        for update in echo
            .into_iter()
            .flat_map(|(echo, _)| [Some(echo), self.version().state("running")])
            .flatten()
        {
            let _ = self.update(update).await;
        }
    }

    fn acceptance(&self) -> Option<(Value, Value)> {
        self.version().accept_prompt("prompt", &self.prompt["params"]["prompt"])
    }

    pub fn version(&self) -> Version {
        self.launch.agent.version
    }

    /// An update with more text of the agent's answer.
    pub fn text_update(&self, text: &str) -> Value {
        self.version().say("answer", text)
    }

    pub fn session(&self) -> &str {
        self.prompt["params"]["sessionId"].as_str().unwrap_or_default()
    }

    pub fn in_session(&self, mut params: Value) -> Value {
        params["sessionId"] = self.session().into();
        params
    }

    /// A scratch folder inside the session's.
    pub fn folder(&self) -> Result<PathBuf, Stop> {
        // A client that leaves may take its own scratch `cwd` with it.
        self.launch.agent.folder(self.session()).map_err(|stop| match self.peer.has_ended() {
            true => Stop::new(StopKind::Closed, "the client closed the connection"),
            false => stop,
        })
    }

    /// The client's `session/cancel`, if it has sent one.
    pub fn cancel(&self) -> Option<Arc<Message>> {
        self.launch.agent.received.borrow().cancel.clone()
    }

    /// Whether another case can use it.
    pub fn is_open(&self) -> bool {
        !self.is_answered.load(Ordering::Relaxed)
            && !self.peer.has_ended()
            && self.cancel().is_none()
    }

    /// Says that our next frame with this text breaks a rule on purpose.
    pub fn breaking(&self, rule: &str, contains: &str) {
        declare(&self.peer, rule, Side::Agent, contains);
    }

    /// Sends a frame on the session's stream whatever it holds, so that a fence follows it.
    pub async fn send(&self, frame: impl Into<Frame>) -> Result<(), Stop> {
        self.peer.send(frame.into().on(Stream::Session(self.session().into()))).await
    }

    pub async fn notify(&self, method: &str, params: Value) -> Result<(), Stop> {
        self.send(frames::notification(method, params)).await
    }

    pub fn update_frame(&self, update: Value) -> Frame {
        frames::notification(method::UPDATE, self.in_session(json!({"update": update})))
    }

    pub async fn update(&self, update: Value) -> Result<(), Stop> {
        self.send(self.update_frame(update)).await
    }

    /// Sends a request of the session, and returns the response. Later cases avoid a method that
    /// gets none, so this is for requests with nothing odd in them.
    pub async fn ask(&self, method: &str, params: Value) -> Result<Arc<Message>, Stop> {
        self.can_ask(method)?;
        let answer = self.call(method, self.in_session(params)).await;
        answer.inspect_err(|_| *lock(&self.unanswered) = Some(method.to_owned()))
    }

    /// Leaves the case unexercised if the client is known to give no answer to `method`.
    pub fn can_ask(&self, method: &str) -> Result<(), Stop> {
        self.known_fence()?;
        match lock(&self.subject.unanswered).contains(method) {
            true => Err(Stop::unexercised(format!("the client does not answer {method}"))),
            false => Ok(()),
        }
    }

    /// Sends any request, and returns the response.
    pub async fn call(&self, method: &str, params: Value) -> Result<Arc<Message>, Stop> {
        let id = self.peer.fresh_id();
        // Boxed, as are the other large futures here, or a check overflows the stack of a test's thread.
        Box::pin(self.exchange(&id, method, frames::request(&id, method, params))).await
    }

    /// The method and parameters of a request that the client is known to answer.
    pub fn fence_request(&self) -> Result<(&'static str, Value), Stop> {
        self.request_for(self.known_fence()?)
    }

    /// The method and parameters of a fence. The session's id keeps it on the session's event stream.
    pub fn request_for(&self, fence: Fence) -> Result<(&'static str, Value), Stop> {
        let params = match fence {
            Fence::Unknown => json!({}),
            Fence::Read => json!({"path": text_of(&self.folder()?.join(SAMPLE.0))}),
            Fence::Permission => {
                harmless_permission(self.version(), "Go on with the check (does nothing)")
            }
        };
        Ok((fence.method(), self.in_session(params)))
    }

    /// Blocked if the client could not be started to find out which request it answers.
    fn known_fence(&self) -> Result<Fence, Stop> {
        self.subject.fence().map_err(|stop| match stop.kind {
            StopKind::Blocked => stop,
            _ => Stop::unexercised("the client answers no request"),
        })
    }

    pub async fn fence(&self) -> Result<Arc<Message>, Stop> {
        let (method, params) = self.fence_request()?;
        self.call(method, params).await
    }

    /// Shows that the client still answers, if it answers any request.
    pub async fn survives_fences(&self) -> Result<(), Stop> {
        if self.subject.fence().is_ok() {
            // A handler that runs in the background may crash just after the first answer.
            self.fence().await?;
            self.fence().await?;
        }
        Ok(())
    }

    /// Shows that the client has outlived `what`, which was just sent. One that answers no request
    /// can show that only by ending its turn as usual.
    pub async fn survives(&self, what: &str) -> Result<String, Stop> {
        let after = |stop: Stop| Stop { detail: format!("after {what}: {stop}"), ..stop };
        match self.known_fence() {
            Ok(_) => {
                self.survives_fences().await.map_err(after)?;
                return Ok(format!("still answered after {what}"));
            }
            Err(stop) if stop.kind == StopKind::Blocked => return Err(stop),
            Err(_) => {}
        }
        let is_telling = |usual: &&Ending| usual.status.is_some_and(|status| status.success());
        let Some(usual) = self.subject.usual().filter(is_telling) else {
            return Err(Stop::unexercised(
                "the client answers no request, and does not exit with 0",
            ));
        };
        let ending = self.finish().await;
        let fault = match ending.status {
            None => "the client did not exit".to_owned(),
            Some(status) if !status.success() => format!("the client ended with {status}"),
            _ if usual.shows_last_words() && !ending.shows_last_words() => {
                "the client printed no more of the turn".to_owned()
            }
            _ => return Ok(format!("ended its turn as usual after {what}")),
        };
        let said = self.launch.last_words().pop().map(|line| format!("; it said: {line}"));
        Err(after(Stop::new(StopKind::Closed, fault + &said.unwrap_or_default())))
    }

    /// Sends an update, and shows that the client has outlived it and has not refused it.
    pub async fn takes(&self, update: Value, what: &str) -> Result<String, Stop> {
        let mut watch = self.peer.watch();
        self.update(update).await?;
        let seen = self.survives(what).await?;
        match watch.drain().iter().find(|it| is_refusal(it)) {
            Some(refusal) => Err(Stop::wanted(format_args!("the client to take {what}"), refusal)),
            None => Ok(seen),
        }
    }

    /// Leaves a case about updates unexercised unless the client shows any. One that fails on each
    /// of them still answers requests.
    pub fn shows_updates(&self, seen: String) -> Result<String, Stop> {
        let why = "the client went on, but prints nothing that shows an update was taken in";
        if self.subject.shows_text() { Ok(seen) } else { Err(Stop::unexercised(why)) }
    }

    /// Sends the ordinary form of an update. A client that cannot take even that has another fault
    /// than the one that the case looks for.
    pub async fn takes_ordinary(&self, update: Value) -> Result<(), Stop> {
        match self.subject.fence() {
            Ok(_) => {
                self.takes(update, "an ordinary update").await.map(drop).map_err(Stop::unexercised)
            }
            Err(_) => self.update(update).await,
        }
    }

    /// Gives up on a client that has hung or died. A person's goes on if it still answers.
    pub async fn abandon(&self) {
        if self.launch.is_manual() && self.subject.fence().is_err() && !self.peer.has_ended() {
            self.finish().await;
        } else if !self.launch.is_manual() || self.fence().await.is_err() {
            self.is_answered.store(true, Ordering::Relaxed);
            self.ending.get_or_init(|| Box::pin(self.ending_with(None, false, true))).await;
        }
    }

    /// Ends the turn in the usual way, and then the launch.
    pub async fn finish(&self) -> &Ending {
        let reason = if self.cancel().is_some() { "cancelled" } else { "end_turn" };
        self.end(Ok(reason)).await
    }

    /// Ends the turn with this stop reason or error, sees what the client does, and ends the launch.
    pub async fn end(&self, answer: Result<&str, RpcError>) -> &Ending {
        let ending = async {
            // If the client has gone, its exit status tells.
            if !self.is_answered.load(Ordering::Relaxed) {
                let _ = self.update(self.text_update(&format!("\n{LAST_WORDS}\n"))).await;
            }
            if self.launch.is_manual() {
                self.launch.agent.hold_next_prompt();
            }
            self.answer_prompt(answer).await;
            let ClientUnderTest { timeout, linger, .. } = *self.subject;
            let is_one_shot = self.subject.is_one_shot();
            let is_responsive = !is_one_shot && self.survives_turn().await;
            let status = match is_responsive {
                true => None,
                false => self.launch.exit_within(if is_one_shot { timeout } else { linger }).await,
            };
            if is_responsive && self.subject.echoes() {
                // It may print later than it answers.
                let _ = tokio::time::timeout(linger, self.prints(LAST_WORDS)).await;
            }
            self.ending_with(status, is_responsive, false).await
        };
        self.ending.get_or_init(|| Box::pin(ending)).await
    }

    async fn ending_with(
        &self,
        status: Option<ExitStatus>,
        is_responsive: bool,
        is_lost: bool,
    ) -> Ending {
        let launch = &self.launch;
        let output =
            if is_lost { launch.stop().await } else { launch.put_aside(&self.subject).await };
        let (requests, transport) = (launch.requests(), self.peer.link().transport());
        let connections = launch.agent.received.borrow().connections;
        let prompt = Arc::clone(&self.prompt);
        Ending { status, is_responsive, output, prompt, requests, transport, connections }
    }

    /// Tells the client that the turn is over, unless that has been done.
    pub async fn answer_prompt(&self, answer: Result<&str, RpcError>) {
        if self.is_answered.swap(true, Ordering::Relaxed) {
            return;
        }
        let end = match answer.map(|reason| self.version().end_turn(reason)) {
            Ok(EndOfTurn::Update(update)) => Ok(update),
            Ok(EndOfTurn::Result(result)) => Err(Ok(result)),
            Err(error) => self.version().fail_turn(&error.0).ok_or(Err(error)),
        };
        match end {
            Ok(update) => {
                self.begin().await;
                let _ = self.update(update).await;
                self.accept().await;
            }
            Err(response) => drop(self.peer.respond(&self.prompt, response).await),
        }
    }

    async fn prints(&self, word: &str) {
        while !self.launch.output().contains(word) && !self.peer.has_ended() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    async fn survives_turn(&self) -> bool {
        self.fence().await.is_ok() && self.fence().await.is_ok()
    }
}
