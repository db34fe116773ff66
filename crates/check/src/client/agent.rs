//! Our agent during one launch. It answers all that the client asks, but holds the first prompt.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError, Stop};
use interop_transcript::{Declaration, Side, Transport};
use interop_wire::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;

use super::door::AgentProcess;
use super::greeting::Greeting;
use crate::lock;

pub(super) const NOT_FOUND: i64 = -32002;
/// The slash command that [`Greeting::Eager`] announces.
pub(super) const EARLY_COMMAND: &str = "acp-run-early";
/// A file in every scratch folder, and its text.
pub(super) const SAMPLE: (&str, &str) = ("sample.txt", "one\ntwo\nthree\nfour\nfive\n");
/// Far from the ids that clients use, and easy to find in a frame that is not JSON.
const FIRST_ID: i64 = 710_001;

pub(super) struct Agent {
    pub greeting: Greeting,
    pub heard: watch::Sender<Heard>,
    case: String,
    timeout: Duration,
    guests: Mutex<Vec<Guest>>,
    /// By session.
    folders: Mutex<HashMap<String, TempDir>>,
}

/// One connection of the client. Some clients look at the agent once before they use it.
#[derive(Clone)]
pub(super) struct Guest {
    pub peer: Peer,
    pub process: Option<Arc<AgentProcess>>,
}

/// What the client has said so far.
#[derive(Default)]
pub(super) struct Heard {
    pub first_frame: Option<Arc<Message>>,
    pub initialize: Option<Arc<Message>>,
    /// How many times it has sent `initialize`.
    pub handshakes: u32,
    /// The request that made each session, by its id.
    pub sessions: HashMap<String, Arc<Message>>,
    /// The first call of any session method after `initialize`.
    pub session_call: Option<Arc<Message>>,
    pub prompt: Option<(Guest, Arc<Message>)>,
    pub cancel: Option<Arc<Message>>,
    /// The answer to the read of [`Greeting::Eager`].
    pub early_answer: Option<Arc<Message>>,
    /// How many connections it has opened, and how many of them have ended.
    pub connections: u32,
    pub hang_ups: u32,
}

impl Heard {
    /// Whether the client advertised the capability at this dotted path.
    pub fn offers(&self, path: &str) -> bool {
        let Some(initialize) = &self.initialize else { return false };
        let root = &initialize["params"]["clientCapabilities"];
        let value = path.split('.').fold(root, |value, key| &value[key]);
        *value == true || value.is_object()
    }
}

impl Agent {
    pub fn new(greeting: Greeting, case: &str, timeout: Duration) -> Arc<Self> {
        let (heard, guests, folders) = Default::default();
        Arc::new(Self { greeting, heard, case: case.to_owned(), timeout, guests, folders })
    }

    /// Serves one connection to its end.
    pub async fn host(self: Arc<Self>, connection: Connection, process: Option<AgentProcess>) {
        let (agent, process) = (Arc::downgrade(&self), process.map(Arc::new));
        let own_process = process.clone();
        let handler = Handler::new(move |peer, call| {
            let (agent, guest) = (agent.upgrade(), Guest { peer, process: own_process.clone() });
            async move { agent?.serve(guest, call).await }
        });
        let options = PeerOptions { timeout: self.timeout, first_id: FIRST_ID, handler };
        let (peer, mut all) = Peer::watched(connection, options);
        peer.label(&self.case);
        let guest = Guest { peer, process };
        lock(&self.guests).push(guest.clone());
        self.heard.send_modify(|heard| heard.connections += 1);
        let first = all.any_within(Duration::MAX, |_| true).await;
        drop(all);
        self.heard.send_modify(|heard| heard.first_frame = heard.first_frame.take().or(first));

        guest.peer.served().await;
        self.heard.send_modify(|heard| heard.hang_ups += 1);
        // After a cut, the case decides when the process exits.
        if guest.peer.link().peer_closing().is_some() {
            let _ = guest.peer.close().await;
            guest.exit();
        }
    }

    /// Ends every connection as a crash would.
    pub fn die(&self) {
        lock(&self.guests).iter().for_each(Guest::cut_off);
    }

    /// Ends the connections on HTTP, which has none that ends with the client's process.
    pub fn end_http_connections(&self) {
        let is_http = |guest: &&Guest| guest.peer.link().transport() == Transport::Http;
        lock(&self.guests).iter().filter(is_http).for_each(Guest::cut_off);
    }

