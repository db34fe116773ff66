//! A session with a past is found in the list, and taken up again in each way.

use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_mock_model::Step;
use interop_protocol::{Capability, Reopen, content, method};
use serde_json::{Value, json};

use super::abilities::{Abilities, HAS_COMMANDS, without_control};
use super::chat::{Chat, Place};
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::cases::settings::items;
use crate::agent::context::Context;
use crate::agent::subject::token;
use crate::agent::turn_end::update_of;

/// How long sessions are made for, in the hope of a second page.
const FILL_TIME: Duration = Duration::from_secs(5);
const MAX_FILL: usize = 60;

/// A session with a past is taken up again in one way and one place.
pub async fn reopened(cx: Context, way: Reopen, place: Place) -> Result<(), Stop> {
    if !cx.subject.offers(way.capability()) {
        return Err(Stop::skipped("the agent does not take up sessions in this way"));
    }
    let mut server = McpServer::with_tool(&cx)?;
    let named = |server: &Option<McpServer>| json!({"mcpServers": server.iter().map(|it| &it.entry).collect::<Vec<_>>()});
    let mut chat = Chat::open_with(&cx, named(&server)).await?;
    let thought = token();
    chat.play(vec![Step::Think(format!("Perhaps {thought}."))]).await?;
    let mut abilities = Abilities::of(&mut chat, server.as_ref()).await.map_err(without_control)?;
    chat.leave(place).await?;
    if place == Place::NewProcess && cx.subject.offers(Capability::List) {
        cx.give("reopen.3", is_listed(&chat).await)?;
    }
    match place {
        Place::Open => abilities = abilities.but(HAS_COMMANDS),
        _ => server = McpServer::with_tool(&cx)?,
    }
    if let Err(stop) = chat.reopen(way, place, named(&server)).await {
        // A refusal leaves an open session as it was.
        if place == Place::Open && stop.kind == StopKind::Unexercised {
            chat.still_works(["prompt.7", "model.9"], "a refusal to take it up again").await?;
        }
        return Err(stop);
    }
    let how = format!(
        "after {}{}",
        chat.session.reopening(way, Value::Null).0,
        match place {
            Place::Open => " of an open session",
            Place::Closed => " of a closed session",
            Place::NewProcess => " in a new process",
        }
    );

    chat.still_works(["load.5", place.memory_rule()], "it was taken up again").await?;
    abilities.are_kept(&mut chat, server.as_ref(), ["reopen.1", &how]).await?;
    if cx.subject.offers(Capability::Replay) {
        // What was said after the first reopening has to be stored as well.
        chat.leave(place).await?;
        chat.reopen(Reopen::WithReplay, place, named(&server)).await?;
        cx.give("reopen.2", is_replayed(&mut chat, &thought))?;
        chat.still_works(["load.5", place.memory_rule()], "it was taken up again").await?;
    }
    Ok(())
}

/// An editor takes up a session in which nothing was said. A refusal must leave it as it was.
pub async fn unused(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    match chat.reopen(chat.any_way()?, Place::Open, Value::Null).await {
        Err(stop) if stop.kind != StopKind::Unexercised => return Err(stop),
        _ => {}
    }
    chat.still_works(["moment.1", "model.9"], "a request to take it up").await.map(drop)
}

/// A fork goes on from its parent's past, and the parent learns nothing of that.
pub async fn forked(cx: Context) -> Result<(), Stop> {
    let mut parent = Chat::open(&cx).await?;
    if !cx.subject.offer.get().is_some_and(|offer| offer.has_path(cx.subject.version.fork_path())) {
        return Err(Stop::skipped("the agent does not fork sessions"));
    }
    let abilities = Abilities::of(&mut parent, None).await.map_err(without_control)?.in_turns();
    let mut fork = match parent.fork().await {
        Ok(fork) => fork,
        Err(stop) => return cx.give("reopen.1", Err(stop)),
    };
    fork.still_works(["reopen.1", "model.9"], "a fork").await?;
    abilities.are_kept(&mut fork, None, ["reopen.1", "in a fork"]).await?;
    parent.still_works(["reopen.1", "model.9"], "a fork").await.map(drop)
}

