//! Prompts that have to be refused, retried, or taken with fields that no schema has.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_protocol::{Capability, content};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::agent::cases::excused;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::subject::token;
use crate::agent::turn::Turn;
use crate::agent::turn_end::update_of;

pub async fn unknown_fields(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("schema.2");
    let future = json!({"acpRunFuture": {"level": 3}});
    cx.test("ext.6", async {
        let session = client.session_with(future.clone()).await?;
        if cx.may_prompt() {
            // Not in the block, which the agent would echo.
            let block = content::text(&cx.subject.settings.prompt);
            client
                .prompt_and(&session.id, vec![block], future)
                .await?
                .completes("a prompt with unknown fields")
                .await?;
        }
        Ok("unknown fields were accepted".to_owned())
    })
    .await
}

pub async fn refused(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    client.on_purpose("schema.1 prompt.11 retry.5");
    let (text, key) = (content::text(&cx.subject.settings.prompt), token());
    let mut prompts = vec![(
        "insert.6",
        "a block of a custom type",
        Some(json!({"type": "_acp-run"})),
        json!(key),
    )];
    if !cx.subject.offers(Capability::Audio) {
        let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": ""});
        prompts.push(("insert.6", "audio that was not advertised", Some(audio), Value::Null));
    }
    let keys = [
        ("an empty key", json!("")),
        ("a key of 256 characters", json!("k".repeat(256))),
        ("a number as its key", json!(42)),
    ];
    prompts.extend(keys.map(|(what, key)| ("retry.3", what, None, key)));
    let mut was_refused = None;
    for (rule, what, block, key) in prompts {
        let (mut watch, blocks) =
            (client.peer.watch(), [text.clone()].into_iter().chain(block).collect());
        let mut turn =
            client.prompt_and(&session.id, blocks, json!({"idempotencyKey": key})).await?;
        let answer = turn.response().await?;
        cx.give(
            rule,
            client.has_code(&answer, RpcError::INVALID_PARAMS, &format!("a prompt with {what}")),
        )?;
        turn.end().await?;
        client.settle().await?;
        if *was_refused.get_or_insert(answer.result().is_none()) && answer.result().is_none() {
            let echo = watch.drain().into_iter().find(|it| echo_in(it, &session).is_some());
            let fault = |echo: Arc<Message>| {
                Err(Stop::wanted("no echo of a prompt that got an error", &echo))
            };
            cx.give(
                "insert.4",
                echo.map_or_else(|| Ok("a refused prompt got no echo".to_owned()), fault),
            )?;
        }
    }
    if was_refused != Some(true) {
        return Err(Stop::unexercised("no prompt with a key was refused"));
    }
    let turn = keyed_prompt(&client, &session, &key).await?;
    cx.give("retry.4", is_inserted(&client, turn, &session, "the key of a refused prompt").await)
}

pub async fn retry(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, other, key) = (client.session().await?, client.session().await?, token());
    let mut watch = client.peer.watch();
    let mut first = keyed_prompt(&client, &session, &key).await?;
    excused(first.completes("a prompt with a key").await, "the first attempt failed")?;
    cx.give("retry.1", is_recognised(&client, &session, &key, &*first.response().await?).await)?;
    if let Some(leak) = watch
        .drain()
        .into_iter()
        .find(|it| it.json.as_ref().is_some_and(|json| json.to_string().contains(&key)))
    {
        return cx.give("retry.4", Err(Stop::wanted("no message with the prompt's key", &leak)));
    }
    if session.id == other.id {
        return Err(Stop::unexercised("the two sessions have one id"));
    }
    let turn = keyed_prompt(&client, &other, &key).await?;
    cx.give(
        "retry.4",
        is_inserted(&client, turn, &other, "a key that another session has used").await,
    )
}

/// Starts a short turn with this idempotency key.
pub async fn keyed_prompt(client: &Client, session: &Session, key: &str) -> Result<Turn, Stop> {
    let blocks = vec![content::text(&client.subject.settings.prompt)];
    client.prompt_and(&session.id, blocks, json!({"idempotencyKey": key})).await
}

/// Holds if a retry gets the id in the `first` answer, and inserts no other message.
pub async fn is_recognised(
    client: &Client,
    session: &Session,
    key: &str,
    first: &Message,
) -> CaseResult {
    let id = first.result().map(|it| &it["messageId"]).filter(|it| it.is_string());
    let id = id.ok_or_else(|| Stop::unexercised("the first attempt got no `messageId`"))?;
    let mut watch = client.peer.watch();
    let answer = keyed_prompt(client, session, key).await?.response().await?;
    client.settle().await?;
    let echo = watch.drain().into_iter().find(|it| echo_in(it, session).is_some_and(|it| it != id));
    match echo {
        _ if answer["result"]["messageId"] != *id => {
            Err(Stop::wanted(format_args!("the id {id} again"), &answer).at("messageId"))
        }
        Some(echo) => Err(Stop::wanted("no new message for a retry", &echo)),
        None => Ok("a retry got the first id, and inserted nothing".to_owned()),
    }
}

/// The id of the user's message that this update is about.
pub fn echo_in<'a>(message: &'a Message, session: &Session) -> Option<&'a Value> {
    let update = update_of(message, &session.id)?;
    content::blocks_in(update)?.0.starts_with("user").then(|| &update["messageId"])
}

/// A prompt that is taken for a retry gets a result and nothing else.
async fn is_inserted(client: &Client, mut turn: Turn, session: &Session, what: &str) -> CaseResult {
    let answer = turn.response().await?;
    let limit = client.peer.timeout();
    let news = timeout(limit, turn.until(|it| update_of(it, &session.id).is_some())).await;
    if news.is_err() {
        return Err(
            Stop::wrong(format!("a prompt with {what} was taken for a retry")).showing(&answer)
        );
    }
    excused(turn.completes(&format!("a prompt with {what}")).await, "the turn failed")
}
