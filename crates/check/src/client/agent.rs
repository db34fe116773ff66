//! Our agent during one launch. It answers all that the client asks, but holds the first prompt.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError, Stop};
use interop_protocol::{Capability, EndOfTurn, Offer, Version, code, method};
use interop_transcript::{Declaration, Side, Transport};
use interop_wire::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;

use super::greeting::{FAILURE, Greeting, Opening, SAVED_LOGIN, overlaid};
use super::history;
use super::listener::AgentProcess;
use super::subject::ClientUnderTest;
use crate::lock;

/// The slash command that [`Greeting::Eager`] announces.
pub(super) const EARLY_COMMAND: &str = "acp-run-early";
/// A file in every scratch folder, and its text.
pub(super) const SAMPLE: (&str, &str) = ("sample.txt", "one\ntwo\nthree\nfour\nfive\n");
/// Far from the ids that clients use, and easy to find in a frame that is not JSON.
const FIRST_ID: i64 = 710_001;
const FORMER_SET_MODEL: &str = "session/set_model";

/// What no MUST forbids, and agents do, so that a client has to cope: tool calls that are unannounced,
/// have no title, never end or end twice, a turn that ends as cancelled unasked, the older form of a
/// plan, and a new title.
const LIBERTIES: [&str; 7] =
    ["tool.1", "consent.3", "tool.5", "tool.4", "turn.1", "plan.3", "title.3"];

pub(super) struct Agent {
    pub version: Version,
    pub greeting: Greeting,
    pub received: watch::Sender<Received>,
    changes: Value,
    case: Mutex<String>,
    timeout: Duration,
    has_served: Arc<Mutex<Option<bool>>>,
    connections: Mutex<Vec<ClientConnection>>,
    /// By session.
    folders: Mutex<HashMap<String, TempDir>>,
}

/// One connection of the client. Some clients look at the agent once before they use it.
#[derive(Clone)]
pub(super) struct ClientConnection {
    pub peer: Peer,
    pub process: Option<Arc<AgentProcess>>,
}

/// What the client has said so far.
#[derive(Default)]
pub(super) struct Received {
    pub first_frame: Option<Arc<Message>>,
    pub initialize: Option<Arc<Message>>,
    /// What it said of itself there.
    offer: Option<Offer>,
    /// How many times it has sent `initialize`.
    pub handshakes: u32,
    /// The request that made each session, by its id.
    pub sessions: HashMap<String, Arc<Message>>,
    /// The first call of any session method after `initialize`.
    pub session_call: Option<Arc<Message>>,
    pub prompt: Option<(ClientConnection, Arc<Message>)>,
    pub cancel: Option<Arc<Message>>,
    /// The answer to the read of [`Greeting::Eager`].
    pub early_answer: Option<Arc<Message>>,
    /// How often it has been refused a session, and whether it has logged in by [`SAVED_LOGIN`].
    pub refusals: u32,
    pub has_logged_in: bool,
    /// Its request for the history of an earlier session.
    pub load: Option<Arc<Message>>,
    /// Its call of the method that once set the model.
    pub set_model: Option<Arc<Message>>,
    pub has_set_option: bool,
    /// The last error by which it refused a notification.
    pub refused_update: Option<Arc<Message>>,
    /// How many connections it has opened, and how many of them have ended.
    pub connections: u32,
    pub hang_ups: u32,
}

impl Received {
    pub fn offers(&self, capability: Capability) -> bool {
        self.offer.as_ref().is_some_and(|offer| offer.has(capability))
    }
}

impl Agent {
    pub fn new(subject: &ClientUnderTest, opening: Opening, case: &str) -> Arc<Self> {
        let Opening { greeting, changes } = opening;
        let version = if greeting == Greeting::Older { Version::V1 } else { subject.version };
        let (received, connections, folders) = Default::default();
        Arc::new(Self {
            version,
            greeting,
            received,
            changes,
            case: Mutex::new(case.to_owned()),
            timeout: subject.timeout,
            has_served: Arc::clone(&subject.has_served),
            connections,
            folders,
        })
    }

