//! Decides what a recording may do to a live peer.
//!
//! It works from lists of what is harmless, so a method or member that it does not know is withheld.
//! It sees each message last, after ids and folders have been rebound.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use interop_engine::{Answer, Departure, Director, Evidence, Message, RpcError, Wanted};
use interop_protocol::{Version, merged, method, permission};
use interop_transcript::{Masker, Side, shortened};
use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::{Conversation, items};

const ENVELOPE: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// Past this many tool calls, a further one is judged by its request for permission alone.
const MAX_TOOL_CALLS: usize = 16 * 1024;

/// Something that the user should know about a replay.
#[derive(Debug, Clone)]
pub struct Remark {
    /// The `seq` of the recorded frame that it is about.
    pub seq: u64,
    /// What sort it is.
    pub kind: RemarkKind,
    /// What happened. It may quote a peer or the recording.
    pub text: String,
    /// The live frame that shows it.
    pub frame: Option<Evidence>,
}

/// The sorts of [`Remark`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RemarkKind {
    /// The live side did not do as the recorded one.
    Departure,
    /// Something was withheld or changed for safety, or sent with a mask in it.
    Changed,
    /// The replay is waiting.
    Waiting,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at #{} of the recording, {}", self.seq, self.text)
    }
}

/// Serves `fs/*` for a live agent.
type Files<'a> = Box<dyn Fn(&str, &Value) -> Answer + Send + 'a>;

/// The director of a replay.
pub struct Guard<'a> {
    side: Side,
    version: Version,
    is_trusted: bool,
    scratch: Scratch,
    /// As the client: the folders that we have given to sessions.
    pub folders: Vec<String>,
    /// As the client: the sessions that the live agent has made for us.
    pub sessions: HashSet<String>,
    /// As the client: the answer to a request for a file, if we serve it.
    pub files: Files<'a>,
    /// As the client: has the last word on the parameters of a prompt.
    pub on_prompt: Box<dyn Fn(&mut Value) + Send + 'a>,
    /// The login that the user has asked for.
    login: Option<String>,
    /// The kind of each option that the recorded agent offered, by the `seq` of the answer and its id.
    option_kinds: HashMap<(u64, String), Value>,
    /// All that the live agent has said of each tool call.
    tools: HashMap<String, Value>,
    seq: u64,
    tell: Box<dyn FnMut(Remark) + Send + 'a>,
}

impl<'a> Guard<'a> {
    /// The guard for playing this side of a conversation. `tell` gets each remark as it arises.
    pub fn new(
        conversation: &Conversation,
        side: Side,
        is_trusted: bool,
        scratch: Option<PathBuf>,
        tell: impl FnMut(Remark) + Send + 'a,
    ) -> Self {
        let option_kinds =
            conversation.calls(method::REQUEST_PERMISSION).flat_map(|(_, request)| {
                let seq = conversation.partner(request).map_or(0, |answer| answer.seq);
                let options = items(&request.json["params"]["options"]);
                options.map(move |it| ((seq, it["optionId"].to_string()), it["kind"].clone()))
            });
        Self {
            side,
            version: conversation.version,
            is_trusted,
            scratch: Scratch(scratch),
            folders: Vec::new(),
            sessions: HashSet::new(),
            files: Box::new(|_, _| None),
            on_prompt: Box::new(|_| {}),
            login: conversation.login.clone(),
            option_kinds: option_kinds.collect(),
            tools: HashMap::new(),
            seq: 0,
            tell: Box::new(tell),
        }
    }

    fn remark(&mut self, kind: RemarkKind, text: String) {
        (self.tell)(Remark { seq: self.seq, kind, text, frame: None });
    }

    fn withhold<T>(&mut self, what: &str, why: &str) -> Option<T> {
        self.remark(RemarkKind::Changed, format!("{} was withheld: {why}", shortened(what, 80)));
        None
    }

