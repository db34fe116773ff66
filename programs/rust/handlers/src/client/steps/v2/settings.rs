//! Logins and config options.

use serde_json::{Value, json};

use super::{Stage, session};
use crate::client::failure::{Verdict, require};
use crate::client::steps::init::AUTH_METHOD;
use crate::client::steps::update::covers;

/// Calls one of the two methods that a login method promises.
pub async fn auth(stage: &Stage<'_>, method: &str, params: Value) -> Verdict {
    has(&stage.agent.greeting["authMethods"], &json!({"methodId": AUTH_METHOD}))?;
    stage.agent.call_untyped(method, params).await?;
    Ok(format!("{method} succeeded"))
}

pub async fn on_new(stage: &Stage<'_>) -> Verdict {
    let wanted = json!({"configId": "model", "type": "select", "currentValue": "model-a"});
    has(&session(stage).await?.created["configOptions"], &wanted)
}

/// The answer must have the new value, and all the other options.
pub async fn set(stage: &Stage<'_>, id: &str, kind: &str, value: Value) -> Verdict {
    let session = session(stage).await?;
    let offered = &session.created["configOptions"];
    has(offered, &json!({"configId": id}))?;
    let params = json!({"configId": id, "type": kind, "value": value});
    let result = session.call("session/set_config_option", params).await?;
    for option in offered.as_array().into_iter().flatten() {
        has(&result["configOptions"], &json!({"configId": option["configId"]}))?;
    }
    has(&result["configOptions"], &json!({"configId": id, "currentValue": value}))
}

fn has(list: &Value, wanted: &Value) -> Verdict {
    let mut items = list.as_array().into_iter().flatten();
    require(items.any(|item| covers(item, wanted)), wanted, list)
}
