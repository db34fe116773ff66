//! The updates of `#emit`.

use interop_contract::fixtures;
use serde_json::{Value, json};

use super::{Stage, turn};
use crate::client::failure::{Failure, Verdict};
use crate::client::steps::update::covers;

/// A kind whose fixture is the same in both versions.
pub async fn emitted(stage: &Stage<'_>) -> Verdict {
    arrive(stage, &[fixture(stage.id.trim_start_matches("update."))]).await
}

pub async fn tool_call(stage: &Stage<'_>) -> Verdict {
    let call = fixture("tool_call");
    let first = json!({
        "sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], "title": call["title"],
    });
    arrive(stage, &[first, fixture("tool_call_update")]).await
}

pub async fn plan(stage: &Stage<'_>) -> Verdict {
    let plan = json!({"type": "items", "entries": fixture("plan")["entries"]});
    arrive(stage, &[json!({"sessionUpdate": "plan_update", "plan": plan})]).await
}

fn fixture(kind: &str) -> Value {
    fixtures().update(kind).expect("steps.json has this kind")
}

/// Plays the step's prompt, which must bring these updates in this order.
async fn arrive(stage: &Stage<'_>, wanted: &[Value]) -> Verdict {
    let session = turn(stage).await?;
    let arrived = session.common.expect(|updates| {
        // These would fill the detail of a failure.
        let is_framing = |kind: &Value| kind == "state_update" || kind == "user_message";
        let updates: Vec<_> =
            updates.iter().filter(|it| !is_framing(&it["sessionUpdate"])).collect();
        let mut rest = updates.iter();
        match wanted.iter().find(|wanted| !rest.any(|update| covers(update, wanted))) {
            Some(missing) => Err(Failure::mismatch(missing, &updates)),
            None => Ok(json!(wanted).to_string()),
        }
    });
    arrived.await
}
