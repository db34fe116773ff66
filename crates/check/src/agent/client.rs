//! One connection to the agent, and the requests that many cases make on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use interop_engine::{CaseResult, Message, Peer, PeerOptions, Stop, Watch};
use interop_protocol::{Call, Capability, Offer, Reopen, Version, code, merged, method};
use interop_report::{shell_line, shortened};
use interop_transcript::{Declaration, Side};
use interop_wire::{Connection, HttpLink};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::PING;
use super::host::Host;
use super::refusal::{self, refused, require_delivery};
use super::subject::Subject;
use crate::lock;

/// How long we listen after a fence for what an agent sends late.
pub(super) const SETTLE: Duration = Duration::from_millis(50);
/// Tidying up is a courtesy, and not worth a long wait.
const TIDY_WAIT: Duration = Duration::from_secs(5);
/// Each connection's request ids begin at its own multiple of this, which keeps them apart from
/// those of other connections and from the small ones that agents use.
const ID_BLOCK: i64 = 1000;

/// What we call ourselves in the handshake.
const NAME: &str = "acp-run";

/// Our end of a connection. Clones share it.
#[derive(Clone)]
pub(super) struct Client {
    pub peer: Peer,
    pub host: Arc<Host>,
    pub subject: Arc<Subject>,
    pub version: Version,
    capabilities: Value,
    /// The sessions that we made and have not deleted, and whether each is still open.
    sessions: Arc<Mutex<Vec<(String, bool)>>>,
    spent: Arc<AtomicBool>,
    /// A turn has ended in a way that a model which is out of reach would explain.
    pub has_doubtful_turn: Arc<AtomicBool>,
}

/// A session that we made.
#[derive(Debug, Clone)]
pub(super) struct Session {
    pub id: String,
    pub cwd: String,
    /// The result of `session/new`.
    pub setup: Value,
    pub version: Version,
}

impl Session {
    /// The parameters of a request about it.
    pub fn params(&self, more: Value) -> Value {
        merged(json!({"sessionId": self.id}), more)
    }

    /// The request that takes it up again, with `more` in its parameters.
    pub fn reopening(&self, way: Reopen, more: Value) -> Call {
        let (method, params) = self.version.reopen(&self.id, &self.cwd, way);
        (method, merged(params, more))
    }

    /// The request that sets the mode which `holder` is in, if it has modes.
    pub fn setting_mode_of(&self, holder: &Self) -> Option<Call> {
        self.version.set_mode(&self.id, self.version.mode_in(&holder.setup)?)
    }
}

impl Client {
    /// Our end of a connection on which nothing has been sent. The watch sees all that the agent sends.
    pub fn over(
        connection: Connection,
        subject: &Arc<Subject>,
        capabilities: Value,
    ) -> (Self, Watch) {
        let version = subject.version;
        let ours =
            Offer::new(version, Side::Client, version.initialize(NAME, capabilities.clone()).1);
        let host = Host::new(subject.workspace(), ours);
        let first_id = connection.link.log().number().cast_signed() * ID_BLOCK;
        let options =
            PeerOptions { timeout: subject.options.timeout, first_id, handler: host.handler() };
        let (peer, watch) = Peer::watched(connection, options);
        let (subject, sessions, spent) = (Arc::clone(subject), Arc::default(), Arc::default());
        let has_doubtful_turn = Arc::default();
        (
            Self { peer, host, subject, version, capabilities, sessions, spent, has_doubtful_turn },
            watch,
        )
    }

    /// The same connection with another limit on each wait.
    pub fn within(&self, limit: Duration) -> Self {
        Self { peer: self.peer.within(limit), ..self.clone() }
    }

