//! What a client may send, in every shape that the schema allows: members that are null, and
//! content blocks with any of their optional members.

use std::ops::Range;

use interop_engine::{CaseResult, Stop, StopKind};
use interop_judge::shapes::{Advice, Shape, Way};
use interop_protocol::{Capability, content, method};
use interop_transcript::Side;
use serde_json::{Value, json};

use super::prompts::notes;
use crate::agent::client::Client;
use crate::agent::context::Context;
use crate::samples::{self, only};

const RULE: &str = "shape.6";

pub async fn nulls(cx: Context) -> Result<(), Stop> {
    let (client, version) = (cx.client().await?, cx.subject.version);
    client.session().await.map_err(Stop::unexercised)?;
    let session = |nulls: Value| async { client.session_with(nulls).await.map(drop) };
    cx.give(RULE, takes_nulls(&cx, method::NEW_SESSION, "NewSessionRequest", session).await)?;
    if cx.subject.offers(Capability::List) {
        let list = |nulls: Value| async { client.succeeds(method::LIST, nulls).await.map(drop) };
        cx.give(RULE, takes_nulls(&cx, method::LIST, "ListSessionsRequest", list).await)?;
    }
    let cx = &cx;
    let greet = |nulls: Value| async move {
        let client = cx.untouched(json!({}), None).await?;
        let answer =
            client.initialize(json!({version.capabilities_key(Side::Client): nulls})).await;
        client.hang_up().await;
        let answer = answer?;
        answer.result().map(drop).ok_or_else(|| Stop::wanted("a result", &answer))
    };
    cx.give(RULE, takes_nulls(cx, method::INITIALIZE, "ClientCapabilities", greet).await)
}

/// Has `send` add a null for every member of a definition that may have one.
async fn takes_nulls<F>(
    cx: &Context,
    method: &str,
    definition: &str,
    send: impl Fn(Value) -> F,
) -> CaseResult
where
    F: Future<Output = Result<(), Stop>>,
{
    let shapes = samples::of(cx.subject.version, definition, |_, _| None).into_iter();
    let mut keys: Vec<_> =
        shapes.filter(|it| it.choice.way == Way::Null).map(|it| it.path).collect();
    keys.retain(|key| !key.contains(['.', '[']));
    keys.sort();
    keys.dedup();
    let nulls =
        |part: Range<usize>| keys[part].iter().map(|key| (key.clone(), Value::Null)).collect();
    let name = |index: usize| format!("{method} with `{}` null", keys[index]);
    narrowed(keys.len(), |part| send(nulls(part)), name).await?;
    Ok(format!("took {method} with {} members null", keys.len()))
}

/// One prompt for each kind of block. They go only to the mock model, which costs nothing.
pub async fn blocks(cx: Context) -> Result<(), Stop> {
    if cx.subject.sandbox.is_none() || !cx.may_prompt() {
        return Err(Stop::skipped("needs --mock-model"));
    }
    let client = cx.client().await?;
    let uri = notes(&cx, &client.session().await?)?;
    let mut shapes = samples::of(client.version, "ContentBlock", |owner, key| match (owner, key) {
        ("ResourceLink" | "TextResourceContents", "uri") => Some(only(json!([uri]))),
        (_, "custom") => Some(Advice::Omit),
        _ => None,
    });
    // Odd texts have a rule of their own.
    shapes.retain(|shape| !matches!(shape.choice.way, Way::Value(_) | Way::Absent));
    // An agent may refuse a binary file of a type that its model cannot read.
    shapes.retain(|shape| shape.value["resource"]["blob"].is_null());
    let kinds = [
        ("text", None),
        ("resource_link", None),
        ("image", Some(Capability::Image)),
        ("resource", Some(Capability::EmbeddedContext)),
    ];
    for (kind, needs) in kinds {
        if needs.is_none_or(|it| cx.subject.offers(it)) {
            let shapes: Vec<_> =
                shapes.iter().filter(|it| it.value["type"] == kind).cloned().collect();
            cx.give(RULE, takes_blocks(&client, kind, &shapes).await)?;
        }
    }
    Ok(())
}

async fn takes_blocks(client: &Client, kind: &str, shapes: &[Shape]) -> CaseResult {
    // The first has only what is required, and is in every prompt as the control.
    let Some((least, others)) = shapes.split_first() else {
        return Err(Stop::unexercised("no shapes"));
    };
    let send = |part: Range<usize>| async {
        let mut blocks = vec![content::text(&client.subject.settings.prompt), least.value.clone()];
        blocks.extend(others[part].iter().map(|it| it.value.clone()));
        let session = client.session().await.map_err(Stop::unexercised)?;
        client.prompt_with(&session.id, blocks).await?.completes("the prompt").await.map(drop)
    };
    narrowed(others.len(), send, |index| {
        format!("a block of type `{kind}` with {}", others[index])
    })
    .await?;
    Ok(format!("took blocks of type `{kind}` in {} shapes", shapes.len()))
}

/// Sends all `count` items at once. If the agent refuses them, and takes the same with none, the
/// error names the one that it refuses alone.
async fn narrowed<F>(
    count: usize,
    send: impl Fn(Range<usize>) -> F,
    name: impl Fn(usize) -> String,
) -> Result<(), Stop>
where
    F: Future<Output = Result<(), Stop>>,
{
    let Err(together) = send(0..count).await else { return Ok(()) };
    if together.kind != StopKind::Wrong {
        // An agent that has hung or died leaves nothing to narrow it with.
        let detail = format!("for {}, or another shape beside it: {together}", name(0));
        return Err(Stop { detail, ..together });
    }
    send(0..0)
        .await
        .map_err(|stop| Stop::unexercised(format!("even in its plainest shape: {stop}")))?;
    let fails = |part| async { Ok::<_, Stop>(send(part).await.is_err()) };
    let index = samples::bisect(count, fails).await?;
    match send(index..index + 1).await {
        Err(stop) if stop.kind == StopKind::Wrong => {
            let what = name(index);
            Err(Stop { detail: format!("for {what}: {stop}"), ..stop }.because(what))
        }
        _ => Err(Stop::unexercised(format!(
            "the agent refused only several shapes together: {together}"
        ))),
    }
}
