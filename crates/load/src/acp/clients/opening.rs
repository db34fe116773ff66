//! The handshake of a connection, and the session of each of its clients.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use interop_protocol::Call;
use interop_protocol::{Capability, Offer, Version, code, method};
use interop_wire::{Connection, Endpoint, Side, Stream};
use serde_json::{Value, json};

use super::{COURTESY_WAIT, Client, Clients, FAR, State, stray_update};
use crate::acp::delivery::Owed;
use crate::acp::line::{Event, Line, dial, error_answer, timed_out};
use crate::acp::message::Message;
use crate::acp::target::Sessions;
use crate::acp::totals::SharedTotals;
use crate::{Fault, FaultKind};

/// What every connection of a fleet opens with.
pub(in crate::acp) struct Greeting {
    pub totals: SharedTotals,
    pub cwd: String,
    /// See [`Target::version`](crate::Target::version).
    pub version: Option<Version>,
    pub auth_method: Option<String>,
    pub timeout: Duration,
    /// When the agent was started or first called.
    pub began: Instant,
    /// Where the sessions are noted, unless the agent keeps them in a temporary folder.
    pub sessions: Option<Sessions>,
}

/// Why a request has no result.
struct NoResult {
    fault: Fault,
    /// That of the agent's error, if it sent one.
    code: Option<i64>,
}

impl From<Fault> for NoResult {
    fn from(fault: Fault) -> Self {
        Self { fault, code: None }
    }
}

impl From<NoResult> for Fault {
    fn from(missing: NoResult) -> Self {
        missing.fault
    }
}

impl Clients {
    /// Opens a session for each of these clients. Those that get none are counted as failed.
    /// `server` is where the connection leads, unless it is a process's.
    pub async fn open(
        wire: Connection,
        server: Option<&Endpoint>,
        numbers: Range<u32>,
        greeting: &Greeting,
    ) -> Self {
        let mut all = Self {
            line: Line::new(wire),
            version: greeting.version.unwrap_or_default(),
            totals: greeting.totals.clone(),
            timeout: greeting.timeout,
            clients: Vec::with_capacity(numbers.len()),
            by_session: HashMap::new(),
            first_prompt_id: 0,
            schedule: None,
            busy: 0,
            alarm: greeting.began + FAR,
            echoes: false,
            deletes: false,
        };
        let wanted = numbers.len();
        if let Err(fault) = all.greet(server, numbers, greeting).await {
            all.totals.fault(&fault, wanted - all.clients.len());
        }
        all
    }

    async fn greet(
        &mut self,
        server: Option<&Endpoint>,
        numbers: Range<u32>,
        greeting: &Greeting,
    ) -> Result<(), Fault> {
        let greeted = match self.initialize().await {
            Err(NoResult { code: Some(code::UNSUPPORTED_VERSION), .. })
                if greeting.version.is_none() =>
            {
                self.version = Version::V2;
                // A server need not keep a connection whose `initialize` failed.
                if let Some(server) = server {
                    self.line.finish();
                    let _ = tokio::time::timeout(COURTESY_WAIT, self.line.link().ended()).await;
                    self.line = Line::new(dial(server, self.timeout).await?);
                }
                self.initialize().await?
            }
            greeted => greeted?,
        };
        let version = self.version;
        let chosen = &greeted["protocolVersion"];
        if *chosen != version.number() {
            let detail = format!("the agent speaks protocol version {chosen}, not {version}");
            return Err(FaultKind::Error.because(detail));
        }
        let agent = Offer::new(version, Side::Agent, greeted);
        self.echoes = agent.name().starts_with("interop-") && agent.name().ends_with("-agent");
        self.deletes = agent.has(Capability::Delete);
        if let Some(id) = &greeting.auth_method {
            self.call(version.login(id)).await?;
        }
        for number in numbers {
            let made = self.call(version.new_session(&greeting.cwd)).await?;
            self.admit(number, &made["sessionId"]).await?;
            if let Some(sessions) = greeting.sessions.as_ref().filter(|_| !self.echoes) {
                let made = self.clients.last().map(|client| Arc::clone(&client.session));
                sessions.lock().unwrap_or_else(PoisonError::into_inner).extend(made);
            }
            self.totals.client_ready(greeting.began.elapsed());
        }
        Ok(())
    }

