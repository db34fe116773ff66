//! A session that is closed and resumed with its history: in the same process, and in a new one.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_protocol::Reopen;
use serde_json::{Value, json};

use super::prompts::{echo_in, is_recognised, keyed_prompt};
use crate::agent::cases::excused;
use crate::agent::cases::history::reopen;
use crate::agent::client::Session;
use crate::agent::context::Context;
use crate::agent::replay::{self, NONE_RETAINED};
use crate::agent::subject::token;
use interop_engine::Watch;

pub async fn after_close(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, key) = (client.session().await?, token());
    let mut turn = keyed_prompt(&client, &session, &key).await?;
    excused(turn.completes("a prompt with a key").await, "the first turn failed")?;
    let first = turn.response().await?;
    if !first["result"]["messageId"].is_string() {
        return Err(Stop::unexercised("the prompt got no `messageId`"));
    }

    client.on_purpose("schema.1");
    for cursor in [json!({"type": "_acp-run"}), json!("start")] {
        let (method, params) = session.reopening(Reopen::WithReplay, json!({"replayFrom": cursor}));
        cx.give(
            "replay.7",
            client
                .fails(
                    &format!("with the cursor {cursor}"),
                    method,
                    params,
                    RpcError::INVALID_PARAMS,
                )
                .await,
        )?;
    }
    client.close_session(&session.id).await.map_err(Stop::unexercised)?;
    let (client, mut watch) = reopen(&cx, "resume.1", client, Reopen::WithReplay, &session).await?;
    let kept = keeps_id(&cx, &mut watch, &session, &first).await;
    cx.give("replay.5", kept.clone())?;
    kept.map_err(Stop::unexercised)?;

    client.forget(&session.id);
    client.hang_up().await;
    let client = cx.new_client().await?;
    client.keep(&session.id);
    let mut watch = client.peer.watch();
    excused(
        client.reopens(&session, Reopen::WithReplay, Value::Null).await,
        "the session did not outlast its process",
    )?;
    let kept = keeps_id(&cx, &mut watch, &session, &first).await;
    cx.give("replay.5", kept.clone())?;
    kept.map_err(Stop::unexercised)?;
    cx.give("retry.2", is_recognised(&client, &session, &key, &first).await)
}

/// Holds if the replay has the prompt under the id that it was `first` answered with.
async fn keeps_id(
    cx: &Context,
    watch: &mut Watch,
    session: &Session,
    first: &Message,
) -> CaseResult {
    let id = &first["result"]["messageId"];
    let has_it = |seen: &[Arc<Message>]| {
        let mut echoes = seen.iter().filter_map(|it| Some((it, echo_in(it, session)?)));
        match echoes.clone().next_back() {
            _ if echoes.any(|(_, own)| own == id) => Ok(()),
            Some((other, _)) => {
                Err(Stop::wanted(format_args!("the prompt under the id {id}"), other)
                    .at("messageId"))
            }
            None => Err(Stop::unexercised(NONE_RETAINED)),
        }
    };
    replay::awaited(&cx.subject, watch, has_it)
        .await
        .map(|()| "the replayed prompt kept its id".to_owned())
}