    /// Serves one connection to its end.
    pub async fn host(self: Arc<Self>, connection: Connection, process: Option<AgentProcess>) {
        let (agent, process) = (Arc::downgrade(&self), process.map(Arc::new));
        let own_process = process.clone();
        let handler = Handler::new(move |peer, call| {
            let (agent, client) =
                (agent.upgrade(), ClientConnection { peer, process: own_process.clone() });
            async move { agent?.serve(client, call).await }
        });
        let options = PeerOptions { timeout: self.timeout, first_id: FIRST_ID, handler };
        let (peer, mut all) = Peer::watched(connection, options);
        peer.label(&lock(&self.case));
        for rule in LIBERTIES {
            declare(&peer, rule, Side::Agent, "");
        }
        let client = ClientConnection { peer, process };
        lock(&self.connections).push(client.clone());
        self.received.send_modify(|received| received.connections += 1);
        while let Some(message) = all.any_within(Duration::MAX, |_| true).await {
            self.note(message);
        }
        drop(all);

        client.peer.served().await;
        self.received.send_modify(|received| received.hang_ups += 1);
        // After a cut, the case decides when the process exits.
        if client.peer.link().peer_closing().is_some() {
            let _ = client.peer.close().await;
            client.exit();
        }
    }

    fn note(&self, message: Arc<Message>) {
        if message.result().is_some() && !message["id"].is_null() {
            *lock(&self.has_served) = Some(true);
        }
        self.received.send_if_modified(|received| {
            if is_refusal(&message) {
                received.refused_update = Some(Arc::clone(&message));
            }
            let is_first = received.first_frame.is_none();
            received.first_frame.get_or_insert(message);
            is_first
        });
    }

    /// Holds the client's next prompt, as it did the first.
    pub fn hold_next_prompt(&self) {
        self.received.send_modify(|received| (received.prompt, received.cancel) = (None, None));
    }

    /// Names the case that later connections belong to.
    pub fn label(&self, case: &str) {
        case.clone_into(&mut lock(&self.case));
    }

    /// Sends what is queued, and closes every connection.
    pub async fn hang_up(&self, limit: Duration) {
        let connections = lock(&self.connections).clone();
        for client in connections {
            let _ = client.peer.within(limit).close().await;
            client.exit();
        }
    }

    /// Ends every connection as a crash would.
    pub fn die(&self) {
        lock(&self.connections).iter().for_each(ClientConnection::cut_off);
    }

    /// Ends the connections on HTTP, which has none that ends with the client's process.
    pub fn end_http_connections(&self) {
        let is_http =
            |client: &&ClientConnection| client.peer.link().transport() == Transport::Http;
        lock(&self.connections).iter().filter(is_http).for_each(ClientConnection::cut_off);
    }

    /// A new folder inside the session's, since clients confine files and commands to that.
    /// It holds [`SAMPLE`], and is removed when the launch ends.
    pub fn folder(&self, session: &str) -> Result<PathBuf, Stop> {
        let mut folders = lock(&self.folders);
        if let Some(folder) = folders.get(session) {
            return Ok(folder.path().to_owned());
        }
        let request = self.received.borrow().sessions.get(session).cloned();
        let cwd = request.as_ref().and_then(|it| it["params"]["cwd"].as_str()).map(Path::new);
        let cwd = cwd.filter(|cwd| cwd.is_absolute());
        let cwd = cwd.ok_or_else(|| Stop::unexercised("the session has no absolute `cwd`"))?;
        let made = TempDir::with_prefix_in("acp-run-check-", cwd)
            .and_then(|made| std::fs::write(made.path().join(SAMPLE.0), SAMPLE.1).map(|()| made));
        let unusable =
            |cause| Stop::unexercised(format!("cannot use the session's `cwd`: {cause}"));
        Ok(folders.entry(session.to_owned()).or_insert(made.map_err(unusable)?).path().to_owned())
    }

    /// Removes the folders, which also ends the commands that were started in them.
    pub fn tidy(&self) {
        // Windows keeps a folder that a command still runs in, so that is left for the next call.
        lock(&self.folders)
            .retain(|_, it| std::fs::remove_dir_all(it.path()).is_err() && it.path().exists());
    }

