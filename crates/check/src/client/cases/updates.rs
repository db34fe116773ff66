//! Session updates: every kind, the sparse ones, and very many.

use interop_engine::{CaseResult, Stop};
use interop_judge::shapes::Choice;
use interop_protocol::{Capability, Version, content};
use serde_json::{Value, json};

use crate::client::greeting::{Greeting, MODE};
use crate::client::lane::Context;
use crate::client::sweep::{Probe, Sweep, update};
use crate::client::turn::HeldTurn;
use crate::samples::SENDING;

/// Twice the queue of 1,024 that clients are known to overflow.
const BURST: usize = 2048;

pub async fn every_kind(cx: Context) -> Result<(), Stop> {
    let turn = cx.plain_turn().await?;
    let mut probes = vec![Probe::new(
        "plain text".to_owned(),
        any_update(),
        vec![update(turn.text_update("."))],
    )];
    for updates in kinds(turn.version(), turn.session()) {
        if capability_for(&updates[0]).is_some_and(|it| !turn.subject.offers(it)) {
            continue;
        }
        let block = updates[0]["content"]["type"].as_str().filter(|it| *it != "text");
        let mut kinds: Vec<_> = updates
            .iter()
            .map(|it| format!("`{}`", it["sessionUpdate"].as_str().unwrap_or_default()))
            .collect();
        kinds.dedup();
        let (what, choice) = match block {
            Some(block) => {
                (format!("a block of type `{block}`"), Choice::arm("ContentBlock", block))
            }
            None => (format!("the update {}", kinds.join(", then ")), kind_of(&updates[0])),
        };
        let choices = updates.iter().map(kind_of).chain([choice.clone(), any_update()]).collect();
        probes.push(Probe {
            choices,
            ..Probe::new(what, choice, updates.into_iter().map(update).collect())
        });
    }
    let swept = Sweep::of_updates(&cx).await?.run(probes).await?;
    swept.judge(&cx, "prompt.12", |_| turn.shows_updates("took updates of every kind".to_owned()))
}

/// Stands for a client that takes no update at all.
pub fn any_update() -> Choice {
    Choice::arm("SessionNotification", "any")
}

/// The choice of this update's kind.
pub fn kind_of(update: &Value) -> Choice {
    Choice::arm("SessionUpdate", update["sessionUpdate"].as_str().unwrap_or_default())
}

/// The capability that a client needs for an update of this kind.
pub fn capability_for(update: &Value) -> Option<Capability> {
    Some(match update["sessionUpdate"].as_str()? {
        "plan_update" | "plan_removed" => Capability::Plan,
        "notice" => Capability::Notices,
        "compaction_update" | "compaction_summary_chunk" => Capability::Compaction,
        "subagent_update" | "session_message" | "session_message_chunk" => Capability::Subagents,
        _ => return None,
    })
}

/// Each stable kind of update, in groups about one entity.
fn kinds(version: Version, session: &str) -> Vec<Vec<Value>> {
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
        json!({"toolCallId": format!("sample-{SENDING}"), "title": "A sample", "kind": "edit", "status": status, "content": content})
    };
    let command = version.command("sample", "Does nothing", Some("any"));
    let child = format!("{session}-child-{SENDING}");
    let single = [
        chunk("user_message_chunk", &text),
        chunk("agent_thought_chunk", &text),
        chunk("agent_message_chunk", &image),
        chunk("agent_message_chunk", &link),
        version.plain_plan(plan_entries()),
        of("available_commands_update", json!({"availableCommands": [command]})),
        of("config_option_update", json!({"configOptions": Greeting::Plain.options(version)})),
        of("session_info_update", json!({"title": "A check", "updatedAt": "2026-01-01T00:00:00Z"})),
        of("usage_update", json!({"used": 10, "size": 1000})),
        of("notice", json!({"severity": "info", "title": "A sample"})),
    ];
    let compaction =
        |status| of("compaction_update", json!({"compactionId": SENDING, "status": status}));
    let summary = of("compaction_summary_chunk", json!({"compactionId": SENDING, "content": text}));
    let grouped = [
        vec![version.tool_call(tool("in_progress")), of("tool_call_update", tool("completed"))],
        vec![plan("sample"), of("plan_removed", json!({"planId": "sample"}))],
        vec![compaction("in_progress"), summary, compaction("completed")],
        vec![
            of("subagent_update", json!({"sessionId": child, "capabilities": {"cancel": {}}})),
            of(
                "session_message",
                json!({"messageId": SENDING, "senderSessionId": session, "recipientSessionId": child}),
            ),
            of("session_message_chunk", json!({"messageId": SENDING, "content": text})),
        ],
    ];
    let single = single.into_iter().chain(version.mode_update(&MODE.into())).map(|it| vec![it]);
    single.chain(grouped).chain(super::v2::further_updates(version)).collect()
}

fn plan_entries() -> Value {
    json!([{"content": "Check the client", "priority": "high", "status": "in_progress"}])
}

pub fn plan(id: &str) -> Value {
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
    if !turn.subject.echoes() {
        return Ok(seen);
    }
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