    /// A new folder inside the session's, since clients confine files and commands to that.
    /// It holds [`SAMPLE`], and is removed when the launch ends.
    pub fn folder(&self, session: &str) -> Result<PathBuf, Stop> {
        let mut folders = lock(&self.folders);
        if let Some(folder) = folders.get(session) {
            return Ok(folder.path().to_owned());
        }
        let request = self.heard.borrow().sessions.get(session).cloned();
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
        lock(&self.folders).clear();
    }

    async fn serve(&self, guest: Guest, call: Arc<Message>) -> Answer {
        let (method, params) = (call.method()?, &call["params"]);
        let (mut is_held, mut session) = (false, String::new());
        self.heard.send_modify(|heard| {
            heard.handshakes += u32::from(method == "initialize");
            if method.starts_with("session/") && heard.initialize.is_some() {
                heard.session_call.get_or_insert_with(|| Arc::clone(&call));
            }
            let held = heard.prompt.as_ref().map(|(_, prompt)| &prompt["params"]["sessionId"]);
            match (method, held) {
                ("initialize", None) => heard.initialize = Some(Arc::clone(&call)),
                ("session/new", _) => {
                    session = format!("check-{}", heard.sessions.len() + 1);
                    heard.sessions.insert(session.clone(), Arc::clone(&call));
                }
                ("session/cancel", Some(session)) if *session == params["sessionId"] => {
                    heard.cancel.get_or_insert_with(|| Arc::clone(&call));
                }
                ("session/prompt", None) if call.is_request() => {
                    heard.prompt = Some((guest.clone(), Arc::clone(&call)));
                    is_held = true;
                }
                _ => {}
            }
        });
        if let Some((rule, contains)) = self.greeting.breaks()
            && method == self.greeting.shows_at()
        {
            declare(&guest.peer, rule, Side::Agent, contains);
        }
        let is_full = self.greeting == Greeting::Full;
        Some(Ok(match method {
            _ if is_held => return None,
            "initialize" if self.greeting == Greeting::Silent => return None,
            "initialize" => self.greeting.initialized(&params["clientCapabilities"]),
            "session/new" => return self.open_session(&guest.peer, &call, &session).await,
            "session/prompt" => json!({"stopReason": "end_turn"}),
            "session/set_config_option" => json!({"configOptions": self.greeting.options()}),
            "authenticate" | "session/set_mode" => json!({}),
            "logout" | "session/close" | "session/delete" if is_full => json!({}),
            "auth/status" if is_full => json!({"state": "authenticated"}),
            "session/set_title" if is_full => json!({"title": params["title"]}),
            "session/list" if is_full && params["cursor"].is_null() => {
                json!({"sessions": [], "nextCursor": "Page+2/=="})
            }
            "session/list" if is_full => json!({"sessions": []}),
            "session/load" | "session/resume" if is_full => {
                return Some(Err(RpcError::new(NOT_FOUND, "Session not found")));
            }
            _ => return Some(Err(RpcError::method_not_found())),
        }))
    }

    async fn open_session(&self, peer: &Peer, request: &Message, session: &str) -> Answer {
        let result = self.greeting.session(session);
        if self.greeting != Greeting::Eager {
            return Some(Ok(result));
        }
        let can_read = self.heard.borrow().offers("fs.readTextFile");
        let folder = can_read.then(|| self.folder(session).ok()).flatten();
        let commands = json!({
            "sessionUpdate": "available_commands_update",
            "availableCommands": [{"name": EARLY_COMMAND, "description": "Does nothing"}],
        });
        // Nothing here waits, so the frames leave in one write.
        peer.respond(request, Ok(result)).await.ok()?;
        peer.notify("session/update", json!({"sessionId": session, "update": commands}))
            .await
            .ok()?;
        let read = json!({"sessionId": session, "path": text_of(&folder?.join(SAMPLE.0))});
        let mut watch = peer.watch();
        let id = peer.request("fs/read_text_file", read).await.ok()?.id;
        let answer = watch.any_within(self.timeout, |message| answers(message, &id)).await;
        self.heard.send_modify(|heard| heard.early_answer = heard.early_answer.take().or(answer));
        None
    }
}

impl Guest {
    fn cut_off(&self) {
        self.process.iter().for_each(|process| process.status.fail());
        self.peer.link().cut();
        self.exit();
    }

    fn exit(&self) {
        self.process.iter().for_each(|process| drop(lock(&process.errors).take()));
    }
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

pub(super) fn text_of(path: &Path) -> Value {
    path.to_string_lossy().into()
}