    async fn serve(&self, client: ClientConnection, call: Arc<Message>) -> Answer {
        let (method, params) = (call.method()?, &call["params"]);
        let version = self.version;
        let offer = || Offer::new(version, Side::Client, params.clone());
        let (mut is_held, mut session, mut is_refused) = (false, String::new(), false);
        self.received.send_modify(|received| {
            received.handshakes += u32::from(method == method::INITIALIZE);
            if method.starts_with("session/") && received.initialize.is_some() {
                received.session_call.get_or_insert_with(|| Arc::clone(&call));
            }
            let held = received.prompt.as_ref().map(|(_, prompt)| &prompt["params"]["sessionId"]);
            match (method, held) {
                (method::INITIALIZE, None) => {
                    received.initialize = Some(Arc::clone(&call));
                    received.offer = Some(offer());
                }
                (method::NEW_SESSION, _)
                    if self.greeting == Greeting::Failing
                        || self.greeting == Greeting::Locked && !received.has_logged_in =>
                {
                    received.refusals += 1;
                    is_refused = true;
                }
                _ if method == version.login_method_name() => {
                    received.has_logged_in |= params["methodId"] == SAVED_LOGIN.0;
                }
                (method::v1::LOAD | method::RESUME, _) if self.greeting == Greeting::Returning => {
                    let id = params["sessionId"].as_str().unwrap_or_default().to_owned();
                    received.sessions.insert(id, Arc::clone(&call));
                    if history::is_asked_for(&call) {
                        received.load = Some(Arc::clone(&call));
                    }
                }
                (method::v1::LOAD | method::RESUME, None)
                    if self.greeting.load_error().is_some() =>
                {
                    received.load = Some(Arc::clone(&call));
                }
                (method::NEW_SESSION, _) => {
                    session = format!("check-{}", received.sessions.len() + 1);
                    received.sessions.insert(session.clone(), Arc::clone(&call));
                }
                (method::SET_OPTION, _) => received.has_set_option = true,
                (FORMER_SET_MODEL, _) => received.set_model = Some(Arc::clone(&call)),
                (method::CANCEL, Some(session)) if *session == params["sessionId"] => {
                    received.cancel.get_or_insert_with(|| Arc::clone(&call));
                }
                (method::PROMPT, None) if call.is_request() => {
                    received.prompt = Some((client.clone(), Arc::clone(&call)));
                    is_held = true;
                }
                _ => {}
            }
        });
        if let Some((rule, contains)) = self.greeting.breaks(version)
            && method == self.greeting.shows_at()
        {
            declare(&client.peer, rule, Side::Agent, contains);
        }
        let is_full = self.greeting == Greeting::Full;
        let is_known = params["sessionId"]
            .as_str()
            .is_some_and(|id| self.received.borrow().sessions.contains_key(id));
        Some(Ok(match method {
            _ if is_held => return None,
            method::INITIALIZE if self.greeting == Greeting::Silent => return None,
            method::INITIALIZE => self.changed(method, self.greeting.initialized(&offer())),
            _ if is_refused && self.greeting == Greeting::Locked => {
                return Some(Err(RpcError::new(code::AUTH_REQUIRED, "Authentication required")));
            }
            _ if is_refused => return Some(Err(RpcError::new(RpcError::INTERNAL, FAILURE))),
            method::LIST
                if matches!(self.greeting, Greeting::Returning | Greeting::Forgetful(_)) =>
            {
                history::listing(params)
            }
            method::v1::LOAD | method::RESUME
                if self.greeting.load_error().is_some() && !is_known =>
            {
                return Some(Err(RpcError::new(self.greeting.load_error()?, "Unknown session")));
            }
            method::v1::LOAD | method::RESUME if self.greeting == Greeting::Returning => {
                return self.resume(&client.peer, &call).await;
            }
            method::NEW_SESSION => return self.open_session(&client.peer, &call, &session).await,
            method::PROMPT => return self.answer_at_once(&client.peer, &call).await,
            method::SET_OPTION => {
                let session = self.changed(method::NEW_SESSION, self.greeting.session(version, ""));
                let mut options = session["configOptions"].as_array().cloned().unwrap_or_default();
                let is_named = |it: &&mut Value| it[version.option_id_key()] == params["configId"];
                if let Some(option) = options.iter_mut().find(is_named) {
                    option["currentValue"] = params["value"].clone();
                }
                json!({"configOptions": options})
            }
            method::v1::SET_MODE if version == Version::V1 => json!({}),
            _ if method == version.login_method_name() => json!({}),
            // Every agent of version 2 has these.
            method::CLOSE | method::v2::CANCEL_TOOL_CALL | method::v2::LOGOUT
                if version == Version::V2 =>
            {
                json!({})
            }
            method::LIST if version == Version::V2 && !is_full => json!({"sessions": []}),
            method::RESUME if version == Version::V2 => {
                return self.resume(&client.peer, &call).await;
            }
            method::v1::LOGOUT | method::CLOSE | method::DELETE if is_full => json!({}),
            method::AUTH_STATUS if is_full => json!({"state": "authenticated"}),
            method::SET_TITLE if is_full => json!({"title": params["title"]}),
            method::LIST if is_full && params["cursor"].is_null() => {
                json!({"sessions": [], "nextCursor": "Page+2/=="})
            }
            method::LIST if is_full => json!({"sessions": []}),
            method::v1::LOAD | method::RESUME if is_full => {
                return Some(Err(RpcError::new(code::NOT_FOUND, "Session not found")));
            }
            _ => return Some(Err(RpcError::method_not_found())),
        }))
    }

