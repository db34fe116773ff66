//! The agent's side of a conversation as an agent script.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc;

use interop_engine::Director;
use interop_protocol::{Version, method};
use interop_transcript::Side;
use serde_json::{Value, json};

use super::{Variables, yaml};
use crate::conversation::Recorded;
use crate::{Conversation, Guard};

/// A reply for each of the client's requests. Unless the recording is trusted, it lacks what a replay
/// would withhold, and comments say so.
pub fn script(conversation: &Conversation, is_trusted: bool) -> Result<String, String> {
    let (sender, remarks) = mpsc::channel();
    let mut guard =
        Guard::new(conversation, Side::Agent, is_trusted, None, move |it| drop(sender.send(it)));
    let variables = Variables::of(conversation);
    // Each with the index of its request among the messages.
    let mut replies: Vec<(usize, &Recorded, Vec<Value>)> = Vec::new();
    let mut reply_in = HashMap::new();
    for (index, message) in conversation.messages.iter().enumerate() {
        let of_session = message.session().and_then(|session| reply_in.get(session)).copied();
        if message.from == Side::Client {
            if message.is_request() {
                let leads = matches!(
                    message.method(),
                    Some(method::PROMPT | method::v1::LOAD | method::RESUME)
                );
                reply_in.extend(message.session().filter(|_| leads).map(|it| (it, replies.len())));
                replies.push((index, message, Vec::new()));
            } else if let Some(at) = of_session.filter(|_| message.method() == Some(method::CANCEL))
            {
                replies[at].2.push(json!("hold"));
            }
            continue;
        }
        let asked = message
            .partner
            .and_then(|request| replies.binary_search_by_key(&request, |it| it.0).ok());
        let asked = asked.filter(|_| message.is_response());
        let Some(at) = asked.or(of_session).or(replies.len().checked_sub(1)) else { continue };
        reply_in.extend(message.json["result"]["sessionId"].as_str().map(|session| (session, at)));
        let (_, request, steps) = &mut replies[at];
        let step = match &message.raw {
            Some(raw) => guard
                .approve_raw(message.seq, raw)
                .then(|| variables.fit(&json!({"raw": raw.lossy()}))),
            None if message.is_response() && asked.is_none() => None,
            None => guard
                .approve(message.seq, message.json.clone(), None)
                .and_then(|json| step(conversation.version, request, &json))
                .map(|step| variables.fit(&step)),
        };
        steps.extend(step);
    }
    if let Some((_, _, steps)) = replies.last_mut().filter(|_| conversation.agents_exit.is_some()) {
        steps.push(json!("disconnect"));
    }
    let mut is_repeated = HashSet::new();
    let replies = replies.into_iter().rev().map(|(_, request, mut steps)| {
        if request.partner.is_none() && conversation.agents_exit.is_none() {
            steps.push(json!("hold"));
        }
        let mut reply = json!({"when": {"kind": request.method()}});
        // The last reply to a method serves all further calls of it.
        if !is_repeated.insert(request.method()) {
            reply["once"] = json!(true);
        }
        if steps.iter().any(|step| step == "hold") {
            reply["ignoreCancel"] = json!(true);
        }
        reply["steps"] = steps.into();
        reply
    });
    let mut replies: Vec<_> = replies.collect();
    replies.reverse();
    yaml(
        &json!({"protocol": conversation.version.number(), "replies": replies}),
        remarks.try_iter(),
    )
}

/// The step that sends a message, unless a script's agent does so by itself.
fn step(version: Version, request: &Recorded, message: &Value) -> Option<Value> {
    let (update, result) = (&message["params"]["update"], &message["result"]);
    let in_turn = request.method() == Some(method::PROMPT);
    let is_accepted = in_turn && version == Version::V2;
    let kind = update["sessionUpdate"].as_str().filter(|_| message["method"] == method::UPDATE);
    let text = update["content"].get("text").filter(|it| it.is_string());
    Some(match (kind, text) {
        (Some("agent_message_chunk"), Some(text)) => json!({"say": text}),
        (Some("agent_thought_chunk"), Some(text)) => json!({"think": text}),
        (Some("user_message"), _) if is_accepted => return None,
        (Some("state_update"), _) if is_accepted && update["error"].is_null() => {
            json!({"stop": update.get("stopReason")?})
        }
        (Some(_), _) => json!({"update": update}),
        _ if message["method"].is_string() => {
            let mut params = message["params"].as_object().cloned().unwrap_or_default();
            params.shift_remove("sessionId");
            let step = if message.get("id").is_some() { "request" } else { "notify" };
            json!({step: {"method": message["method"], "params": params}})
        }
        _ if message["error"].is_object() => json!({"error": message["error"]}),
        _ if is_accepted => return None,
        _ if in_turn && result["stopReason"].is_string() => json!({"stop": result["stopReason"]}),
        _ => json!({"result": result}),
    })
}