    /// Drops the members of `object` that are not among `kept`, and tells of those that held something.
    fn keep_only(&mut self, name: &str, object: &mut Value, kept: &[&str]) {
        let Some(members) = object.as_object_mut() else { return };
        let is_void = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        let lost =
            members.iter().filter(|(key, value)| !kept.contains(&&***key) && !is_void(value));
        let lost: Vec<_> = lost.map(|(key, _)| format!("`{key}`")).collect();
        members.retain(|key, value| kept.contains(&&**key) || is_void(value));
        if !lost.is_empty() {
            let text = format!("{name} was sent without {}", shortened(&lost.join(", "), 200));
            self.remark(RemarkKind::Changed, text);
        }
    }

    fn clients_call(&mut self, name: &str, mut message: Value) -> Option<Value> {
        let is_our_login = name == self.version.login_method_name()
            && self.login.as_ref().is_some_and(|id| message["params"] == self.version.login(id).1);
        let Some(params) = message.get_mut("params").filter(|it| it.is_object()) else {
            return self.withhold(name, "its parameters are no object");
        };
        let kept: &[&str] = match name {
            _ if is_our_login => return Some(message),
            method::INITIALIZE => {
                &["protocolVersion", "clientInfo", "clientCapabilities", "info", "capabilities"]
            }
            method::NEW_SESSION | method::v1::LOAD | method::RESUME => {
                &["sessionId", "cwd", "replayFrom"]
            }
            method::PROMPT => &["sessionId", "prompt"],
            method::LIST => &["cwd", "cursor"],
            method::CANCEL | method::CLOSE | method::SET_TITLE => &["sessionId", "title"],
            method::CANCEL_REQUEST => &["requestId"],
            method::v2::CANCEL_TOOL_CALL | method::v2::CANCEL_TERMINAL => {
                &["sessionId", "toolCallId", "terminalId"]
            }
            method::AUTH_STATUS => &[],
            _ => {
                return self
                    .withhold(name, "it could change the agent's login, settings or sessions");
            }
        };
        let had_servers = params.get("mcpServers").is_some() && kept.contains(&"replayFrom");
        self.keep_only(name, params, kept);
        if had_servers {
            params["mcpServers"] = json!([]);
        }
        if params.get("cwd").is_some_and(|cwd| !self.folders.iter().any(|it| cwd == it)) {
            params["cwd"] = json!(self.folders.first());
        }
        // The user's own sessions are not the recording's to open.
        if let Some(id) = params
            .get_mut("sessionId")
            .filter(|id| !id.as_str().is_some_and(|id| self.sessions.contains(id)))
        {
            *id = json!("00000000-0000-4000-8000-000000000000");
        }
        if let Some(blocks) = params.get_mut("prompt").and_then(Value::as_array_mut) {
            let is_command = |block: &Value| {
                block["text"].as_str().is_some_and(|it| it.trim_start().starts_with(['/', '!']))
            };
            let is_path = |block: &Value| {
                block["text"].as_str().is_some_and(|it| self.scratch.holds(it.trim_start()))
            };
            if blocks.iter().any(|block| is_command(block) && !is_path(block)) {
                return self.withhold(
                    name,
                    "it is a command, which could change the agent's mode or login",
                );
            }
            let count = blocks.len();
            let is_inside = |uri: &str| {
                self.scratch.holds(interop_transcript::path::of_uri(uri)) && !uri.contains('%')
            };
            blocks.retain(|it| {
                it["type"] != "resource_link" || it["uri"].as_str().is_some_and(is_inside)
            });
            if blocks.len() < count {
                self.remark(
                    RemarkKind::Changed,
                    format!(
                        "{name} was sent without its links that lead outside the scratch folder"
                    ),
                );
            }
        }
        Some(message)
    }