    /// The answer to `initialize`, with `more` in its parameters.
    pub async fn initialize(&self, more: Value) -> Result<Arc<Message>, Stop> {
        let (method, usual) = self.version.initialize(NAME, self.capabilities.clone());
        let starting = self.peer.within(self.subject.options.startup_timeout);
        let answer = starting.call(method, merged(usual, more)).await?;
        if let Some(redirect) =
            answer.frame.refused.and(self.peer.link().http()).and_then(HttpLink::redirect)
        {
            return Err(self.subject.redirected(redirect));
        }
        match answer.frame.refused {
            Some(it) => {
                Err(refusal::of_start(it, format!("the POST of `initialize` got HTTP {it}")))
            }
            None => {
                self.subject.note_versions(&answer);
                Ok(answer)
            }
        }
    }

    /// Completes the handshake, logs in if the user named a method, and returns what the agent offers.
    pub async fn greet(&self) -> Result<Offer, Stop> {
        let answer = self.initialize(Value::Null).await?;
        let mismatch = |seen: String| {
            // Only the first contact tells which versions the agent has.
            self.subject
                .versions
                .is_refused
                .fetch_or(self.subject.offer.get().is_none(), Ordering::Relaxed);
            Stop::blocked(format!("{seen}, and this check speaks {}", self.version))
        };
        if answer.error_code() == Some(code::UNSUPPORTED_VERSION) {
            let supported =
                shortened(&answer["error"]["data"]["supported"].to_string(), 80).into_owned();
            return Err(mismatch(format!("the agent supports the protocol versions {supported}")));
        }
        let result = answer.result().ok_or_else(|| refused(method::INITIALIZE, &answer))?;
        let version = self.version;
        match result["protocolVersion"].as_u64() {
            Some(chosen) if chosen == u64::from(version.number()) => {}
            Some(other) => {
                return Err(mismatch(format!("the agent chose protocol version {other}")));
            }
            None => {
                let wanted = "an integer `protocolVersion`";
                return Err(Stop::wanted(wanted, &answer).at("protocolVersion"));
            }
        }
        let offer = Offer::new(version, Side::Agent, result.clone());
        if let Some(id) = &self.subject.settings.auth_method {
            self.log_in(id, &offer).await?;
        }
        Ok(offer)
    }

    async fn log_in(&self, id: &str, offer: &Offer) -> Result<(), Stop> {
        if let Some(login) = offer.logins().find(|it| it.id == id && it.is_terminal) {
            let arguments =
                login.entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let command = shell_line(
                self.subject.settings.command.iter().map(String::as_str).chain(arguments),
            );
            return Err(Stop::blocked(format!(
                "`{id}` is a login in a terminal; run `{command}` yourself, then check without --auth-method"
            )));
        }
        let offered = offer.login_ids();
        if !offered.contains(&id) {
            return Err(Stop::blocked(interop_input::unknown("login method", id, offered)));
        }
        // A login may wait for the user.
        let patient = self.peer.within(self.subject.settings.turn_timeout);
        let (method, params) = self.version.login(id);
        let login = patient.result_of(method, params).await;
        login.map(drop).map_err(|stop| Stop::blocked(format!("the login failed: {stop}")))
    }

    /// The answer to `session/new` with `more` in its parameters, and the session if it made one.
    pub async fn try_session(&self, more: Value) -> Result<(Arc<Message>, Option<Session>), Stop> {
        if let Some((stop, _)) = self.subject.no_sessions.get() {
            return Err(stop.clone());
        }
        let params = merged(self.new_session()?.1, more);
        let cwd = params["cwd"].as_str().unwrap_or_default().to_owned();
        let answer = self.peer.call(method::NEW_SESSION, params).await?;
        let session = self.adopt(&answer).map(|id| Session {
            id,
            cwd,
            setup: answer["result"].clone(),
            version: self.version,
        });
        Ok((answer, session))
    }

    /// The request for a session in a new folder.
    pub fn new_session(&self) -> Result<Call, Stop> {
        Ok(self.version.new_session(&self.subject.new_cwd()?))
    }

    /// Holds if the agent takes up a session again, with `more` in the parameters.
    pub async fn reopens(&self, session: &Session, way: Reopen, more: Value) -> CaseResult {
        let (method, params) = session.reopening(way, more);
        self.succeeds(method, params).await
    }

