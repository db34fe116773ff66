//! Updates, permission requests and elicitations in every shape that the schema allows.

use std::collections::HashSet;

use interop_engine::Stop;
use interop_judge::shapes::{Advice, Shape, Way};
use interop_protocol::{Capability, Version, merged, method};
use serde_json::{Value, json};

use super::consent::{form_request, leaves_dialogs_open};
use super::updates::{any_update, capability_for, plan};
use crate::client::fence::harmless_permission;
use crate::client::greeting::MODE;
use crate::client::lane::Context;
use crate::client::subject::ClientUnderTest;
use crate::client::sweep::{Probe, Sweep, update};
use crate::samples::{self, SENDING, only};

pub async fn updates(cx: Context) -> Result<(), Stop> {
    let (turn, subject) = (cx.plain_turn().await?, &cx.lane.subject);
    let mut shapes = shapes_for(subject, "SessionUpdate");
    shapes.retain(|shape| {
        let is_outdated =
            shape.value["sessionUpdate"] == "plan" && subject.offers(Capability::Plan);
        capability_for(&shape.value).is_none_or(|it| subject.offers(it)) && !is_outdated
            // A person's screen is slow to draw, so there the members are tried only together.
            && (subject.person.is_none() || is_combined(shape))
    });
    // Clients make the most of the agent's own text, so a fault is best named there.
    shapes.sort_by_key(|shape| shape.value["sessionUpdate"] != "agent_message_chunk");
    if subject.person.is_some() {
        let mut tried = HashSet::new();
        shapes.retain(|shape| tried.insert(shape.choice.clone()));
    }
    let probe = |mut shape: Shape| {
        let what =
            format!("the update `{}`", shape.value["sessionUpdate"].as_str().unwrap_or_default());
        let calls =
            in_context(subject.version, shape.value.take()).into_iter().map(update).collect();
        shape.choices.push(any_update());
        Probe::of(&what, shape, calls)
    };
    let mut probes: Vec<_> = shapes.into_iter().map(probe).collect();
    let text = json!([turn.text_update(".")]);
    let name = if subject.version == Version::V1 {
        "SessionNotification"
    } else {
        "UpdateSessionNotification"
    };
    let envelopes =
        samples::of(subject.version, name, |_, key| (key == "update").then(|| only(text.clone())));
    probes.extend(envelopes.into_iter().map(|mut shape| {
        shape.choices.push(any_update());
        let calls = vec![(method::UPDATE, shape.value.take())];
        Probe::of(method::UPDATE, shape, calls)
    }));
    let swept = Sweep::of_updates(&cx).await?.run(probes).await?;
    swept.judge(&cx, "shape.1", |count| {
        turn.shows_updates(format!("took updates in {count} shapes"))
    })
}

pub async fn permissions(cx: Context) -> Result<(), Stop> {
    let (turn, subject) = (cx.plain_turn().await?, &cx.lane.subject);
    let ordinary = harmless_permission(subject.version, "Choose either option (does nothing)");
    let stays_open =
        leaves_dialogs_open(&turn, method::REQUEST_PERMISSION, ordinary.clone()).await?;
    let probe = |mut shape: Shape| {
        let mut params = shape.value.take();
        if !shape.path.starts_with("options") {
            params["options"] = ordinary["options"].clone();
        }
        // With nothing to choose, an error is a fair answer.
        (params["options"] != json!([])).then(|| {
            Probe::of("a permission request", shape, vec![(method::REQUEST_PERMISSION, params)])
        })
    };
    let mut shapes = shapes_for(subject, "RequestPermissionRequest");
    let is_of_tool_call = |it: &Shape| it.choice.place == "ToolCallUpdate" && is_combined(it);
    if subject.person.is_some() {
        shapes.retain(is_of_tool_call);
    } else if stays_open {
        // Each costs a launch.
        let mut tried = HashSet::new();
        shapes.retain(|it| {
            let is_null =
                it.choice.way == Way::Null && it.choice.place.starts_with("ToolCallUpdate.");
            let is_diff = it.choice.place == "Diff" && it.choice.way == Way::AllNull;
            (is_of_tool_call(it) || is_null || is_diff) && tried.insert(it.choice.clone())
        });
    }
    requests(&cx, stays_open, "permission requests", shapes.into_iter().filter_map(probe).collect())
        .await
}

