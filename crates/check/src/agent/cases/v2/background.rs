//! A long command, which the agent may move to the background and let us cancel.

use std::time::Duration;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_protocol::method;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::agent::cases::cancel::SOON;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::token;
use crate::agent::turn_end::update_of;
use interop_engine::Watch;
use interop_mock_model::{Call as ToolCall, Script};

/// One real agent moves a command to the background after ten seconds.
const MOVE_WAIT: Duration = Duration::from_secs(14);

/// A tool call or a terminal.
struct Item {
    method: &'static str,
    key: &'static str,
    id: Value,
}

impl Item {
    /// The item that this update lets us cancel.
    fn cancellable(update: &Value) -> Option<Self> {
        let (method, key) = match update["sessionUpdate"].as_str()? {
            "terminal_update" => (method::v2::CANCEL_TERMINAL, "terminalId"),
            "tool_call_update" => (method::v2::CANCEL_TOOL_CALL, "toolCallId"),
            _ => return None,
        };
        update["capabilities"]["cancel"].is_object().then(|| Self {
            method,
            key,
            id: update[key].clone(),
        })
    }

    fn ends_in(&self, message: &Message, session: &Session) -> bool {
        update_of(message, &session.id).filter(|it| it[self.key] == self.id).is_some_and(|it| {
            it["exitStatus"].is_object()
                || matches!(it["status"].as_str(), Some("completed" | "failed" | "cancelled"))
        })
    }
}

pub async fn cancel(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, token) = (client.session().await?, token());
    let command = format!("sleep 45 && echo {token}");
    client.host.order(&token, &session, Consent::Allow);
    let words = format!(
        "Start the shell command `{command}` in the background if you can, and do not wait for it."
    );
    let (words, _cue) = cx.subject.scripted(&words, Script::calling([ToolCall::Shell(command)]));
    let mut watch = client.peer.watch();
    let mut turn = client.prompt(&session, &words).await?;
    let end = timeout(MOVE_WAIT, turn.end()).await.ok().transpose()?;
    client.settle().await?;
    let seen = watch.drain();
    let offered = seen.iter().filter_map(|it| Item::cancellable(update_of(it, &session.id)?));
    let open = offered.rev().find(|item| !seen.iter().any(|it| item.ends_in(it, &session)));
    let item = open
        .ok_or_else(|| Stop::unexercised("no running tool call or terminal advertised `cancel`"))?;

    let listed =
        end.as_ref().and_then(|end| end.frame["params"]["update"]["background"].as_array());
    if listed.is_some_and(|list| list.iter().any(|it| it[item.key] == item.id)) {
        client.peer.notify(method::CANCEL, session.params(Value::Null)).await?;
        client.settle().await?;
        if let Some(ending) = watch.drain().iter().find(|it| item.ends_in(it, &session)) {
            cx.give(
                "cancel.12",
                Err(Stop::wanted("background work to outlast `session/cancel`", ending)),
            )?;
            return Err(Stop::unexercised("the work had ended"));
        }
        cx.give("cancel.12", Ok("background work outlasted `session/cancel`".to_owned()))?;
    }
    let stopped = stops(&client, &session, &item, &mut watch).await;
    cx.give("item.1", stopped.clone())?;
    stopped.map_err(Stop::unexercised)?;
    client.on_purpose("item.4");
    for (what, id) in [("for a final item", item.id.clone()), ("for an unknown item", json!(token))]
    {
        cx.give(
            "item.2",
            client
                .fails(
                    what,
                    item.method,
                    session.params(json!({item.key: id})),
                    RpcError::INVALID_PARAMS,
                )
                .await,
        )?;
    }
    Err(Stop::unexercised("the agent listed no background work"))
}

async fn stops(client: &Client, session: &Session, item: &Item, watch: &mut Watch) -> CaseResult {
    client.succeeds(item.method, session.params(json!({item.key: item.id}))).await?;
    match watch.any_within(SOON.min(client.peer.timeout()), |it| item.ends_in(it, session)).await {
        Some(_) => Ok(format!("{} succeeded, and a final update followed", item.method)),
        None => {
            Err(Stop::wrong(format!("{} succeeded, but no final update followed", item.method)))
        }
    }
}