    /// A new session in a folder of its own.
    pub async fn session(&self) -> Result<Session, Stop> {
        self.session_with(Value::Null).await
    }

    /// A new session, with `more` in the parameters that make it. A refusal is laid to `more` only
    /// if the agent still makes a plain session, since it may have a limit on their number.
    pub async fn session_with(&self, more: Value) -> Result<Session, Stop> {
        let is_plain = more.is_null();
        let (answer, session) = self.try_session(more).await?;
        if let Some(session) = session {
            return Ok(session);
        }
        require_delivery(&answer)?;
        let is_full = is_plain || self.try_session(Value::Null).await?.1.is_none();
        if is_full {
            self.spend();
        }
        Err(match is_full && !is_plain {
            true => Stop::unexercised(format!("the agent makes no further session: {answer}")),
            false => Stop::wanted("a new session", &answer).at("error"),
        })
    }

    /// Takes charge of the session that this answer made, if it made one.
    pub fn adopt(&self, answer: &Message) -> Option<String> {
        let id = answer.result()?["sessionId"].as_str().filter(|id| !id.is_empty())?;
        self.keep(id);
        self.subject.changes.made(id);
        Some(id.to_owned())
    }

    /// Takes charge of a session of ours that is open on this connection.
    pub fn keep(&self, session: &str) {
        self.forget(session);
        lock(&self.sessions).push((session.to_owned(), true));
    }

    /// Leaves a session out of the tidying up.
    pub fn forget(&self, session: &str) {
        lock(&self.sessions).retain(|(id, _)| id != session);
    }

    /// Closes a session, if the agent can.
    pub async fn close_session(&self, session: &str) -> CaseResult {
        if !self.subject.offers(Capability::Close) {
            return Err(Stop::skipped("the agent does not close sessions"));
        }
        self.note_closed(session);
        self.succeeds(method::CLOSE, json!({"sessionId": session})).await
    }

    pub fn note_closed(&self, session: &str) {
        lock(&self.sessions).iter_mut().filter(|(id, _)| id == session).for_each(|it| it.1 = false);
    }

    /// Whether this is a session of ours that is open on this connection.
    pub fn has_open(&self, session: &str) -> bool {
        lock(&self.sessions).iter().any(|(id, is_open)| *is_open && id == session)
    }

    /// Deletes a session of ours. Whatever the answer is, there is no more to be done about it.
    pub async fn delete_session(&self, session: &str) -> Result<(), Stop> {
        self.peer.call(method::DELETE, json!({"sessionId": session})).await?;
        self.subject.changes.deleted(session);
        Ok(())
    }

    /// Holds if the request gets a result, whose shape is the monitor's business.
    pub async fn succeeds(&self, method: &str, params: Value) -> CaseResult {
        let answer = self.peer.call(method, params).await?;
        match answer.result() {
            Some(_) => Ok(format!("{method} succeeded")),
            None => Err(self.excuse(&answer).unwrap_or_else(|| refused(method, &answer))),
        }
    }

    /// Holds if the request, which is wrong in the way that `what` says, gets this error.
    pub async fn fails(&self, what: &str, method: &str, params: Value, code: i64) -> CaseResult {
        let answer = self.peer.call(method, params).await?;
        if method == method::NEW_SESSION {
            self.adopt(&answer);
        }
        self.has_code(&answer, code, &format!("{method} {what}"))
    }

    /// Holds if the answer to `what` is this error.
    pub fn has_code(&self, answer: &Message, code: i64, what: &str) -> CaseResult {
        match answer.error_code() {
            Some(given) if given == code => Ok(format!("{what} got error {code}")),
            None if answer.result().is_none() => Err(Stop::unexercised("the error was malformed")),
            given => Err(self.excuse(answer).unwrap_or_else(|| {
                let stop = Stop::wanted(format_args!("error {code} for {what}"), answer);
                stop.at(if given.is_some() { "code" } else { "result" })
            })),
        }
    }

