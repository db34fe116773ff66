//! Opens a WebSocket.

use bytes::Bytes;
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::{HeaderValue, Method, Response, StatusCode};
use interop_transcript::{Recorder, Side, Transport};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::pool::Channel;
use super::{Endpoint, HttpVersion};
use crate::connection::Shared;
use crate::{Closing, Connection, Error, Redirect, heads, websocket};

pub(super) async fn connect(endpoint: &Endpoint, recorder: &Recorder) -> Result<Connection, Error> {
    let target = &endpoint.target;
    let mut channel =
        Channel::open(&target.address, HttpVersion::Http1, Default::default()).await?;
    let (shared, receiver) = Shared::open(recorder, Transport::Ws, Side::Client, &target.url);

    let key = generate_key();
    let (mut head, body) = endpoint.request(Method::GET, Bytes::new()).into_parts();
    head.headers.extend([
        (CONNECTION, HeaderValue::from_static("Upgrade")),
        (UPGRADE, HeaderValue::from_static("websocket")),
        (SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13")),
        (SEC_WEBSOCKET_KEY, HeaderValue::try_from(&key).map_err(Error::broken)?),
    ]);
    channel.address(&mut head, &target.address);
    if let Some(edit) = &target.options.edit {
        edit(&mut head, &body);
    }
    shared.log.record(|| heads::request_event(1, &head));

    let upgrade = async {
        let (head, body) = channel.send(head, body).await?.into_parts();
        shared.log.record(|| heads::response_event(1, &head, &Bytes::new()));
        if let Some(redirect) = Redirect::of(&head) {
            return Err(Error::Redirect(redirect));
        }
        if head.status != StatusCode::SWITCHING_PROTOCOLS {
            return Err(Error::Status { request: "the WebSocket upgrade", status: head.status });
        }
        let accept = derive_accept_key(key.as_bytes());
        if head.headers.get(SEC_WEBSOCKET_ACCEPT).is_none_or(|given| *given != *accept) {
            return Err(Error::Broken("the upgrade has a wrong Sec-WebSocket-Accept".to_owned()));
        }
        hyper::upgrade::on(Response::from_parts(head, body)).await.map_err(Error::broken)
    };
    let socket = upgrade.await.inspect_err(|error| {
        shared.peer_failed(error);
        shared.we_closed(Closing::default());
    })?;
    Ok(shared.start(receiver, |shared, outbox| websocket::drive(shared, outbox, socket)))
}
