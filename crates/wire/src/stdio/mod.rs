//! The stdio transport: one frame per line.

pub(crate) mod child;
pub(crate) mod drained;
pub(crate) mod lines;

use std::io;

use interop_transcript::{self as transcript, MAX_FRAME_BYTES, Recorder, Side, Transport, What};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

pub use self::child::{OnStderr, spawn, spawn_among};
use self::lines::{LineEnd, Lines};
use crate::connection::Shared;
use crate::frame::{PAUSE_BETWEEN_PIECES, pieces};
use crate::{Closing, Connection, Delivery, Error, Frame, Receiver};

/// Frames that are already waiting share one write, up to this size.
const BATCH_BYTES: usize = 64 * 1024;

/// Becomes the agent of the client on this process's standard input and output.
pub fn serve_stdio(recorder: &Recorder) -> io::Result<Connection> {
    let (input, output) = interop_process::own_stdio()?;
    Ok(over_streams(input, output, Side::Agent, recorder))
}

/// Plays `side` on any pair of byte streams. When the input ends, frames can still be sent.
pub fn over_streams(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    side: Side,
    recorder: &Recorder,
) -> Connection {
    let (shared, receiver) = Shared::open(recorder, Transport::Stdio, side, "stdio");
    shared.start(receiver, |shared, outbox| async move {
        let reading = async {
            read(&shared, input).await;
            std::future::pending().await
        };
        let writing = async {
            write(&shared, outbox, output).await.map_err(Error::broken)?;
            shared.until(|state| state.closing || state.peer_closing.is_some()).await;
            Ok(())
        };
        tokio::select! { never = reading => never, outcome = writing => outcome }
    })
}

/// Delivers lines until the input ends. Blank ones are recorded, but are no frames.
async fn read(shared: &Shared, input: impl AsyncRead + Unpin) {
    let mut lines = Lines::new(input, MAX_FRAME_BYTES);
    loop {
        let (bytes, end) = match lines.next().await {
            Ok(Some((_, LineEnd::Limit))) => return shared.peer_failed(&Error::Oversized),
            Ok(Some(line)) => line,
            Ok(None) => return shared.peer_closed(Closing::default()),
            Err(error) => return shared.peer_closed(Closing::because(error)),
        };
        let seq = shared.log.record(|| {
            let frame = transcript::Frame::new(shared.side.other(), bytes.clone());
            What::Frame(transcript::Frame { unterminated: end != LineEnd::Newline, ..frame })
        });
        if !bytes.trim_ascii_start().is_empty() {
            shared.deliver(Frame { seq, ..bytes.into() }).await;
        }
    }
}

/// Writes frames until the sender finishes, and then closes the output.
async fn write(
    shared: &Shared,
    mut outbox: Receiver,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut batch = Vec::new();
    while let Some(first) = outbox.recv().await {
        let mut next = Some(first);
        while let Some(mut frame) = next {
            let unterminated = frame.delivery == Delivery::Unterminated;
            shared
                .log
                .record(|| What::Frame(transcript::Frame { unterminated, ..shared.ours(&frame) }));
            if let Delivery::Pieces(cuts) = &frame.delivery {
                for piece in pieces(std::mem::take(&mut frame.bytes), cuts, 0) {
                    batch.extend_from_slice(&piece);
                    flush(&mut batch, &mut output).await?;
                    tokio::time::sleep(PAUSE_BETWEEN_PIECES).await;
                }
            }
            batch.extend_from_slice(&frame.bytes);
            batch.extend((!unterminated).then_some(b'\n'));
            next = if batch.len() < BATCH_BYTES { outbox.try_recv() } else { None };
        }
        flush(&mut batch, &mut output).await?;
    }
    shared.we_closed(Closing::default());
    output.shutdown().await
}

async fn flush(batch: &mut Vec<u8>, output: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
    output.write_all(batch).await?;
    batch.clear();
    batch.shrink_to(2 * BATCH_BYTES);
    output.flush().await
}
