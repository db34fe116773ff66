//! A prompt: how it is checked, held, inserted and replayed.

use std::collections::VecDeque;
use std::sync::Arc;

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Error, Responder, Result};
use interop_contract::Directive;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::directives::{self, Turn};
use super::work::{Work, state, stopped};
use super::{Peer, Router};
use crate::agent::store::{Remembered, Store};
use crate::agent::turn::refusal;
use crate::message::invalid;

const MAX_KEY_CHARS: usize = 255;
const ECHO: &str = "echo: ";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    session_id: SessionId,
    prompt: Vec<Value>,
    idempotency_key: Option<Arc<str>>,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

/// A prompt that the agent has accepted.
pub struct Prompt {
    pub peer: Arc<Peer>,
    pub session: SessionId,
    blocks: Vec<Value>,
    key: Option<Arc<str>>,
    pub meta: Option<Value>,
    pub audience: Value,
    pub last_extension_notification: Option<Arc<str>>,
}

/// A prompt that waits for the session's work to end.
pub struct Held {
    prompt: Prompt,
    responder: Responder,
    /// Tells it from the others, and its watcher when it has left the queue.
    ticket: Arc<CancellationToken>,
    _leaving: DropGuard,
}

impl Router {
    pub(super) fn prompt(&self, request: Request, responder: Responder) -> Result<()> {
        let Request { session_id: session, prompt: blocks, idempotency_key: key, meta } = request;
        let mut store = self.peer.agent.store();
        let open = store.open(&session)?;
        if key.as_ref().is_some_and(|key| key.is_empty() || key.chars().count() > MAX_KEY_CHARS) {
            return Err(invalid(&format!(
                "idempotencyKey must have 1 to {MAX_KEY_CHARS} characters"
            )));
        }
        if key.is_some()
            && let Some(first) = open.history.iter().rfind(|earlier| earlier.key == key)
        {
            return responder.respond(inserted(first.number));
        }
        let first = blocks.first().ok_or_else(|| invalid("the prompt is empty"))?;
        let prompt = Prompt {
            peer: self.peer.clone(),
            session,
            audience: first["annotations"]["audience"].clone(),
            blocks: blocks.into_iter().map(known_members).collect::<Result<_>>()?,
            key,
            meta: meta.is_object().then_some(meta),
            last_extension_notification: self.last_extension_notification.clone(),
        };
        directives::check(&prompt.directive()?)?;
        self.peer.tasks.require_room()?;
        match &mut open.work {
            Some(work) => hold(work, prompt, responder),
            None => insert(&mut store, prompt, responder, &mut VecDeque::new()),
        }
    }
}

impl Prompt {
    pub fn directive(&self) -> Result<Directive<'_>> {
        Directive::parse(first_text(&self.blocks)).map_err(refusal)
    }
}

impl Held {
    pub fn refuse(self) {
        let _ = self.responder.respond_with_error(Error::request_cancelled());
    }
}

/// A block of a type that the agent takes. The echo must not repeat what it does not understand.
fn known_members(mut block: Value) -> Result<Value> {
    let (required, optional): (&[&str], &[&str]) = match block["type"].as_str() {
        Some("text") => (&["type", "text"], &[]),
        Some("resource_link") => (&["type", "name", "uri"], &["title", "description", "mimeType"]),
        _ => return Err(invalid("a block must be a text or a resource_link")),
    };
    let mut known = Map::new();
    for key in required.iter().chain(optional) {
        match block[key].take() {
            text @ Value::String(_) => _ = known.insert((*key).to_owned(), text),
            _ if required.contains(key) => {
                return Err(invalid(&format!("a block lacks its {key}")));
            }
            _ => {}
        }
    }
    Ok(known.into())
}

fn first_text(blocks: &[Value]) -> &str {
    blocks.iter().find_map(|block| block["text"].as_str()).unwrap_or_default()
}

