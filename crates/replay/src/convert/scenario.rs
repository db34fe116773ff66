//! The client's side of a conversation as a scenario file.

use std::collections::{BTreeMap, HashSet};
use std::sync::mpsc;

use interop_engine::Director;
use interop_protocol::method;
use interop_transcript::Side;
use interop_transcript::path::with_slashes;
use serde_json::{Value, json};

use super::{Variables, yaml};
use crate::conversation::Recorded;
use crate::{Conversation, Guard, Remark, RemarkKind, items};

/// The endings that a scenario is to expect again. Any other is the fault that it is to catch.
const STOP_REASONS: [&str; 3] = ["max_tokens", "max_turn_requests", "refusal"];

/// A turn for each prompt, which expects what the agent did in it. Unless the recording is trusted,
/// every permission is rejected, and a comment says so.
pub fn scenario(conversation: &Conversation, is_trusted: bool) -> Result<String, String> {
    let (sender, remarks) = mpsc::channel();
    let tell = sender.clone();
    let mut guard =
        Guard::new(conversation, Side::Client, is_trusted, None, move |it| drop(tell.send(it)));
    let variables = Variables::of(conversation);
    let (mut turns, mut last_session) = (Vec::new(), None);
    for (index, prompt) in conversation
        .calls(method::PROMPT)
        .filter(|(_, it)| it.json["params"]["prompt"] != json!([]))
    {
        let Some(message) = guard.approve(prompt.seq, prompt.json.clone(), None) else { continue };
        let mut turn = json!({});
        if last_session.replace(prompt.session()).is_some_and(|last| last != prompt.session()) {
            turn["session"] = json!("new");
        }
        turn["prompt"] =
            variables.fit(match &items(&message["params"]["prompt"]).collect::<Vec<_>>()[..] {
                [block] if block["text"].is_string() => &block["text"],
                _ => &message["params"]["prompt"],
            });
        let (mut expect, mut kinds) = (Vec::new(), HashSet::new());
        let mut ending = conversation.partner(prompt).map_or(&Value::Null, |it| &it.json["result"]);
        for message in during(conversation, index) {
            let kind =
                message.update()["sessionUpdate"].as_str().or(message.method()).unwrap_or_default();
            let is_expected = [
                "agent_message_chunk",
                conversation.version.tool_call_kind(),
                method::REQUEST_PERMISSION,
            ];
            if is_expected.contains(&kind) && kinds.insert(kind) {
                expect.push(json!({"kind": kind}));
            }
            if kind == method::CANCEL {
                turn["cancel"] =
                    expect.last().map_or(json!({"afterMs": 0}), |last| json!({"after": last}));
            } else if message.is_idle() {
                ending = message.update();
            } else if kind == method::REQUEST_PERMISSION && turn.get("answers").is_none() {
                let answer = match choice(conversation, message) {
                    None => json!({"when": {"kind": kind}, "hold": true}),
                    Some(choice) if is_trusted => json!({"when": {"kind": kind}, "choose": choice}),
                    Some(choice) => {
                        let text =
                            format!("the permission got `{choice}`; here it gets `reject_once`");
                        let remark = Remark {
                            seq: message.seq,
                            kind: RemarkKind::Changed,
                            text,
                            frame: None,
                        };
                        drop((choice != "reject_once").then(|| sender.send(remark)));
                        json!({"when": {"kind": kind}, "choose": "reject_once"})
                    }
                };
                turn["answers"] = json!([answer]);
            }
        }
        // A request that is held with no cancel to end it would only make the scenario hang.
        if turn["answers"][0]["hold"] == true && turn.get("cancel").is_none() {
            turn["answers"] =
                json!([{"when": {"kind": method::REQUEST_PERMISSION}, "choose": "reject_once"}]);
        }
        turn["expect"] = expect.into();
        if STOP_REASONS.iter().any(|reason| ending["stopReason"] == *reason) {
            turn["stopReason"] = ending["stopReason"].clone();
        }
        turns.push(turn);
    }
    if turns.is_empty() {
        return Err(
            "a scenario needs a prompt, and the recording has none that may be sent".to_owned()
        );
    }
    let mut file = json!({"protocol": conversation.version.number()});
    let files = files(conversation);
    if !files.is_empty() {
        file["files"] = json!(files);
    }
    file["turns"] = turns.into();
    yaml(&file, remarks.try_iter())
}

/// The calls in a prompt's session, up to its next prompt.
fn during(conversation: &Conversation, prompt: usize) -> impl Iterator<Item = &Recorded> {
    let (session, later) =
        (conversation.messages[prompt].session(), &conversation.messages[prompt + 1..]);
    let is_answered_at_end = conversation.version == interop_protocol::Version::V1;
    let end = conversation.messages[prompt].partner.filter(|_| is_answered_at_end);
    let later = later.iter().take(end.map_or(usize::MAX, |end| end - prompt));
    let mut is_over = false;
    later.filter(move |it| it.session() == session).take_while(move |it| {
        !std::mem::replace(&mut is_over, it.is_idle()) && it.method() != Some(method::PROMPT)
    })
}

/// The kind of the option that a request for permission got.
fn choice<'a>(conversation: &Conversation, request: &'a Recorded) -> Option<&'a str> {
    let chosen = conversation.partner(request)?.json.pointer("/result/outcome/optionId")?;
    items(&request.json["params"]["options"]).find(|it| it["optionId"] == *chosen)?["kind"].as_str()
}

/// The files of the session's folder that the agent read, as they first were. A hidden one could make
/// an agent run a command.
fn files(conversation: &Conversation) -> BTreeMap<String, &str> {
    let (mut files, folders) = (BTreeMap::new(), conversation.folders());
    for (_, request) in conversation.calls(method::v1::READ_FILE) {
        let path = request.json["params"]["path"].as_str().unwrap_or_default();
        let path = with_slashes(path);
        let name =
            folders.iter().find_map(|it| path.strip_prefix(&with_slashes(it))?.strip_prefix('/'));
        let name = name
            .filter(|name| name.split('/').all(|part| !part.is_empty() && !part.starts_with('.')));
        let text =
            conversation.partner(request).and_then(|it| it.json["result"]["content"].as_str());
        if let Some((name, text)) = name.zip(text) {
            files.entry(name.to_owned()).or_insert(text);
        }
    }
    files
}
