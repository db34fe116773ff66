//! Follows the connections of a transcript, to set each event beside the earlier ones.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, LazyLock};

use interop_protocol::method;
use interop_transcript::{Event, Frame, Side, What, without_bulk};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

use crate::happened::{Happened, Tally};
use crate::wording::{DETAIL_CHARS, NAME_CHARS, cut, joined, plain};
use crate::{Entry, Kind, events, messages};

/// Of one connection's open requests, tool calls, turns and model calls, no more than this many
/// each are kept track of.
const MAX_TRACKED: usize = 16 * 1024;
/// How many lines of standard error are kept for a crash.
const LAST_LINES: usize = 3;

/// Describes the events of one transcript, as they come.
#[derive(Debug, Default)]
pub struct Timeline {
    connections: BTreeMap<u64, Box<Connection>>,
    tally: Tally,
    /// The last session and method, to be shared by the entries that repeat them.
    names: [Arc<str>; 2],
}

/// Something that has begun and not ended.
#[derive(Debug, Clone)]
pub(crate) struct Begun {
    pub seq: u64,
    pub us: u64,
    pub name: Arc<str>,
    pub session: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub(crate) struct Connection {
    /// By who asked, and the id as JSON.
    pub requests: HashMap<(Side, String), Begun>,
    /// In version 2, the prompts that were accepted and whose session is not idle yet.
    pub turns: HashMap<Arc<str>, Begun>,
    /// By session and id. The name is the title.
    tools: HashMap<(Option<Arc<str>>, String), Begun>,
    model_calls: HashMap<u64, Begun>,
    /// The last lines of standard error, with their `seq`.
    pub stderr: VecDeque<(u64, String)>,
    /// Who closed first, and when.
    pub closed: Option<(Side, u64)>,
    /// The `seq` of the agent's exit and how it ended, unless that was in good order.
    pub crash: Option<(u64, String)>,
    is_client_gone: bool,
    is_agent_gone: bool,
}

impl Timeline {
    /// Takes the next event. Those that only steer the judge have no entry.
    pub fn describe(&mut self, event: &Event) -> Option<Entry> {
        self.tally.note_event(event);
        let is_stray = matches!(event.what, What::Stderr { .. } | What::HttpEnd { .. });
        if is_stray && !self.connections.contains_key(&event.conn) {
            return events::entry(&event.what);
        }
        let mut connection = self.connections.remove(&event.conn).unwrap_or_default();
        let entry = match &event.what {
            What::Frame(frame) => {
                Some(Entry { from: Some(frame.from), ..self.frame(&mut connection, event, frame) })
            }
            other => events::entry(other).map(|entry| connection.note(event, entry)),
        };
        let is_over = match event.what {
            What::Exit { .. } => connection.is_client_gone,
            _ => connection.is_client_gone && connection.is_agent_gone && !self.tally.is_on_stdio(),
        };
        if is_over {
            self.tally.settle(&connection);
        } else {
            self.connections.insert(event.conn, connection);
        }
        entry
    }

    /// Says that the source lacks this side's responses, so that it is not said to owe any.
    pub fn lacks_responses_of(&mut self, side: Side) {
        self.tally.unheard = Some(side);
    }

    /// What has happened so far. `now_us` is the time on the recording's clock, if it is still
    /// being made.
    pub fn happened(&self, now_us: Option<u64>) -> Happened {
        self.tally.happened(self.connections.values().map(Box::as_ref), now_us)
    }

    fn frame(&mut self, connection: &mut Connection, event: &Event, frame: &Frame) -> Entry {
        if let Some(entry) = self.text_chunk(&frame.text) {
            return entry;
        }
        // A gist needs each member of the message, its parameters and its update, and the start of the rest.
        let text = without_bulk(&frame.text, |depth, _| depth > 2);
        let message: Value = text.and_then(|it| serde_json::from_slice(&it)).unwrap_or_default();
        let id = message.get("id").map(|id| cut(&id.to_string(), DETAIL_CHARS));
        let is_response = message.get("result").or(message.get("error")).is_some();
        let entry = if let Some(name) = message["method"].as_str() {
            self.call(connection, event, frame.from, name, &message["params"], id.as_deref())
        } else if is_response {
            let key = (frame.from.other(), id.clone().unwrap_or_default());
            let request = connection.requests.remove(&key);
            self.response(connection, event, frame.from, request, &message)
        } else {
            let label = match message {
                Value::Null => "not JSON",
                Value::Array(_) => "a batch",
                _ => "not a message",
            };
            Entry::new(Kind::Unreadable, label, cut(&frame.text.lossy(), DETAIL_CHARS))
        };
        Entry { id, ..entry }
    }