    async fn initialize(&mut self) -> Result<Value, NoResult> {
        self.call(self.version.initialize("acp-run-load", json!({}))).await
    }

    /// Deletes these sessions, and returns how many went.
    pub async fn delete(&mut self, sessions: &[Arc<str>]) -> usize {
        let mut deleted = 0;
        for session in sessions.iter().take(if self.deletes { usize::MAX } else { 0 }) {
            match self.call((method::DELETE, json!({"sessionId": session}))).await {
                Ok(_) => deleted += 1,
                Err(NoResult { fault, .. }) if fault.kind == FaultKind::Error => {}
                Err(_) => break,
            }
            self.line.link().http().inspect(|http| http.drop_stream(session));
        }
        deleted
    }

    async fn admit(&mut self, number: u32, id: &Value) -> Result<(), Fault> {
        let session = id.as_str().filter(|id| !self.by_session.contains_key(*id));
        let session: Arc<str> = session.map(Arc::from).ok_or_else(|| {
            FaultKind::Garbled.because(format!("session/new gave {id}, which is no new session id"))
        })?;
        if let Some(http) = self.line.link().http() {
            http.await_stream(&Stream::Session(Arc::clone(&session))).await;
        }
        let head = format!(
            r#"{{"jsonrpc":"2.0","method":"session/prompt","params":{{"sessionId":{id},"prompt":[{{"type":"text","text":"#
        );
        self.by_session.insert(Arc::clone(&session), self.clients.len());
        let (state, owed) = (State::Idle, Owed::Unknown);
        self.clients.push(Client { number, session, head, turns: 0, sent: 0, state, owed });
        Ok(())
    }

    /// Makes a request and returns its result. Updates for a session that it creates may come first.
    async fn call(&mut self, (method, params): Call) -> Result<Value, NoResult> {
        let id = self.first_prompt_id;
        self.first_prompt_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.line.send(request.to_string().into());
        let deadline = Instant::now() + self.timeout;
        let mut newcomer: Option<String> = None;
        while Instant::now() < deadline {
            let frame = match self.line.next(deadline).await {
                Event::Frame(frame) => frame,
                Event::Alarm => break,
                Event::Ended => return Err(self.line.ending().await.into()),
            };
            match Message::parse(&frame.bytes, &mut Vec::new()) {
                Message::Answer { id: answered, outcome } if answered.is_none_or(|it| it == id) => {
                    let result = outcome.map_err(|error| NoResult {
                        fault: error_answer(method, &frame, error),
                        code: serde_json::from_str(error.get())
                            .ok()
                            .and_then(|it: Value| it["code"].as_i64()),
                    })?;
                    let result = result.and_then(|raw| serde_json::from_str(raw.get()).ok());
                    let result: Value = result.unwrap_or_default();
                    let stranger = newcomer.filter(|session| result["sessionId"] != **session);
                    return stranger
                        .map_or(Ok(result), |session| Err(stray_update(&session).into()));
                }
                Message::Answer { .. } => return Err(super::stray_answer().into()),
                Message::Update(update) if !self.by_session.contains_key(&*update.session) => {
                    self.totals.lock().tally.update(frame.bytes.len(), Instant::now());
                    if *newcomer.get_or_insert_with(|| update.session.to_string()) != update.session
                    {
                        return Err(stray_update(&update.session).into());
                    }
                }
                _ => self.hear(&frame, Instant::now()),
            }
        }
        Err(timed_out(method, self.timeout).into())
    }
}
