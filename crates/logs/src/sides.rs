//! Works out who sent each message, and what the client must have asked if a log lacks its side.

use std::collections::HashMap;
use std::sync::LazyLock;

use interop_judge::vocabulary;
use interop_protocol::{Version, merged, method};
use interop_transcript::Side;
use serde_json::{Value, json};

use crate::{Body, INFERRED, Item, Shape};

/// Who sends each method that only one side sends.
static SENDERS: LazyLock<HashMap<String, Option<Side>>> = LazyLock::new(|| {
    let mut senders = HashMap::new();
    for (version, server) in
        Version::ALL.into_iter().flat_map(|it| [(it, Side::Agent), (it, Side::Client)])
    {
        for name in vocabulary::methods(version, server) {
            let sender = senders.entry(name).or_insert(Some(server.other()));
            *sender = sender.filter(|&sender| sender != server);
        }
    }
    senders
});

/// The side that sends this call, if the protocol says.
pub fn sender(message: &Value) -> Option<Side> {
    *SENDERS.get(message["method"].as_str()?)?
}

/// The version of a log that has no handshake, by what only version 2 has.
pub fn version_of_excerpt(items: &[Item]) -> Option<Version> {
    let messages = || items.iter().map(Item::message).filter(|it| it.is_object());
    let is_later = |message: &Value| {
        let (params, result) = (&message["params"], &message["result"]);
        ["state_update", "user_message", "agent_message"]
            .iter()
            .any(|it| params["update"]["sessionUpdate"] == *it)
            || result["messageId"].is_string() && result["stopReason"].is_null()
            || [result, &params["update"]]
                .iter()
                .any(|it| it["configOptions"][0]["configId"].is_string())
            || params.get("subject").or(params.get("replayFrom")).is_some()
    };
    let is_excerpt =
        messages().next().is_some() && messages().all(|it| it["method"] != method::INITIALIZE);
    is_excerpt.then(|| if messages().any(is_later) { Version::V2 } else { Version::V1 })
}

/// An agent's own log may use the markers of an editor's, the other way round.
pub fn turn_round_if_agents(items: &mut [Item]) {
    let is_relative = |item: &&Item| matches!(item.shape, Shape::JetBrains | Shape::CodeCompanion);
    let calls = items.iter().filter(is_relative);
    let votes =
        calls.filter_map(|item| Some(if sender(item.message())? == item.from? { 1 } else { -1 }));
    if votes.sum::<i64>() < 0 {
        items.iter_mut().for_each(|item| item.from = item.from.map(Side::other));
    }
}

/// Gives each bare message its sender. A call's method tells it, and the open requests that of a
/// response.
pub fn infer_senders(items: &mut [Item]) {
    // By who asked and the id: the request's position, and whether it is a prompt.
    let mut open: HashMap<(Side, String), (usize, bool)> = HashMap::new();
    // An extension that comes in a turn is most likely the agent's.
    let mut is_in_turn = false;
    let has_client = items.iter().any(|item| sender(item.message()) == Some(Side::Client));
    for (position, item) in items.iter_mut().enumerate() {
        let message = item.message();
        let asked = |side, id: &Value| open.get(&(side, id.to_string())).copied();
        let [clients, agents] = [Side::Client, Side::Agent].map(|side| asked(side, &message["id"]));
        let result = &message["result"];
        let ends_prompt = result.get("stopReason").or(result.get("messageId")).is_some();
        let (from, is_sure) = match (message["method"].as_str(), sender(message), clients, agents) {
            (_, Some(sender), ..) => (sender, true),
            _ if !has_client => (Side::Agent, true),
            (Some(method::CANCEL_REQUEST), ..) => {
                let id = &message["params"]["requestId"];
                let [clients, agents] = [Side::Client, Side::Agent].map(|side| asked(side, id));
                (
                    if agents > clients { Side::Agent } else { Side::Client },
                    clients.xor(agents).is_some(),
                )
            }
            (Some(_), _, Some(_), None) => (Side::Agent, true),
            (Some(_), ..) => (if is_in_turn { Side::Agent } else { Side::Client }, false),
            (None, _, Some((_, true)), Some(_)) if ends_prompt => (Side::Agent, true),
            // If both sides have the id open, the later request is answered first.
            (None, ..) if agents > clients => {
                (Side::Client, clients.is_none() || !result.is_null())
            }
            (None, ..) => (Side::Agent, clients.is_some()),
        };
        let is_prompt = message["method"] == method::PROMPT;
        match (message.get("method"), message.get("id")) {
            (Some(_), Some(id)) => drop(open.insert((from, id.to_string()), (position, is_prompt))),
            (None, Some(id)) => drop(open.remove(&(from.other(), id.to_string()))),
            _ => {}
        }
        let is_idle = message["params"]["update"]["state"] == "idle";
        is_in_turn = is_prompt || is_in_turn && !is_idle && result.get("stopReason").is_none();
        (item.from, item.is_unsure) = (Some(from), item.is_unsure || !is_sure);
    }
}

/// Adds the requests that the results of an agent's own output imply. Each goes before all that the
/// agent sent since its last response.
pub fn infer_requests(items: Vec<Item>) -> Vec<Item> {
    let (mut all, mut since_response) = (Vec::new(), Vec::new());
    let (mut version, mut session) = (Version::V1, "unknown".to_owned());
    for item in items {
        let message = item.message();
        let result = &message["result"];
        if let Some(id) = message["params"]["sessionId"].as_str().or(result["sessionId"].as_str()) {
            id.clone_into(&mut session);
        }
        if message.get("method").is_some() || message.get("id").is_none() {
            since_response.push(item);
            continue;
        }
        let call = if let Some(number) = result.get("protocolVersion") {
            version = number.as_i64().and_then(Version::of).unwrap_or_default();
            Some(version.initialize("", version.advertise_all(Side::Client))).map(
                |(name, params)| {
                    (
                        name,
                        merged(
                            params,
                            json!({version.info_key(Side::Client): {"name": "", "version": ""}}),
                        ),
                    )
                },
            )
        } else if result.get("sessionId").is_some() {
            Some(version.new_session("/"))
        } else {
            let is_prompts = result.get("stopReason").or(result.get("messageId")).is_some();
            is_prompts.then(|| version.prompt(&session, Vec::new()))
        };
        all.extend(call.map(|(name, params)| {
            let params = merged(params, json!({"_meta": {INFERRED: true}}));
            let request =
                json!({"jsonrpc": "2.0", "id": message["id"], "method": name, "params": params});
            let us = since_response.first().unwrap_or(&item).us;
            Item {
                from: Some(Side::Client),
                us,
                body: Body::Message(request),
                is_unsure: true,
                ..item
            }
        }));
        all.append(&mut since_response);
        all.push(item);
    }
    all.append(&mut since_response);
    all
}