pub async fn is_listed(chat: &Chat) -> CaseResult {
    let page = chat.client.peer.call(method::LIST, json!({"cwd": chat.session.cwd})).await?;
    match page.result() {
        Some(result) if items(&result["sessions"]).any(|it| it["sessionId"] == chat.session.id) => {
            Ok("a session was listed under its folder".to_owned())
        }
        Some(result) if result["nextCursor"].is_string() => {
            Err(Stop::unexercised("the list has further pages"))
        }
        _ => Err(Stop::wanted("a list with the session of this folder", &page)),
    }
}

/// A session on the second page of all has to be on the first page of its folder.
pub async fn pages(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    chat.begin().await?;
    let began = Instant::now();
    for _ in 0..MAX_FILL {
        let first = chat.client.peer.result_of(method::LIST, json!({})).await?;
        if first["nextCursor"].is_string() {
            let second =
                chat.client.peer.call(method::LIST, json!({"cursor": first["nextCursor"]})).await?;
            let is_repeated = |it: &Value| {
                items(&first["sessions"]).any(|own| own["sessionId"] == it["sessionId"])
            };
            let later: Vec<_> = items(&second["result"]["sessions"]).collect();
            let Some(old) = later.last().filter(|_| !later.iter().all(|it| is_repeated(it))) else {
                let stop =
                    Stop::wanted("further sessions on the page that a cursor leads to", &second);
                return cx.give(
                    "reopen.3",
                    Err(if later.is_empty() && second.result().is_some() {
                        Stop::unexercised(stop)
                    } else {
                        stop
                    }),
                );
            };
            let page = chat.client.peer.call(method::LIST, json!({"cwd": old["cwd"]})).await?;
            return cx.give(
                "reopen.3",
                match items(&page["result"]["sessions"]).next() {
                    Some(_) => Ok("a session was listed under its folder".to_owned()),
                    None => {
                        Err(Stop::wanted("an older session on the first page of its folder", &page))
                    }
                },
            );
        } else if began.elapsed() > FILL_TIME {
            break;
        }
        chat.beside(Value::Null).await?.begin().await?;
    }
    Err(Stop::unexercised("the list had one page"))
}

pub fn is_replayed(chat: &mut Chat, thought: &str) -> CaseResult {
    let replayed = chat.since_setup.drain();
    let updates: Vec<(&Value, &Message)> =
        replayed.iter().filter_map(|it| Some((update_of(it, &chat.session.id)?, &**it))).collect();
    let text_of = |side: &str| -> String {
        let blocks = updates
            .iter()
            .filter_map(|(it, _)| content::blocks_in(it))
            .filter(|(kind, _)| kind.starts_with(side));
        blocks.flat_map(|(_, blocks)| blocks).filter_map(|it| it["text"].as_str()).collect()
    };
    let (asked, said) = (text_of("user"), text_of("agent_message"));
    let counts: Vec<_> = chat
        .past
        .iter()
        .flat_map(|[marker, word]| [asked.matches(marker).count(), said.matches(word).count()])
        .collect();
    if counts.iter().take(2).any(|count| *count == 0) {
        return Err(Stop::unexercised("the first turn was not replayed"));
    }
    let tools = || updates.iter().filter(|(it, _)| it["toolCallId"].is_string());
    let is_over = |id: &Value| {
        tools().any(|(it, _)| {
            it["toolCallId"] == *id
                && it["status"].as_str().is_some_and(|it| !["pending", "in_progress"].contains(&it))
        })
    };
    let had_tools = chat.had_tool_calls;
    Err(match tools().find(|(it, _)| !is_over(&it["toolCallId"])) {
        _ if counts.iter().any(|count| *count > 1) => Stop::wrong("the replay has a message twice"),
        _ if counts.contains(&0) => Stop::wrong("the replay lacks a later turn"),
        _ if said.contains(thought) => Stop::wrong("the replay has reasoning as an answer"),
        Some((_, open)) => {
            Stop::wrong("a tool call of the replay has no final status").showing(open)
        }
        None if had_tools && tools().next().is_none() => {
            Stop::wrong("the replay has none of the tool calls")
        }
        None => {
            return Ok("the replay had each message once, and its tool calls had ended".to_owned());
        }
    })
}