    /// Most frames are chunks of text, and are read without building their JSON.
    fn text_chunk(&mut self, frame: &[u8]) -> Option<Entry> {
        static SIGN: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("_chunk\""));
        SIGN.find(frame)?;
        let TextChunk { method: name, params, id: None } = serde_json::from_slice(frame).ok()?
        else {
            return None;
        };
        let ChunkUpdate { session_update: kind, message_id, content } = params.update;
        let is_text = ["agent_message_chunk", "agent_thought_chunk", "user_message_chunk"];
        (name == method::UPDATE && is_text.contains(&kind)).then(|| Entry {
            session: Some(self.shared(0, params.session_id)),
            method: Some(self.shared(1, name)),
            chunk_of: Some(cut(message_id.unwrap_or_default(), DETAIL_CHARS)),
            ..Entry::new(messages::text_kind(kind), kind, content.text)
        })
    }

    fn shared(&mut self, slot: usize, name: &str) -> Arc<str> {
        if *self.names[slot] != *name {
            self.names[slot] = cut(name, DETAIL_CHARS).into();
        }
        Arc::clone(&self.names[slot])
    }

    fn call(
        &mut self,
        connection: &mut Connection,
        event: &Event,
        from: Side,
        name: &str,
        params: &Value,
        id: Option<&str>,
    ) -> Entry {
        let session = params["sessionId"].as_str().map(|session| self.shared(0, session));
        let begun = Begun { seq: event.seq, us: event.us, name: self.shared(1, name), session };
        let update = &params["update"];
        let entry = match update["sessionUpdate"].as_str().filter(|_| name == method::UPDATE) {
            Some(kind) if kind.starts_with("tool_call") => connection.tool(&begun, kind, update),
            Some(kind) => {
                let ends_turn = kind == "state_update" && update["state"] == "idle";
                let session = begun.session.as_ref().filter(|_| ends_turn);
                let turn = session.and_then(|session| connection.turns.remove(session));
                if ends_turn {
                    self.tally.note_end_of_turn(event.seq, update);
                }
                let took_us = turn.map(|turn| event.us.saturating_sub(turn.us));
                Entry { took_us, ..messages::update(kind, update) }
            }
            None => {
                self.tally.note_call(name, params);
                let kind = if id.is_some() { Kind::Request } else { Kind::Notification };
                let detail = match params["_meta"].get("acp-run/inferred") {
                    Some(_) => "not in the log; inferred from its answer".to_owned(),
                    None => messages::call(name, params),
                };
                Entry::new(kind, cut(name, NAME_CHARS), detail)
            }
        };
        if let Some(id) = id.filter(|_| connection.requests.len() < MAX_TRACKED) {
            connection.requests.insert((from, id.to_owned()), begun.clone());
            // The idle update may overtake the prompt's response, so the turn begins here.
            if let Some(session) = begun.session.clone().filter(|_| name == method::PROMPT) {
                connection.turns.entry(session).or_insert_with(|| begun.clone());
            }
        }
        Entry { session: begun.session, method: Some(begun.name), ..entry }
    }