    /// Why an error says nothing of the rule at hand, if that is so.
    fn excuse(&self, answer: &Message) -> Option<Stop> {
        if let Err(stop) = require_delivery(answer) {
            return Some(stop);
        }
        let (stop, code) = self.subject.no_sessions.get()?;
        (code.is_some() && *code == answer.error_code()).then(|| stop.clone())
    }

    /// A request that the agent is known to answer, and that costs it little.
    pub fn harmless_request(&self) -> Result<Call, Stop> {
        Ok(match self.subject.answers_pings.load(Ordering::Relaxed) {
            true => (PING, json!({})),
            false => self.new_session()?,
        })
    }

    /// Sends a harmless request. Once it is answered, the agent has read all that we sent before.
    pub async fn fence(&self) -> Result<Arc<Message>, Stop> {
        let (method, params) = self.harmless_request()?;
        let answer = self.peer.call(method, params).await?;
        self.adopt(&answer);
        Ok(answer)
    }

    /// A fence, and a moment more for stragglers.
    pub async fn settle(&self) -> Result<(), Stop> {
        self.fence().await?;
        tokio::time::sleep(SETTLE).await;
        Ok(())
    }

    /// Answers a request that a case had taken, as if it had not.
    pub async fn serve(&self, request: Arc<Message>) -> Result<(), Stop> {
        let (peer, mut answer) =
            (self.peer.clone(), self.host.handler().serve(self.peer.clone(), Arc::clone(&request)));
        match futures::poll!(&mut answer) {
            Poll::Ready(Some(answer)) => return peer.respond(&request, answer).await,
            Poll::Ready(None) => {}
            Poll::Pending => {
                drop(tokio::spawn(async move { peer.respond(&request, answer.await?).await.ok() }))
            }
        }
        Ok(())
    }

    /// Ends an interception, and serves the requests that it still has.
    pub async fn serve_rest(&self, mut intercepted: Watch) {
        let rest = intercepted.drain();
        drop(intercepted);
        for request in rest {
            // If the agent has gone, whatever comes next tells.
            let _ = self.serve(request).await;
        }
    }

    /// Notes in the transcript that we are about to break these rules to see what the agent does.
    pub fn on_purpose(&self, rules: &str) {
        for rule in rules.split_whitespace() {
            let (rule, by) = (rule.to_owned(), "acp-run check".to_owned());
            self.peer.declare(Declaration {
                rule,
                side: Side::Client,
                contains: String::new(),
                by,
            });
        }
    }

    /// Keeps the connection from being used by another case.
    pub fn spend(&self) {
        self.spent.store(true, Ordering::Relaxed);
    }

    /// Closes and deletes the sessions that we made, and says whether another case may follow.
    pub async fn tidy(&self) -> bool {
        let tidying = async {
            let sessions = std::mem::take(&mut *lock(&self.sessions));
            for (id, is_open) in sessions {
                let params = json!({"sessionId": id});
                if is_open && self.subject.offers(Capability::Close) {
                    self.peer.call(method::CLOSE, params).await?;
                }
                if self.subject.offers(Capability::Delete) {
                    self.delete_session(&id).await?;
                }
                // A client gets few sockets from some servers, and each stream takes one.
                self.peer.link().http().inspect(|http| http.drop_stream(&id));
            }
            Ok::<_, Stop>(())
        };
        let is_tidy = matches!(timeout(TIDY_WAIT, tidying).await, Ok(Ok(())));
        self.host.reset();
        if self.peer.link().http().is_some_and(|http| http.busy_status().is_some()) {
            self.spend();
        }
        let is_spent = [&*self.spent, &self.subject.has_one_session];
        is_tidy && !is_spent.iter().any(|it| it.load(Ordering::Relaxed)) && !self.peer.has_ended()
    }

    /// Ends the connection, and with it the agent's process.
    pub async fn hang_up(&self) {
        self.spend();
        // How an agent takes the close is the business of the cases that test it.
        let _ = self.peer.within(TIDY_WAIT).close().await;
    }
}
