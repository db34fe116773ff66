//! Updates and stop reasons, those of today and those that a later version might add.

use agent_client_protocol::v1::schema::{SessionUpdate, StopReason};
use interop_contract::fixtures;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Stage;
use crate::client::failure::{Failure, Verdict, require, same};
use crate::client::session::{Session, stops_with};

pub async fn echo(stage: &Stage<'_>) -> Verdict {
    only_echo(&stage.turn().await?, &stage.prompt).await
}

pub async fn only_echo(session: &Session<'_>, prompt: &str) -> Verdict {
    let echo = format!("echo: {prompt}");
    session.expect_chunks(format!("chunks that join to {echo:?}"), |all| all.concat() == echo).await
}

/// The fixtures of these kinds must arrive, in this order.
pub async fn emitted(stage: &Stage<'_>, kinds: &[&str]) -> Verdict {
    let wanted: Option<Vec<_>> = kinds.iter().map(|kind| fixtures().update(kind)).collect();
    let wanted = wanted.ok_or("unknown-step")?;
    let session = stage.turn().await?;
    session
        .expect(|updates| {
            let mut rest = updates.iter();
            for wanted in &wanted {
                let found = rest.find(|update| covers(&with_defaults(update), wanted));
                let found = found.ok_or_else(|| Failure::mismatch(wanted, updates))?;
                SessionUpdate::deserialize(*found).map_err(|error| {
                    Failure::mismatch(format!("a valid update ({error})"), found)
                })?;
            }
            Ok(kinds.join(", then "))
        })
        .await
}

pub async fn tool_name(stage: &Stage<'_>) -> Verdict {
    let wanted = json!({"sessionUpdate": "tool_call", "name": "read_file"});
    expect_update(&stage.turn().await?, &wanted).await
}

pub async fn stop(stage: &Stage<'_>, reason: StopReason) -> Verdict {
    stops_with(reason, stage.session().await?.prompt(&stage.prompt)).await
}

pub async fn unknown_tool_call(stage: &Stage<'_>) -> Verdict {
    let sent = &fixtures().unknown_enums.tool_call;
    let readings = [&sent["kind"], &json!("other")].map(|kind| {
        [&sent["status"], &json!("pending")].map(|status| {
            let mut read = sent.clone();
            (read["kind"], read["status"]) = (kind.clone(), status.clone());
            read
        })
    });
    survives(stage, readings.as_flattened()).await
}

pub async fn unknown_plan(stage: &Stage<'_>) -> Verdict {
    let without_entry = json!({"sessionUpdate": "plan", "entries": []});
    survives(stage, &[fixtures().unknown_enums.plan.clone(), without_entry]).await
}

/// The turn's update must arrive as it was sent, which is the first of `readings`, or as the schema
/// tells an SDK to read it.
async fn survives(stage: &Stage<'_>, readings: &[Value]) -> Verdict {
    let session = stage.turn().await?;
    session.expect_chunk("after-enum").await?;
    let fits = |update: &&Value| readings.iter().any(|it| covers(&with_defaults(update), it));
    session.expect(|updates| require(updates.iter().any(fits), &readings[0], updates)).await
}

pub async fn unknown_stop(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    let result = stage.agent.call_untyped("session/prompt", session.request(&stage.prompt)).await?;
    let kept = same("stopReason", &fixtures().unknown_enums.stop_reason, &result["stopReason"])?;
    session.turn("after enum").await?;
    Ok(kept)
}

pub async fn unknown_audience(stage: &Stage<'_>) -> Verdict {
    let (session, audience) = (stage.session().await?, &fixtures().unknown_enums.audience);
    let mut params = json!(session.request(&stage.prompt));
    params["prompt"][0]["annotations"] = json!({"audience": audience});
    let result = stage.agent.call_untyped("session/prompt", params).await?;
    same("stopReason", StopReason::EndTurn, &result["stopReason"])?;
    let readings = fixtures().unknown_enums.audiences().map(|roles| format!("audience: {roles}"));
    let fits = |chunks: &[&str]| readings.iter().any(|it| chunks.contains(&it.as_str()));
    session.expect_chunks(format!("the chunk {:?}", readings[0]), fits).await
}

pub async fn expect_update(session: &Session<'_>, wanted: &Value) -> Verdict {
    session.expect(|all| require(all.iter().any(|one| covers(one, wanted)), wanted, all)).await
}

/// Whether `got` has all that `wanted` has. Its objects may have more members; its arrays may not
/// have more items.
pub fn covers(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| covers(&got[key], wanted))
        }
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(g, w)| covers(g, w))
        }
        _ => got == wanted,
    }
}

/// An SDK may leave out of a tool call the values that the schema implies.
fn with_defaults(update: &Value) -> Value {
    let mut update = update.clone();
    if update["sessionUpdate"] == "tool_call" {
        for (key, default) in [("status", "pending"), ("kind", "other")] {
            if update[key].is_null() {
                update[key] = default.into();
            }
        }
    }
    update
}