/// Queues a prompt. `$/cancel_request`, or the end of its client's input, takes it out again.
fn hold(work: &mut Work, prompt: Prompt, responder: Responder) -> Result<()> {
    let (peer, session) = (prompt.peer.clone(), prompt.session.clone());
    let (agent, input_ended) = (peer.agent.clone(), peer.tasks.input_ended());
    let (withdrawal, ticket) = (responder.cancellation(), Arc::new(CancellationToken::new()));
    let _leaving = CancellationToken::clone(&ticket).drop_guard();
    work.held.push_back(Held { prompt, responder, ticket: ticket.clone(), _leaving });
    peer.tasks.run(&peer.cx, async move {
        tokio::select! {
            biased;
            () = ticket.cancelled() => return Ok(()),
            () = withdrawal.cancelled() => {}
            () = input_ended => {}
        }
        if let Ok(session) = agent.store().any(&session)
            && let Some(work) = &mut session.work
            && let Some(at) = work.held.iter().position(|it| Arc::ptr_eq(&it.ticket, &ticket))
            && let Some(held) = work.held.remove(at)
        {
            held.refuse();
        }
        Ok(())
    })
}

/// Inserts the prompts that were held in a session that is now idle, until one starts work.
pub fn release(store: &mut Store, mut held: VecDeque<Held>) {
    while let Some(Held { prompt, responder, .. }) = held.pop_front() {
        // This fails only if the prompt's own connection has ended.
        let _ = insert(store, prompt, responder, &mut held);
    }
}

/// Adds a prompt to the conversation and starts its work, which takes over those `behind` it.
fn insert(
    store: &mut Store,
    prompt: Prompt,
    responder: Responder,
    behind: &mut VecDeque<Held>,
) -> Result<()> {
    let (peer, session) = (&prompt.peer, &prompt.session);
    let blocks = serde_json::to_string(&prompt.blocks)?.into();
    let number = store.remember(session, blocks, prompt.key.clone(), None);
    let directive = prompt.directive()?;
    peer.update(session, message("user", number, prompt.blocks.clone()));
    peer.update(session, state("running"));
    let mut result = inserted(number);
    if let (Directive::Meta, Some(meta)) = (&directive, &prompt.meta) {
        result["_meta"] = meta.clone();
    }
    let answered = responder.respond(result);
    if prompt.key.is_some() {
        let (retries, others) = behind.drain(..).partition(|held| held.prompt.key == prompt.key);
        *behind = others;
        for retry in retries as VecDeque<Held> {
            let _ = retry.responder.respond(inserted(number));
        }
    }
    answered?;
    if let Directive::Echo(text) = directive {
        peer.update(session, chunk(number, ECHO));
        peer.update(session, chunk(number, text));
        // Plain text is what load tests send, and needs no task.
        if peer.agent.think_time.is_zero() {
            peer.update(session, stopped("end_turn"));
            return Ok(());
        }
    }
    let mut work =
        Work::new(number, session.clone(), peer.clone(), directives::on_cancel(&directive));
    let (peer, open) = (peer.clone(), store.open(session)?);
    peer.tasks.run(&peer.cx, Turn::new(prompt, number).play(work.stopping()))?;
    work.held = std::mem::take(behind);
    open.work = Some(Box::new(work));
    Ok(())
}

/// Sends an earlier turn again: the user's message, then its echo if it had one.
pub fn replay(prompt: &Remembered, send: impl Fn(Value)) -> Result<()> {
    let blocks: Vec<Value> = serde_json::from_str(&prompt.blocks)?;
    if blocks.is_empty() {
        return Ok(());
    }
    send(message("user", prompt.number, blocks.clone()));
    if let Ok(Directive::Echo(text)) = Directive::parse(first_text(&blocks)) {
        send(message("agent", prompt.number, vec![text_block(ECHO), text_block(text)]));
    }
    Ok(())
}

/// The id of one of the messages that belong to the prompt with this number.
pub fn message_id(role: &str, number: u64) -> String {
    format!("{role}-{number}")
}

/// A piece of the answer to the prompt with this number.
pub fn chunk(number: u64, text: impl Into<String>) -> Value {
    let id = message_id("agent", number);
    let mut chunk = json!({"sessionUpdate": "agent_message_chunk", "messageId": id});
    chunk["content"] = text_block(text);
    chunk
}

fn inserted(number: u64) -> Value {
    json!({"messageId": message_id("user", number)})
}

fn message(role: &str, number: u64, content: Vec<Value>) -> Value {
    let (kind, id) = (format!("{role}_message"), message_id(role, number));
    let mut message = json!({"sessionUpdate": kind, "messageId": id});
    message["content"] = content.into();
    message
}

fn text_block(text: impl Into<String>) -> Value {
    let mut block = json!({"type": "text"});
    block["text"] = Value::String(text.into());
    block
}