    fn response(
        &mut self,
        connection: &mut Connection,
        event: &Event,
        from: Side,
        request: Option<Begun>,
        message: &Value,
    ) -> Entry {
        let name = request.as_ref().map(|it| cut(&it.name, NAME_CHARS)).unwrap_or_default();
        let (result, error) = (&message["result"], &message["error"]);
        let (kind, word, detail) = match error {
            Value::Null => (Kind::Result, "result", messages::result(&name, result)),
            error => (Kind::Error, "error", messages::error(error)),
        };
        let is_accepted = result["messageId"].is_string() && result["stopReason"].is_null();
        let ends_turn =
            name == method::PROMPT && !is_accepted || name == method::CLOSE && kind == Kind::Result;
        let session = request.as_ref().and_then(|it| it.session.clone());
        if let Some(session) = session.as_ref().filter(|_| ends_turn) {
            connection.turns.remove(session);
        }
        match kind {
            Kind::Error => self.tally.note_error(event.seq, from, &name, &detail),
            _ => self.tally.note_result(event.seq, &name, result),
        }
        Entry {
            session: result["sessionId"].as_str().map(|it| self.shared(0, it)).or(session),
            answers: request.as_ref().map(|it| it.seq),
            took_us: request.as_ref().map(|it| event.us.saturating_sub(it.us)),
            method: request.map(|it| it.name),
            ..Entry::new(kind, joined([name, word.to_owned()], " "), detail)
        }
    }
}

impl Connection {
    /// Follows an event that is no frame.
    fn note(&mut self, event: &Event, mut entry: Entry) -> Entry {
        match &event.what {
            What::Stderr { .. } if !entry.detail.trim().is_empty() => {
                if self.stderr.len() == LAST_LINES {
                    self.stderr.pop_front();
                }
                self.stderr.push_back((event.seq, entry.detail.clone()));
            }
            &What::Close { by, .. } => {
                self.closed.get_or_insert((by, event.us));
                self.is_client_gone |= by == Side::Client;
                self.is_agent_gone |= by == Side::Agent;
            }
            &What::Exit { code, signal, killed } => {
                let (first, _) = *self.closed.get_or_insert((Side::Agent, event.us));
                let owes = self.requests.keys().any(|(asker, _)| *asker == Side::Client);
                let is_early = first == Side::Agent && (owes || !self.turns.is_empty());
                // SIGHUP, SIGINT and SIGTERM ask a process to stop.
                let was_stopped = killed || matches!(signal, Some(1 | 2 | 15));
                if !was_stopped && (code != Some(0) || is_early) {
                    self.crash = Some((event.seq, events::ending(code, signal)));
                }
            }
            What::ModelRequest(request) if self.model_calls.len() < MAX_TRACKED => {
                let begun = Begun { seq: event.seq, us: event.us, name: "".into(), session: None };
                self.model_calls.insert(request.call, begun);
            }
            What::ModelReply(reply) => {
                let request = self.model_calls.remove(&reply.call);
                entry.answers = request.as_ref().map(|it| it.seq);
                entry.took_us = request.map(|it| event.us.saturating_sub(it.us));
            }
            _ => {}
        }
        entry
    }

    /// An update may give no more than the id of its tool call, so the title is remembered.
    fn tool(&mut self, now: &Begun, kind: &str, update: &Value) -> Entry {
        let id = plain(&update["toolCallId"]);
        let key = (now.session.clone(), id.clone());
        let mut tool = self.tools.remove(&key).unwrap_or(Begun { name: id.into(), ..now.clone() });
        if let Some(title) = update["title"].as_str() {
            tool.name = cut(title, NAME_CHARS).into();
        }
        let status = plain(&update["status"]);
        let is_over = ["completed", "failed", "cancelled"].contains(&&*status);
        let took_us = (is_over && tool.seq != now.seq).then(|| now.us.saturating_sub(tool.us));
        let state = joined([plain(&update["kind"]), status], ", ");
        let state = if state.is_empty() { state } else { format!("[{state}]") };
        let detail = joined(
            [joined([tool.name.to_string(), state], " "), messages::tool_news(update)],
            ": ",
        );
        if !is_over && self.tools.len() < MAX_TRACKED {
            self.tools.insert(key, tool);
        }
        Entry { took_us, ..Entry::new(Kind::Tool, cut(kind, NAME_CHARS), detail) }
    }
}

#[derive(Deserialize)]
struct TextChunk<'a> {
    id: Option<serde::de::IgnoredAny>,
    method: &'a str,
    #[serde(borrow)]
    params: ChunkParams<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChunkParams<'a> {
    session_id: &'a str,
    #[serde(borrow)]
    update: ChunkUpdate<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChunkUpdate<'a> {
    session_update: &'a str,
    message_id: Option<&'a str>,
    #[serde(borrow)]
    content: ChunkContent<'a>,
}

#[derive(Deserialize)]
struct ChunkContent<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}