    /// Only the first prompt is held.
    async fn answer_at_once(&self, peer: &Peer, prompt: &Message) -> Answer {
        let (version, params) = (self.version, &prompt["params"]);
        let end = match version.end_turn("end_turn") {
            EndOfTurn::Result(result) => return Some(Ok(result)),
            EndOfTurn::Update(update) => update,
        };
        let (echo, result) =
            version.accept_prompt(&format!("prompt-{}", prompt.frame.seq), &params["prompt"])?;
        for update in [echo, version.state("running")?, end] {
            self.update(peer, prompt, update).await?;
        }
        Some(Ok(result))
    }

    fn changed(&self, method: &str, result: Value) -> Value {
        match self.changes.get(method) {
            Some(changes) => overlaid(result, changes, &mut false),
            None => result,
        }
    }

    /// Takes up a session of this launch. Only [`Greeting::Returning`] has retained anything.
    async fn resume(&self, peer: &Peer, request: &Message) -> Answer {
        let params = &request["params"];
        if !params["sessionId"]
            .as_str()
            .is_some_and(|id| self.received.borrow().sessions.contains_key(id))
        {
            return Some(Err(RpcError::new(code::NOT_FOUND, "Session not found")));
        }
        let has_history = self.greeting == Greeting::Returning;
        for update in history::replay(self.version, request, has_history) {
            self.update(peer, request, update).await?;
        }
        Some(Ok(if has_history { history::result(self.version) } else { json!({}) }))
    }

    async fn update(&self, peer: &Peer, request: &Message, update: Value) -> Option<()> {
        let (method, params) =
            self.version.update(request["params"]["sessionId"].as_str()?, update);
        peer.notify(method, params).await.ok()
    }

    async fn open_session(&self, peer: &Peer, request: &Message, session: &str) -> Answer {
        let result =
            self.changed(method::NEW_SESSION, self.greeting.session(self.version, session));
        if self.greeting == Greeting::Early {
            let (method, params) =
                self.version.update(session, commands(self.version, EARLY_COMMAND));
            peer.notify(method, params).await.ok()?;
        }
        if self.greeting != Greeting::Eager {
            return Some(Ok(result));
        }
        let can_read = self.received.borrow().offers(Capability::ReadFile);
        let folder = can_read.then(|| self.folder(session).ok()).flatten();
        let commands = commands(self.version, EARLY_COMMAND);
        // Nothing here waits, so the frames leave in one write.
        peer.respond(request, Ok(result)).await.ok()?;
        peer.notify(method::UPDATE, json!({"sessionId": session, "update": commands}))
            .await
            .ok()?;
        let read = json!({"sessionId": session, "path": text_of(&folder?.join(SAMPLE.0))});
        let mut watch = peer.watch();
        let id = peer.request(method::v1::READ_FILE, read).await.ok()?.id;
        let answer = watch.any_within(self.timeout, |message| answers(message, &id)).await;
        self.received.send_modify(|received| {
            received.early_answer = received.early_answer.take().or(answer)
        });
        None
    }
}

impl ClientConnection {
    fn cut_off(&self) {
        self.process.iter().for_each(|process| process.status.fail());
        self.peer.link().cut();
        self.exit();
    }

    fn exit(&self) {
        self.process.iter().for_each(|process| drop(lock(&process.errors).take()));
    }
}

/// The update that announces one slash command.
pub(super) fn commands(version: Version, name: &str) -> Value {
    let command = version.command(name, "Does nothing", None);
    json!({"sessionUpdate": "available_commands_update", "availableCommands": [command]})
}

/// Notes in the transcript that a frame holding `contains` is not to count against `side`.
pub(super) fn declare(peer: &Peer, rule: &str, side: Side, contains: &str) {
    let [rule, contains, by] = [rule, contains, "check client"].map(str::to_owned);
    peer.declare(Declaration { rule, side, contains, by });
}

/// Whether this is meant as the response to the request `id`. One that is unreadable, or has the id
/// in another form, is the monitor's to report, and must not cost a case its time limit as well.
pub(super) fn answers(message: &Message, id: &Value) -> bool {
    let digits = id.to_string();
    match message.id() {
        _ if message.method().is_some() => false,
        Some(answered) => answered.to_string().trim_matches('"') == digits.trim_matches('"'),
        None => String::from_utf8_lossy(&message.frame.bytes).contains(&digits),
    }
}

/// Whether this is an error that answers no request, and so a notification.
pub(super) fn is_refusal(message: &Message) -> bool {
    message.method().is_none() && message["id"].is_null() && message.error_code().is_some()
}

pub(super) fn text_of(path: &Path) -> Value {
    path.to_string_lossy().into()
}
