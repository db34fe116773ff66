//! The WebSocket transport once the upgrade is done, which is the same for both roles.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use interop_transcript::{self as transcript, MAX_FRAME_BYTES, Side, What};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::Frame as Fragment;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error as WsError, Message};

use crate::connection::Shared;
use crate::frame::{PAUSE_BETWEEN_PIECES, pieces};
use crate::{Closing, Delivery, Error, Frame, Receiver};

type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// The library's default of 128 KiB would be most of what an idle connection costs.
const READ_BUFFER_BYTES: usize = 1024;
/// How long the peer has to answer our close frame, or to take our answer to its own.
const CLOSE_WAIT: Duration = Duration::from_secs(5);

/// Moves frames until the connection has closed.
pub(crate) async fn drive(
    shared: Arc<Shared>,
    outbox: Receiver,
    socket: Upgraded,
) -> Result<(), Error> {
    let role = if shared.side == Side::Agent { Role::Server } else { Role::Client };
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_FRAME_BYTES))
        .max_frame_size(Some(MAX_FRAME_BYTES));
    let socket = Socket::from_raw_socket(TokioIo::new(socket), role, Some(config)).await;
    let (mut sink, mut stream) = socket.split();
    let outcome = {
        let mut reading = std::pin::pin!(read(&shared, &mut stream));
        tokio::select! {
            outcome = &mut reading => outcome,
            // After a failed write the reader still has to find out why, such as a close code.
            _ = write(&shared, outbox, &mut sink) => {
                if shared.state.borrow().dropping {
                    return Err(Error::Broken("the connection was cut".to_owned()));
                }
                let unanswered = || Error::Broken("the close frame got no answer".to_owned());
                timeout(CLOSE_WAIT, reading).await.unwrap_or_else(|_| Err(unanswered()))
            }
        }
    };
    if let Err(error) = &outcome {
        shared.peer_failed(error);
    }
    let farewell = async {
        if matches!(outcome, Err(Error::Oversized)) {
            close(&shared, &mut sink, CloseCode::Size).await?;
        }
        sink.close().await
    };
    let _ = timeout(CLOSE_WAIT, farewell).await;
    outcome
}

/// Delivers text messages until the peer's close frame. Binary ones are only recorded,
/// unless the server is lenient.
async fn read(shared: &Shared, stream: &mut SplitStream<Socket>) -> Result<(), Error> {
    let record = |bytes: &bytes::Bytes, binary| {
        shared.log.record(|| {
            let frame = transcript::Frame::new(shared.side.other(), bytes.clone());
            What::Frame(transcript::Frame { binary, ..frame })
        })
    };
    loop {
        match stream.next().await.unwrap_or(Err(WsError::ConnectionClosed)) {
            Ok(Message::Text(text)) => {
                let frame = Frame::from(text);
                shared.deliver(Frame { seq: record(&frame.bytes, false), ..frame }).await;
            }
            Ok(Message::Binary(bytes)) => {
                let seq = record(&bytes, true);
                if shared.state.borrow().takes_binary {
                    shared.deliver(Frame { seq, ..bytes.into() }).await;
                }
            }
            Ok(Message::Pong(_)) => shared.state.send_modify(|state| state.pongs += 1),
            Ok(Message::Close(frame)) => {
                let code = frame.as_ref().map(|frame| frame.code.into());
                let reason = frame.map(|frame| frame.reason.to_string()).filter(|r| !r.is_empty());
                shared.peer_closed(Closing { code, reason });
                return Ok(());
            }
            Ok(Message::Ping(_) | Message::Frame(_)) => {}
            Err(WsError::Capacity(_)) => return Err(Error::Oversized),
            Err(error) => return Err(Error::broken(error)),
        }
    }
}

async fn write(
    shared: &Shared,
    mut outbox: Receiver,
    sink: &mut SplitSink<Socket, Message>,
) -> Result<(), WsError> {
    while let Some(first) = outbox.recv().await {
        let mut next = Some(first);
        while let Some(frame) = next {
            feed(shared, frame, sink).await?;
            next = outbox.try_recv();
        }
        sink.flush().await?;
    }
    if shared.state.borrow().dropping {
        return Ok(());
    }
    close(shared, sink, CloseCode::Normal).await
}

async fn feed(
    shared: &Shared,
    frame: Frame,
    sink: &mut SplitSink<Socket, Message>,
) -> Result<(), WsError> {
    if frame.delivery == Delivery::Ping {
        return sink.feed(Message::Ping(frame.bytes)).await;
    }
    let binary = frame.delivery == Delivery::Binary;
    shared.log.record(|| What::Frame(transcript::Frame { binary, ..shared.ours(&frame) }));
    // Built by hand, because `Message::Text` would check the UTF-8 that a test may want wrong.
    let fragment =
        |bytes, kind, last| Message::Frame(Fragment::message(bytes, OpCode::Data(kind), last));
    let mut kind = if binary { Data::Binary } else { Data::Text };
    let mut rest = frame.bytes;
    if let Delivery::Pieces(cuts) = &frame.delivery {
        let mut pieces = pieces(rest, cuts, 0);
        rest = pieces.pop().unwrap_or_default();
        for piece in pieces {
            sink.send(fragment(piece, std::mem::replace(&mut kind, Data::Continue), false)).await?;
            tokio::time::sleep(PAUSE_BETWEEN_PIECES).await;
        }
    }
    sink.feed(fragment(rest, kind, true)).await
}

async fn close(
    shared: &Shared,
    sink: &mut SplitSink<Socket, Message>,
    code: CloseCode,
) -> Result<(), WsError> {
    shared.we_closed(Closing { code: Some(code.into()), reason: None });
    sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await
}
