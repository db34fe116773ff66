//! What only Streamable HTTP and WebSocket have.

use interop_engine::{CaseResult, Stop};
use interop_wire::{Delivery, Frame};

use crate::client::lane::Context;
use crate::client::listener::Requests;
use crate::client::turn::HeldTurn;

/// A client that leaves a stream unopened does not get as far as the cases.
pub async fn streams(context: Context) -> CaseResult {
    match plain_requests(&context).deleted {
        true => Ok("opened both event streams, and ended with DELETE".to_owned()),
        false if context.lane.subject.is_one_shot() => {
            Err(Stop::wrong("it exited without a DELETE"))
        }
        false => Ok("opened both event streams; it stays, so no DELETE was due".to_owned()),
    }
}

pub async fn version(context: Context) -> CaseResult {
    let version = plain_requests(&context).version;
    version.map(|it| format!("the client speaks {it:?}")).ok_or(Stop::unexercised("no request"))
}

fn plain_requests(context: &Context) -> Requests {
    context.lane.subject.usual().map(|ending| ending.requests.clone()).unwrap_or_default()
}

pub async fn ping(turn: HeldTurn) -> CaseResult {
    let (link, before) = (turn.peer.link(), turn.peer.link().pongs());
    turn.peer.send(Frame::from("acp-run").delivered(Delivery::Ping)).await?;
    let pong =
        super::answers::eventually(&turn, "a pong", || (link.pongs() > before).then_some(()));
    pong.await.map(|()| "answered a ping".to_owned())
}

pub async fn binary(turn: HeldTurn) -> CaseResult {
    turn.send(Frame::from(&b"\x00\xffacp-run"[..]).delivered(Delivery::Binary)).await?;
    turn.survives("a binary frame").await
}
