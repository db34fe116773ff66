//! A v2 session, as steps use it. A prompt's result names its message, and a state ends the work.

use std::collections::BTreeMap;
use std::path::Path;

use agent_client_protocol::v1::schema::SessionId;
use serde_json::{Value, json};

use crate::client::connection::{Connection, Pending};
use crate::client::failure::{Failure, Verdict, same};
use crate::client::inbox::chunks;
use crate::client::session::Session as Common;

pub struct Session<'a> {
    pub id: SessionId,
    /// The result of `session/new`.
    pub created: Value,
    /// The same session, for what both versions do alike: looking for updates, and cancelling.
    pub common: Common<'a>,
    agent: &'a Connection,
}

impl<'a> Session<'a> {
    pub async fn create(agent: &'a Connection, cwd: &Path) -> Result<Self, Failure> {
        let created = agent.call_untyped("session/new", json!({"cwd": cwd})).await?;
        let id = SessionId::new(id_in(&created, "sessionId")?);
        Ok(Self { common: Common { agent, id: id.clone() }, id, created, agent })
    }

    /// Sends a request now, with the session's id among its params.
    pub fn call(&self, method: &str, mut params: Value) -> Pending<'a, Value> {
        params["sessionId"] = json!(self.id);
        self.agent.call_untyped(method, params)
    }

    /// Sends a prompt now. Awaiting it gives the `messageId`.
    pub fn prompt(
        &self,
        text: &str,
        key: Option<&str>,
    ) -> impl Future<Output = Result<String, Failure>> + use<'a> {
        let mut params = json!({"prompt": [{"type": "text", "text": text}]});
        if let Some(key) = key {
            params["idempotencyKey"] = key.into();
        }
        let result = self.call("session/prompt", params);
        async move { id_in(&result.await?, "messageId") }
    }

    /// Forgets the updates so far, and prompts.
    pub async fn start(&self, text: &str) -> Result<String, Failure> {
        self.common.forget_updates();
        self.prompt(text, None).await
    }

    /// Plays a turn that must stop with `end_turn`, and gives its prompt's `messageId`.
    pub async fn turn(&self, text: &str) -> Result<String, Failure> {
        let id = self.start(text).await?;
        self.stops_with("end_turn").await?;
        Ok(id)
    }

    pub async fn stops_with(&self, reason: &str) -> Verdict {
        same("stopReason", reason, self.stop_reason().await?)
    }

    /// Waits for the work to end.
    pub async fn stop_reason(&self) -> Result<Value, Failure> {
        self.until("the state idle", |updates| Some(ending(updates)?["stopReason"].clone())).await
    }

    /// Starts `#slow` work, and returns at its first tick.
    pub async fn ticking(&self) -> Result<(), Failure> {
        self.start("#slow").await?;
        self.while_working("a tick", |updates| chunks(updates).contains(&"tick")).await
    }

    /// Prompts, and returns with the agent's permission request open.
    pub async fn asking(&self, text: &str) -> Result<String, Failure> {
        self.agent.inbox.send_modify(|inbox| inbox.holds_permissions = true);
        let id = self.start(text).await?;
        let wanted = "a permission request";
        let asked = self.agent.until(wanted, |inbox| match ending(&inbox.updates_of(&self.id)) {
            _ if inbox.asked > 0 => Some(Ok(())),
            ended => ended.map(|idle| Err(Failure::mismatch(wanted, idle))),
        });
        asked.await?.map(|()| id)
    }

    /// Lets the open permission request be answered.
    pub fn answer(&self) {
        self.agent.inbox.send_modify(|inbox| inbox.holds_permissions = false);
    }

    /// Waits until the updates are as wanted, unless the work ends first.
    pub async fn while_working(
        &self,
        wanted: &str,
        holds: impl Fn(&[&Value]) -> bool,
    ) -> Result<(), Failure> {
        let seen = self.until(wanted, |updates| match ending(updates) {
            _ if holds(updates) => Some(Ok(())),
            ended => ended.map(|idle| Err(Failure::mismatch(wanted, idle))),
        });
        seen.await?
    }

    pub async fn until<T>(
        &self,
        awaited: &str,
        find: impl Fn(&[&Value]) -> Option<T>,
    ) -> Result<T, Failure> {
        self.agent.until(awaited, |inbox| find(&inbox.updates_of(&self.id))).await
    }
}

fn id_in(result: &Value, key: &str) -> Result<String, Failure> {
    let id = result[key].as_str().filter(|id| !id.is_empty());
    id.map(str::to_owned).ok_or_else(|| Failure::mismatch(format!("a {key}"), result))
}

pub fn state(update: &Value) -> Option<&str> {
    update["state"].as_str().filter(|_| update["sessionUpdate"] == "state_update")
}

pub fn states<'a>(updates: &[&'a Value]) -> Vec<&'a str> {
    updates.iter().filter_map(|update| state(update)).collect()
}

/// The `idle` that ends the work. One from before the work began is only a snapshot.
fn ending<'a>(updates: &[&'a Value]) -> Option<&'a Value> {
    let is_work = |update: &Value| matches!(state(update), Some("running" | "requires_action"));
    let mut since = updates.iter().copied().skip_while(|update| !is_work(update));
    since.find(|update| state(update) == Some("idle"))
}

/// The text of each `user_message` or `agent_message` by id, whether it came whole or in chunks.
pub fn messages(updates: &[&Value], kind: &str) -> BTreeMap<String, String> {
    let (mut texts, chunk) = (BTreeMap::<_, String>::new(), format!("{kind}_chunk"));
    for update in updates {
        let id = update["messageId"].as_str().unwrap_or_default().to_owned();
        if update["sessionUpdate"] == chunk {
            texts.entry(id).or_default().extend(update["content"]["text"].as_str());
        } else if update["sessionUpdate"] == kind
            && let Some(content) = update.get("content")
        {
            let blocks = content.as_array().into_iter().flatten();
            texts.insert(id, blocks.filter_map(|block| block["text"].as_str()).collect());
        }
    }
    texts
}
