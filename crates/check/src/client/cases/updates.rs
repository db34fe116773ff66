//! Session updates: every kind, the sparse ones, and very many.

use interop_engine::{CaseResult, Stop};
use interop_protocol::{Capability, Version, content};
use serde_json::{Value, json};

use crate::client::greeting::{Greeting, MODE};
use crate::client::turn::HeldTurn;

/// Twice the queue of 1,024 that clients are known to overflow.
const BURST: usize = 2048;

pub async fn every_kind(turn: HeldTurn) -> CaseResult {
    let offered = kinds(turn.version(), turn.session()).into_iter();
    let offered: Vec<_> =
        offered.filter(|(needs, _)| needs.is_none_or(|it| turn.subject.offers(it))).collect();
    for (_, update) in &offered {
        match turn.subject.fence() {
            Ok(_) => drop(
                turn.takes(update.clone(), &format!("the update {}", update["sessionUpdate"]))
                    .await?,
            ),
            Err(_) => turn.update(update.clone()).await?,
        }
    }
    let seen = turn.survives(&format!("{} updates of every kind", offered.len())).await?;
    let seen = turn.shows_updates(seen)?;
    match turn.finish().await.shows_last_words() {
        true => Ok(seen),
        false => {
            Err(Stop::wrong("after updates of every kind, the client printed no more of the turn"))
        }
    }
}

/// Each stable kind of update, with the capability that it needs.
fn kinds(version: Version, session: &str) -> Vec<(Option<Capability>, Value)> {
    let of = |kind: &str, mut fields: Value| {
        fields["sessionUpdate"] = kind.into();
        fields
    };
    let text = content::text("A sample.");
    let chunk = |kind, block: &Value| version.chunk(kind, kind, block.clone());
    let image = content::image("image/gif", "R0lGODlhAQABAAAAACw=");
    let link = json!({"type": "resource_link", "name": "sample", "uri": "file:///acp-run/sample"});
    let tool = |status| {
        let diff = version.new_file_diff("/acp-run/sample", "b");
        let content = json!([{"type": "content", "content": text}, diff]);
        json!({"toolCallId": "sample", "title": "A sample", "kind": "edit", "status": status, "content": content})
    };
    let command = version.command("sample", "Does nothing", Some("any"));
    let child = format!("{session}-child");
    let open_to_all = [
        chunk("user_message_chunk", &text),
        chunk("agent_thought_chunk", &text),
        chunk("agent_message_chunk", &text),
        chunk("agent_message_chunk", &image),
        chunk("agent_message_chunk", &link),
        version.tool_call(tool("in_progress")),
        of("tool_call_update", tool("completed")),
        version.plain_plan(plan_entries()),
        of("available_commands_update", json!({"availableCommands": [command]})),
        of("config_option_update", json!({"configOptions": Greeting::Plain.options(version)})),
        of("session_info_update", json!({"title": "A check", "updatedAt": "2026-01-01T00:00:00Z"})),
        of("usage_update", json!({"used": 10, "size": 1000})),
    ];
    let compaction =
        |status| of("compaction_update", json!({"compactionId": "c", "status": status}));
    let on_request = [
        (Capability::Plan, plan("sample")),
        (Capability::Plan, of("plan_removed", json!({"planId": "sample"}))),
        (Capability::Notices, of("notice", json!({"severity": "info", "title": "A sample"}))),
        (Capability::Compaction, compaction("in_progress")),
        (
            Capability::Compaction,
            of("compaction_summary_chunk", json!({"compactionId": "c", "content": text})),
        ),
        (Capability::Compaction, compaction("completed")),
        (
            Capability::Subagents,
            of("subagent_update", json!({"sessionId": child, "capabilities": {"cancel": {}}})),
        ),
        (
            Capability::Subagents,
            of(
                "session_message",
                json!({"messageId": "m", "senderSessionId": session, "recipientSessionId": child}),
            ),
        ),
        (
            Capability::Subagents,
            of("session_message_chunk", json!({"messageId": "m", "content": text})),
        ),
    ];
    let on_request = on_request.map(|(needs, update)| (Some(needs), update));
    let open_to_all = open_to_all
        .into_iter()
        .chain(version.mode_update(&MODE.into()))
        .chain(super::v2::further_updates(version));
    open_to_all.map(|update| (None, update)).chain(on_request).collect()
}

fn plan_entries() -> Value {
    json!([{"content": "Check the client", "priority": "high", "status": "in_progress"}])
}

fn plan(id: &str) -> Value {
    let plan = json!({"type": "items", "planId": id, "entries": plan_entries()});
    json!({"sessionUpdate": "plan_update", "plan": plan})
}

pub async fn partial_tool_call(turn: HeldTurn) -> CaseResult {
    let call = turn.version().tool_call(json!({"toolCallId": "sparse", "title": "A sample"}));
    turn.takes_ordinary(call).await?;
    let mut update = json!({"sessionUpdate": "tool_call_update", "toolCallId": "sparse"});
    turn.update(update.clone()).await?;
    update["status"] = "completed".into();
    turn.shows_updates(
        turn.takes(update, "tool call updates with only an id, and an id and a status").await?,
    )
}

pub async fn unknown_plan(turn: HeldTurn) -> CaseResult {
    let removal = |id| json!({"sessionUpdate": "plan_removed", "planId": id});
    turn.update(plan("known")).await?;
    turn.takes_ordinary(removal("known")).await?;
    turn.shows_updates(turn.takes(removal("acp-run-none"), "the removal of an unknown plan").await?)
}

pub async fn burst(turn: HeldTurn) -> CaseResult {
    let word = |index: usize| format!("w{index:04}x");
    for index in 0..BURST {
        turn.update(turn.text_update(&format!("{} ", word(index)))).await?;
    }
    let seen = turn.shows_updates(turn.survives(&format!("{BURST} updates in a burst")).await?)?;
    // A client may wrap its lines anywhere, and frame them.
    let output: String =
        turn.finish().await.output.chars().filter(char::is_ascii_alphanumeric).collect();
    let missing = (0..BURST).filter(|&index| !output.contains(&word(index))).count();
    // A client that shows only an excerpt of a long answer has lost nothing.
    match missing {
        0 => Ok(format!("printed all {BURST} updates of a burst")),
        _ if missing > BURST * 3 / 4 || !output.contains(&word(0)) => Ok(seen),
        _ => Err(Stop::wrong(format!("its output lacks {missing} of {BURST} updates in a burst"))),
    }
}