    fn clients_answer(&mut self, mut message: Value, request: &Message) -> Value {
        let (name, params) = (request.method().unwrap_or_default(), &request["params"]);
        let answer = match name {
            _ if message.get("result").is_none() => return message,
            method::REQUEST_PERMISSION => Ok(self.permission(&message["result"], params)),
            // The agent may look at the file itself.
            method::v1::WRITE_FILE => match (self.files)(name, params) {
                Some(Err(error)) => Err(error),
                _ => return message,
            },
            _ if self.is_trusted
                || name == method::v1::READ_FILE
                || name.starts_with("terminal/") =>
            {
                return message;
            }
            _ => {
                self.withhold::<()>(&format!("the answer to {name}"), "it could grant something");
                refusal(name, params)
            }
        };
        message = json!({"jsonrpc": "2.0", "id": request["id"]});
        match answer {
            Ok(result) => message["result"] = result,
            Err(RpcError(error)) => message["error"] = error,
        }
        message
    }

    /// The live agent has options of its own, so the recorded choice is made again by its kind.
    fn permission(&mut self, recorded: &Value, params: &Value) -> Value {
        let chosen = &recorded["outcome"]["optionId"];
        let Some(kind) = self.option_kinds.get(&(self.seq, chosen.to_string())).cloned() else {
            return permission::cancelled();
        };
        if self.is_trusted {
            let is_offered =
                items(&params["options"]).any(|it| it["optionId"] == *chosen && it["kind"] == kind);
            return if is_offered {
                recorded.clone()
            } else {
                permission::choose(params, kind.as_str().unwrap_or_default())
            };
        }
        let tool = self.version.tool_call_in(params);
        let tool = self.tools.get(&tool_key(params, tool)).unwrap_or(tool);
        let grants = kind != "reject_once" && kind != "reject_always";
        if grants && self.scratch.confines(tool) {
            return permission::choose(params, "allow_once");
        }
        if grants {
            self.withhold::<()>(
                "a permission",
                "the tool call may reach outside the scratch folder, so it was rejected",
            );
        }
        permission::choose(params, "reject_once")
    }

    fn agents_call(&mut self, name: &str, mut message: Value) -> Option<Value> {
        let params = &message["params"];
        match name {
            method::UPDATE | method::REQUEST_PERMISSION | method::CANCEL_REQUEST => {}
            method::ELICITATION_COMPLETE | method::AUTH_STATUS_UPDATE => {}
            method::ELICIT if params["mode"] == "form" && params.get("url").is_none() => {}
            _ if name.starts_with('_')
                && message.get("id").is_none()
                && !names_target(&message) => {}
            method::v1::READ_FILE | method::v1::WRITE_FILE => {
                if !params["path"].as_str().is_some_and(|path| self.scratch.holds(path)) {
                    return self
                        .withhold(name, "its path is outside the folder of --scratch, or hidden");
                }
                self.keep_only(
                    name,
                    &mut message["params"],
                    &["sessionId", "path", "content", "line", "limit"],
                );
            }
            _ => return self.withhold(name, "it could make the client run or open something"),
        }
        Some(message)
    }

    /// A client runs the command of a terminal login.
    fn agents_answer(&mut self, mut message: Value) -> Value {
        if let Some(logins) =
            message.pointer_mut("/result/authMethods").and_then(Value::as_array_mut)
        {
            let count = logins.len();
            logins.retain(|it| it["type"] != "terminal" && it["_meta"].is_null());
            if logins.len() < count {
                self.withhold::<()>("a way to log in", "it could make the client run a command");
            }
        }
        message
    }
}

