//! Copies bytes between this process's standard streams and an agent's.

use std::process::Command;

use bytes::Bytes;
use futures::future::{maybe_done, pending};
use futures::{Stream, StreamExt, stream};
use interop_process::{GRACE, Tree, close_own_output, output_closed, own_stdio};
use interop_transcript::{
    ConnectionLog, Frame, MAX_FRAME_BYTES, Recorder, Side, Transport, Vantage, What,
};
use tokio::io::AsyncRead;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Disturbance;
use super::filter::{Filter, Read};
use crate::stdio::child::{Launched, STDERR_LINE_BYTES, exit_of, launch, stderr_recorder};
use crate::stdio::drained::until_drained;
use crate::stdio::lines::{LineEnd, Lines};
use crate::{Error, Exit};

/// Starts an agent, and stands in for it until it exits.
///
/// It is stopped, with its process group, when `stop` ends or it outstays a client that has hung up.
/// What it has left running lives on, as it would without us.
pub async fn pass_stdio(
    command: Command,
    recorder: &Recorder,
    disturbance: &Disturbance,
    stop: impl Future,
) -> Result<Exit, Error> {
    let (input, output) = own_stdio().map_err(Error::broken)?;
    let Launched { mut tree, line, stdin, stdout, stderr } =
        launch(command, recorder, Tree::spawn_group)?;
    let gone = CancellationToken::new();
    let (stdout, stderr) = (until_drained(stdout, &gone), until_drained(stderr, &gone));
    let log = recorder.open(Transport::Stdio, Vantage::Tap, &line);

    let (filter, unchanged) = (Filter::new(disturbance, &log), Filter::default());
    let silenced = filter.silenced(Side::Agent);

    let mut record_stderr = stderr_recorder(&log);
    let mut from_agent = std::pin::pin!(maybe_done(async {
        let logging = reads(Lines::new(stderr, STDERR_LINE_BYTES), |line, _| record_stderr(line));
        tokio::join!(
            filter.copy(Side::Agent, frames(&log, Side::Agent, stdout), output),
            unchanged.copy(Side::Agent, logging, tokio::io::stderr()),
        )
    }));
    let client_left = async {
        let input_ended = CancellationToken::new();
        let from_client = async {
            filter.copy(Side::Client, frames(&log, Side::Client, input), stdin).await;
            // The end of its input alone is no farewell: it may still be waiting for answers.
            input_ended.cancel();
            pending().await
        };
        let farewell = async {
            if tokio::select! { () = output_closed() => false, () = silenced => true } {
                close_own_output();
                input_ended.cancelled().await;
            }
            sleep(GRACE).await;
        };
        tokio::select! { () = from_client => {}, () = farewell => {} }
    };
    let mut stop = std::pin::pin!(maybe_done(stop));
    let exit = {
        let enough = async {
            tokio::select! { () = &mut stop => {}, () = client_left => {} }
        };
        let mut ending = std::pin::pin!(async {
            let killed = tokio::select! { _ = tree.wait() => false, () = enough => true };
            if !killed {
                tree.release();
            }
            let status = tree.stop(GRACE).await.map_err(Error::broken)?;
            gone.cancel();
            Ok::<_, Error>(exit_of(status, killed))
        });
        tokio::select! { exit = &mut ending => exit, () = &mut from_agent => ending.await }?
    };
    // The client gets the agent's last output however slowly it reads, unless we are told to stop.
    tokio::select! {
        () = &mut from_agent => {}
        () = &mut stop => drop(timeout(GRACE, from_agent).await),
    }
    log.record(|| exit.event());
    Ok(exit)
}

/// Records the frames of one side as it reads them, and then their end.
fn frames(
    log: &ConnectionLog,
    from: Side,
    input: impl AsyncRead + Unpin,
) -> impl Stream<Item = Read> {
    let mut is_oversized = false;
    let record = move |line: &Bytes, end| {
        let unterminated = end == LineEnd::EndOfInput;
        match (std::mem::replace(&mut is_oversized, end == LineEnd::Limit), end) {
            (true, _) => 0,
            (false, LineEnd::Limit) => log.record(|| What::Oversized { from }),
            (false, _) => {
                log.record(|| What::Frame(Frame { unterminated, ..Frame::new(from, line.clone()) }))
            }
        };
    };
    let closing = stream::once(async move {
        log.record(|| What::Close { by: from, code: None, reason: None });
        Read::whole(Bytes::new(), false)
    });
    reads(Lines::new(input, MAX_FRAME_BYTES), record).chain(closing)
}

/// Each read as it comes, after `on_line` has seen the lines that end in it.
fn reads(
    lines: Lines<impl AsyncRead + Unpin>,
    on_line: impl FnMut(&Bytes, LineEnd),
) -> impl Stream<Item = Read> {
    stream::unfold((lines, on_line), async |(mut lines, mut on_line)| {
        let bytes = Bytes::copy_from_slice(lines.fill().await.unwrap_or_default());
        let mut messages = Vec::new();
        while let Some((line, end)) = lines.buffered() {
            on_line(&line, end);
            messages.push((bytes.len().saturating_sub(lines.held()), line));
        }
        if bytes.is_empty() {
            lines.rest().into_iter().for_each(|(line, end)| on_line(&line, end));
            return None;
        }
        Some((Read { bytes, messages }, (lines, on_line)))
    })
}
