//! What MCP servers give a session, and what a broken one costs it.

use std::net::Ipv4Addr;

use interop_engine::{Stop, StopKind};
use interop_mock_model::Call;
use interop_protocol::{Capability, method};
use interop_report::shortened;
use interop_stand_in::Note;
use serde_json::{Map, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::chat::{Chat, Place, Played};
use super::model;
use crate::agent::cases::cancel::SOON;
use crate::agent::cases::mcp::START_WAIT;
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::token;

fn server(cx: &Context) -> Result<McpServer, Stop> {
    model(cx)?;
    McpServer::with_tool(cx)?.ok_or_else(|| Stop::skipped("the agent takes no stdio server"))
}

/// A turn after the agent has connected to the server, if it does.
async fn connected(chat: &mut Chat, server: &McpServer) -> Result<Option<Played>, Stop> {
    let played = chat.begin().await?;
    if server.is_offered(&played.heard) {
        return Ok(Some(played));
    } else if !server.is_greeted_within(START_WAIT).await {
        return Ok(None);
    }
    chat.begin().await.map(Some)
}

pub async fn sound(cx: Context) -> Result<(), Stop> {
    let server = server(&cx)?;
    let mut chat = Chat::open_with(&cx, json!({"mcpServers": [server.entry]})).await?;
    let played = connected(&mut chat, &server)
        .await?
        .ok_or_else(|| Stop::unexercised("the agent connects to no server"))?;
    cx.give(
        "mcp.11",
        match server.note(Note::Variable) {
            Some(_) => Ok("a server got its `env`".to_owned()),
            None => Err(Stop::wrong("a server was started without its `env`")),
        },
    )?;
    let name = server.tool_in(&played.heard).ok_or_else(|| {
        Stop::unexercised("the model is not offered the server's tool by its name")
    })?;
    chat.client.host.order(&server.token, &chat.session, Consent::Allow);
    let played = chat.work([Call::Tool { name: name.clone(), arguments: Map::new() }]).await?;
    if let Some(word) = server.note(Note::Called) {
        cx.give(
            "mcp.11",
            match played.heard.body.contains(&word) {
                true => Ok("the result of its tool reached the model".to_owned()),
                false => Err(Stop::wrong("the result of a server's tool did not reach the model")
                    .showing(&played.end.frame)),
            },
        )?;
    } else if played.calls_of(method::ELICIT).next().is_none()
        && (played.permission_requests() == 0 || chat.client.host.progress(&server.token).was_asked)
    {
        let seen = format!(
            "a call of a server's tool did not reach that server; the model was told {:?}",
            shortened(&played.results().concat(), 80)
        );
        cx.give("mcp.11", Err(Stop::wrong(seen).showing(&played.end.frame)))?;
    }
    let second = self::server(&cx)?;
    let mut other = chat.in_same_folder(json!({"mcpServers": [second.entry]})).await?;
    let (theirs, own) = (connected(&mut other, &second).await?, chat.begin().await?);
    let is_mixed_up =
        second.is_offered(&own.heard) || theirs.is_some_and(|it| server.is_offered(&it.heard));
    cx.give(
        "mcp.12",
        match server.is_offered(&own.heard) {
            _ if is_mixed_up => {
                Err(Stop::wrong("a session is offered the tool of another session's server"))
            }
            false => {
                Err(Stop::wrong("a session loses its server's tool when another session is made"))
            }
            true => Ok("a server's tool was offered in its session alone".to_owned()),
        },
    )
}

/// A session is closed, and then the agent's input, each with a server running.
pub async fn orphans(cx: Context) -> Result<(), Stop> {
    let [first, second] = [server(&cx)?, server(&cx)?];
    let mut chat = Chat::open_with(&cx, json!({"mcpServers": [first.entry]})).await?;
    chat.client.spend();
    let limit = SOON.min(chat.client.peer.timeout());
    let judge = |has_ended, seen: &str| {
        cx.give(
            "odd.6",
            if has_ended {
                Ok("nothing was left running".to_owned())
            } else {
                Err(Stop::timeout(seen, limit))
            },
        )
    };
    let is_connected = connected(&mut chat, &first).await?.is_some();
    if is_connected && chat.leave(Place::Closed).await.is_ok() {
        judge(first.ends_within(limit).await, "the end of a closed session's MCP server")?;
    }
    chat.beside(json!({"mcpServers": [second.entry]})).await?.begin().await?;
    chat.client.peer.finish();
    judge(
        timeout(limit, chat.client.peer.link().exited()).await.is_ok(),
        "the agent to exit once its input had closed",
    )
}

/// A server that cannot be started, and one that ends at once, each before a sound one.
pub async fn broken(cx: Context) -> Result<(), Stop> {
    let control = server(&cx)?;
    let mut first = Chat::open_with(&cx, json!({"mcpServers": [control.entry]})).await?;
    connected(&mut first, &control)
        .await?
        .ok_or_else(|| Stop::unexercised("the agent connects to no server"))?;
    let missing = cx.subject.new_private_folder()?.join("missing").display().to_string();
    let missing = cx.subject.version.stdio_server(&token(), &missing, &[], &[]);
    for (what, broken) in
        [("does not exist", missing), ("ends at once", McpServer::exiting(&cx, 1)?)]
    {
        let sound = server(&cx)?;
        let verdict = async {
            let mut chat = first.beside(json!({"mcpServers": [broken, sound.entry]})).await?;
            chat.play(Vec::new()).await?.is_answered("the first prompt")?;
            match sound.is_greeted_within(START_WAIT).await {
                true => Ok("a session and its sound server worked beside a broken one".to_owned()),
                false => Err(Stop::wrong("the sound server is not started").timed()),
            }
        };
        let beside = |stop: Stop| match stop.kind {
            StopKind::Wrong => Stop {
                detail: format!("with a server whose command {what}: {stop}"),
                cause: Some(stop.cause()),
                ..stop
            },
            _ => stop,
        };
        cx.give("mcp.10", verdict.await.map_err(beside))?;
    }
    Ok(())
}

/// An HTTP server that turns every request away.
pub async fn remote(cx: Context) -> Result<(), Stop> {
    model(&cx)?;
    if !cx.subject.offers(Capability::McpHttp) {
        return Err(Stop::skipped("the agent takes no HTTP server"));
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Stop::unexercised)?;
    let (url, key) =
        (format!("http://{}/mcp", listener.local_addr().map_err(Stop::unexercised)?), token());
    let server = json!({"type": "http", "name": token(), "url": url, "headers": [{"name": "X-Check-Key", "value": key}]});
    let (sender, mut heads) = tokio::sync::mpsc::unbounded_channel();
    let turning_away = async {
        while let Ok((mut socket, _)) = listener.accept().await {
            let (mut head, mut lines) = (String::new(), BufReader::new(&mut socket).lines());
            while let Ok(Ok(Some(line))) = timeout(START_WAIT, lines.next_line()).await
                && !line.is_empty()
            {
                head += &line;
            }
            let _ = sender.send(head);
            let _ = socket
                .write_all(
                    b"HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
                )
                .await;
        }
    };
    let trying = async {
        let turn = async {
            Chat::open_with(&cx, json!({"mcpServers": [server]}))
                .await?
                .play(Vec::new())
                .await?
                .is_answered("the first prompt")
        };
        let worked = turn.await;
        let Ok(Some(mut seen)) = timeout(START_WAIT, heads.recv()).await else {
            worked?;
            return cx.give(
                "mcp.2",
                Err(Stop::wrong("after a turn, an advertised `http` server has not been called")
                    .timed()),
            );
        };
        seen.extend(std::iter::from_fn(|| heads.try_recv().ok()));
        cx.give(
            "mcp.11",
            match seen.contains(&key) {
                true => Ok("a server got its `headers`".to_owned()),
                false => Err(Stop::wrong("a server was called without its `headers`")),
            },
        )?;
        cx.give(
            "mcp.10",
            worked.map(|_| "a session worked with a server that answers 404".to_owned()),
        )
    };
    tokio::select! {
        ending = trying => ending,
        () = turning_away => Err(Stop::unexercised("the server's port failed")),
    }
}