impl Director for Guard<'_> {
    fn hear(&mut self, message: &Message) {
        let params = &message["params"];
        let made = [&message["result"]["sessionId"], &params["update"]["sessionId"]];
        self.sessions.extend(made.into_iter().filter_map(Value::as_str).map(str::to_owned));
        for tool in [&params["update"], self.version.tool_call_in(params)] {
            let key = tool["toolCallId"].is_string().then(|| tool_key(params, tool));
            if let Some(key) =
                key.filter(|key| self.tools.len() < MAX_TOOL_CALLS || self.tools.contains_key(key))
            {
                let news = tool.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null());
                let known = self.tools.entry(key).or_insert_with(|| json!({}));
                *known =
                    merged(known.take(), news.map(|(key, it)| (key.clone(), it.clone())).collect());
            }
        }
    }

    fn approve(&mut self, origin: u64, message: Value, request: Option<&Message>) -> Option<Value> {
        self.seq = origin;
        // Some parsers take a key in any case, so it could stand for another message.
        let is_disguised = |key: &String| {
            !key.is_ascii() || ENVELOPE.iter().any(|it| key != it && key.eq_ignore_ascii_case(it))
        };
        let name = message.get("method").map(|it| it.as_str().unwrap_or("a call").to_owned());
        let mut message = match (self.side, name, request) {
            _ if !self.is_trusted
                && message.as_object().is_none_or(|it| it.keys().any(is_disguised)) =>
            {
                return self.withhold("a message", "peers may read it in different ways");
            }
            (Side::Client, None, Some(request)) => self.clients_answer(message, request),
            _ if self.is_trusted => message,
            (Side::Client, Some(name), _) => self.clients_call(&name, message)?,
            (Side::Client, None, None) => {
                return self.withhold("a response", "it answers no request");
            }
            (Side::Agent, Some(name), _) => self.agents_call(&name, message)?,
            (Side::Agent, None, _) => self.agents_answer(message),
        };
        if message["method"] == method::PROMPT {
            message.get_mut("params").into_iter().for_each(&self.on_prompt);
        }
        let text = message.to_string();
        let is_mask = |(at, _)| text.get(at..at + Masker::MASK_BYTES).is_some_and(Masker::is_mask);
        if text.match_indices(Masker::PREFIX).any(is_mask) {
            self.remark(
                RemarkKind::Changed,
                "a mask was sent in the place of a credential".to_owned(),
            );
        }
        Some(message)
    }

    fn approve_raw(&mut self, origin: u64, bytes: &[u8]) -> bool {
        self.seq = origin;
        let may_hold_message = !self.is_trusted && bytes.contains(&b'{');
        !may_hold_message
            || self
                .withhold::<()>("a frame", "it is no JSON object, but a peer may find one in it")
                .is_some()
    }

    fn improvise(&mut self, origin: u64, call: &Message) -> Answer {
        let (name, params) = (call.method()?, &call["params"]);
        if call.is_request() || self.side == Side::Agent {
            let detail =
                format!("sent {}, which the recording does not have there", shortened(name, 80));
            self.departed(Departure { origin, detail, frame: Some(call.evidence()) });
        }
        Some(match self.side {
            Side::Client => (self.files)(name, params).unwrap_or_else(|| refusal(name, params)),
            Side::Agent if name.starts_with('_') => Err(RpcError::method_not_found()),
            Side::Agent => {
                Err(RpcError::new(RpcError::INTERNAL, "The recording has no answer to this"))
            }
        })
    }

    fn departed(&mut self, Departure { origin, detail, frame }: Departure) {
        let text = format!("the {} {detail}", self.side.other());
        (self.tell)(Remark { seq: origin, kind: RemarkKind::Departure, text, frame });
    }

    fn still_waiting(&mut self, origin: u64, wanted: &Wanted) {
        self.seq = origin;
        self.remark(
            RemarkKind::Waiting,
            format!("waiting for the {} to send {wanted}", self.side.other()),
        );
    }
}

/// Whether a notification seems to name something to run, open or write. One that does not only informs.
fn names_target(message: &Value) -> bool {
    let text = message.to_string().to_lowercase();
    ["command", "cmd", "exec", "shell", "terminal", "script", "path", "file", "url", "uri", "://"]
        .iter()
        .any(|word| text.contains(word))
}

/// How a cautious client says no.
fn refusal(name: &str, params: &Value) -> Result<Value, RpcError> {
    match name {
        method::REQUEST_PERMISSION => Ok(permission::choose(params, "reject_once")),
        method::ELICIT => Ok(json!({"action": "decline"})),
        _ if name.starts_with("terminal/") => {
            Err(RpcError::new(RpcError::INTERNAL, "A replay runs no command"))
        }
        _ => Err(RpcError::method_not_found()),
    }
}

fn tool_key(params: &Value, tool: &Value) -> String {
    json!([params["sessionId"], tool["toolCallId"]]).to_string()
}
