//! The MCP servers that a client names for a session.

use std::net::Ipv4Addr;
use std::time::Duration;

use interop_engine::Stop;
use interop_protocol::Capability;
use interop_stand_in::Note;
use interop_wire::Transport;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::excused;
use super::mcp_server::{ARGUMENTS, McpServer};
use crate::agent::context::Context;
use crate::agent::subject::token;

/// An agent may connect in the background, after it has answered.
pub const START_WAIT: Duration = Duration::from_secs(5);
/// Worth waiting, if it saves a prompt.
const QUICK_START_WAIT: Duration = Duration::from_millis(300);

const NOT_LOCAL: &str = "an agent behind a URL need not reach this machine";

pub async fn stdio(cx: Context) -> Result<(), Stop> {
    let server = McpServer::new(&cx)?;
    let client = cx.client().await?;
    let is_local = cx.subject.transport() == Transport::Stdio;
    let session = client.session_with(json!({"mcpServers": [server.entry]})).await;
    let verdict = session.clone().map(|_| "a stdio server was accepted".to_owned());
    cx.give("mcp.1", if is_local { verdict } else { excused(verdict, NOT_LOCAL) })?;
    let session = session?;

    if !server.is_greeted_within(QUICK_START_WAIT).await {
        if !cx.may_prompt() {
            return Err(Stop::unexercised(
                "the agent may wait for a turn, and no prompts were sent",
            ));
        }
        client.short_turn(&session).await?;
        if is_local {
            server.is_greeted_within(START_WAIT.min(cx.subject.options.timeout)).await;
        }
    }
    let arguments = server.note(Note::Arguments);
    cx.give(
        "mcp.2",
        match (server.note(Note::Greeted).is_some(), arguments.is_some()) {
            (true, _) => Ok("the server was started and greeted".to_owned()),
            (false, true) => {
                Err(Stop::wrong("the server was started, but got no MCP `initialize`"))
            }
            (false, false) if is_local => {
                Err(Stop::wrong("after a turn, the server has not been started"))
            }
            (false, false) => Err(Stop::unexercised(NOT_LOCAL)),
        },
    )?;
    let arguments = arguments.ok_or_else(|| Stop::unexercised("the server was not started"))?;
    let given: Vec<_> = arguments.lines().collect();
    cx.give(
        "mcp.3",
        match given == ARGUMENTS {
            true => Ok("the arguments arrived unchanged".to_owned()),
            false => Err(Stop::wrong(format!("the arguments {ARGUMENTS:?} arrived as {given:?}"))),
        },
    )?;
    cx.give(
        "mcp.4",
        match server.note(Note::Leaked).is_some() {
            true => {
                Err(Stop::wrong("a value of the server's `env` is on a process's command line"))
            }
            false => Ok("the value of the server's `env` was not seen".to_owned()),
        },
    )
}

pub async fn remote(cx: Context) -> Result<(), Stop> {
    let kinds = [("http", Capability::McpHttp), ("sse", Capability::McpSse)].into_iter();
    let kinds: Vec<_> = kinds.filter(|it| cx.subject.offers(it.1)).collect();
    if kinds.is_empty() {
        return Err(Stop::skipped("the agent takes only stdio servers"));
    } else if cx.subject.settings.remote_cwd.is_some() {
        return Err(Stop::unexercised(NOT_LOCAL));
    }
    let client = cx.client().await?;
    for (kind, _) in kinds {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Stop::unexercised)?;
        let url = format!("http://{}/mcp", listener.local_addr().map_err(Stop::unexercised)?);
        let headers = [json!({"name": "X-Check-Key", "value": token()})];
        let server = json!({"type": kind, "name": token(), "url": url, "headers": headers});
        let mut was_tried = false;
        let turning_away = async {
            loop {
                if let Ok((mut socket, _)) = listener.accept().await {
                    was_tried = true;
                    let _ = socket
                        .write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
                        .await;
                }
            }
        };
        let session = tokio::select! {
            session = client.session_with(json!({"mcpServers": [server]})) => session,
            never = turning_away => never,
        };
        // Nothing serves MCP there, so an agent that has tried it may well give up.
        let verdict = session.map(|_| format!("a server of type {kind} was accepted"));
        cx.give(
            "mcp.5",
            match (was_tried, cx.subject.transport()) {
                (true, _) => verdict.or_else(|_| Ok(format!("a server of type {kind} was tried"))),
                (false, Transport::Stdio) => verdict,
                (false, _) => excused(verdict, NOT_LOCAL),
            },
        )?;
    }
    Ok(())
}