pub async fn forms(cx: Context) -> Result<(), Stop> {
    let subject = &cx.lane.subject;
    if !subject.offers(Capability::Form) {
        return Err(Stop::skipped("needs the client capability `elicitation.form`"));
    }
    let stays_open =
        leaves_dialogs_open(&cx.plain_turn().await?, method::ELICIT, form_request()).await?;
    let mut shapes = shapes_for(subject, "CreateElicitationRequest");
    let is_costly = stays_open || subject.person.is_some();
    // A client may refuse a form with a field that it cannot show.
    shapes.retain(|it| !it.is_custom() && (!is_costly || it.choice.way == Way::AllNull));
    shapes.truncate(if is_costly { 2 } else { usize::MAX });
    let probe = |mut shape: Shape| {
        let params = merged(shape.value.take(), json!({"mode": "form"}));
        Probe::of("a form", shape, vec![(method::ELICIT, params)])
    };
    requests(&cx, stays_open, "forms", shapes.into_iter().map(probe).collect()).await
}

async fn requests(
    cx: &Context,
    stays_open: bool,
    what: &str,
    probes: Vec<Probe>,
) -> Result<(), Stop> {
    let swept = Sweep::of_requests(cx, stays_open).await?.run(probes).await?;
    if stays_open {
        // Later cases must not wait behind these dialogs.
        cx.lane.close().await;
    }
    swept.judge(cx, "shape.2", |count| match stays_open {
        true => Err(Stop::unexercised(format!("the client left {what} to a person"))),
        false => Ok(format!("served {what} in {count} shapes")),
    })
}

/// Whether it tries an arm, or all members at once.
fn is_combined(shape: &Shape) -> bool {
    matches!(shape.choice.way, Way::Least | Way::Most | Way::AllNull | Way::Arm(_))
        && !shape.choice.place.starts_with("Annotations")
}

/// The shapes of a definition that this client may be sent, and that need no entity of ours.
pub fn shapes_for(subject: &ClientUnderTest, definition: &str) -> Vec<Shape> {
    samples::of(subject.version, definition, |owner, key| {
        Some(match (owner, key) {
            // These would end the turn, or need a replay, a terminal or another session.
            ("SessionUpdate", "state_update" | "replay_complete")
            | ("SessionMessage", "senderSessionId" | "recipientSessionId")
            | (_, "background")
            | ("ToolCallContent", "terminal" | "session")
            | ("CreateElicitationRequest", "url" | "custom")
            | ("ElicitationFormMode", "ElicitationRequestScope") => Advice::Omit,
            ("SessionConfigOption", "boolean") if !subject.offers(Capability::BooleanOptions) => {
                Advice::Omit
            }
            ("SubagentUpdate", "sessionId") => only(json!([format!("helper-{SENDING}")])),
            ("SubagentUpdate", "state") if subject.version != Version::V1 => Advice::Omit,
            ("InitializeResponse", "protocolVersion" | "info")
            | ("AuthMethod", "terminal" | "custom") => Advice::Omit,
            ("Error", "code") => only(json!([-32603])),
            ("Error", "message") => only(json!(["A sample"])),
            // A client might use a capability to cancel.
            ("ToolCallUpdate" | "TerminalUpdate" | "SubagentUpdate", "capabilities") => {
                only(json!([{}]))
            }
            ("SessionModeState" | "CurrentModeUpdate", key) if key.ends_with("Id") => {
                only(json!([MODE]))
            }
            ("CreateElicitationRequest", "message") => {
                only(json!(["Fill in anything, or decline."]))
            }
            ("ElicitationSchema", "required") => only(json!([[]])),
            (_, "pattern") => only(json!([".*"])),
            ("StringPropertySchema" | "StringMultiSelectItems", "enum") => {
                only(json!([["A sample", "Another"]]))
            }
            (_, "minLength" | "minItems" | "minimum") => only(json!([0, 1])),
            (_, "maxLength" | "maxItems" | "maximum") => only(json!([100, u32::MAX])),
            ("MultiSelectPropertySchema", "default") => only(json!([[]])),
            _ => return None,
        })
    })
}

/// An update, with those that have to come before it and after it.
fn in_context(version: Version, update: Value) -> Vec<Value> {
    let of = |kind: &str, key: &str, more| {
        merged(json!({"sessionUpdate": kind, key: update[key]}), more)
    };
    let is_final = ["completed", "failed", "cancelled"].iter().any(|it| update["status"] == *it);
    let (before, after) = match update["sessionUpdate"].as_str().unwrap_or_default() {
        _ if update["toolCallId"].is_string() => {
            let is_first =
                version == Version::V1 && update["sessionUpdate"] == version.tool_call_kind();
            let first = of(version.tool_call_kind(), "toolCallId", json!({"title": "A sample"}));
            let last = of("tool_call_update", "toolCallId", json!({"status": "completed"}));
            ((!is_first).then_some(first), (!is_final).then_some(last))
        }
        "plan_removed" => (update["planId"].as_str().map(plan), None),
        "compaction_update" | "compaction_summary_chunk" => {
            let status =
                |status| of("compaction_update", "compactionId", json!({"status": status}));
            (Some(status("in_progress")), (!is_final).then(|| status("completed")))
        }
        _ => (None, None),
    };
    before.into_iter().chain([update]).chain(after).collect()
}
