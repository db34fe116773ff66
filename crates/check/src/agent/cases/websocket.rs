//! WebSocket: frames that are no text message, and sessions that share a socket.

use std::time::Duration;

use interop_engine::{Stop, frames};
use interop_wire::{Delivery, Frame};
use tokio::time::{sleep, timeout};

use super::framing::{inside_characters, note};
use super::rpc::{exchange, lives_on};
use crate::agent::context::Context;

const POLL: Duration = Duration::from_millis(10);

pub async fn binary(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.on_purpose("ws.4");
    let (id, (method, params)) = (client.peer.fresh_id(), client.harmless_request()?);
    let frame = frames::request(&id, method, params).delivered(Delivery::Binary);
    let mut pending = client.peer.awaiting(id, method);
    client.peer.send(frame).await?;
    cx.test("ws.5", async {
        let held = lives_on(&client, "a binary frame").await?;
        client.settle().await?;
        match pending.is_answered() {
            true => Err(Stop::wanted("no answer to a binary frame", &*pending.response().await?)),
            false => Ok(held),
        }
    })
    .await
}

pub async fn control(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    client.spend();
    let (link, limit) = (client.peer.link(), client.peer.timeout());
    cx.test("ws.6", async {
        exchange(&client, client.peer.fresh_id(), note("é語😀"), inside_characters).await?;
        client.peer.send(Frame::from("acp-run").delivered(Delivery::Ping)).await?;
        let pong = async {
            while link.pongs() == 0 && !client.peer.has_ended() {
                sleep(POLL).await;
            }
        };
        timeout(limit, pong).await.map_err(|_| Stop::timeout("a pong", limit))?;
        lives_on(&client, "a ping").await?;
        client.tidy().await;
        client.peer.close().await?;
        Ok("fragments were joined, a ping got a pong, and a close got a close".to_owned())
    })
    .await
}

pub async fn sessions(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let first = client.session().await?;
    cx.test("ws.7", async {
        client.session().await?;
        // Whether the close itself works is another rule's business.
        let _ = client.close_session(&first.id).await;
        lives_on(&client, "a second session and the end of the first").await
    })
    .await
}
