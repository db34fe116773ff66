//! Copies bytes between this process's standard streams and an agent's.

use std::process::Command;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{maybe_done, pending};
use interop_process::{GRACE, Tree, output_closed, own_stdio};
use interop_transcript::{
    ConnectionLog, Frame, MAX_FRAME_BYTES, Recorder, Side, Transport, Vantage, What,
};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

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
    stop: impl Future,
) -> Result<Exit, Error> {
    let (input, output) = own_stdio().map_err(Error::broken)?;
    let Launched { mut tree, line, stdin, stdout, stderr } =
        launch(command, recorder, Tree::spawn_group)?;
    let gone = CancellationToken::new();
    let (stdout, stderr) = (until_drained(stdout, &gone), until_drained(stderr, &gone));
    let log = recorder.open(Transport::Stdio, Vantage::Tap, &line);

    let mut record_stderr = stderr_recorder(&log);
    let mut from_agent = std::pin::pin!(maybe_done(async {
        let logging = Lines::new(stderr, STDERR_LINE_BYTES);
        tokio::join!(
            pass_frames(&log, Side::Agent, stdout, output),
            pass(logging, tokio::io::stderr(), |line, _| record_stderr(&line)),
        )
    }));
    let client_left = async {
        // The end of its input alone is no farewell: it may still be waiting for answers.
        let from_client = pass_frames(&log, Side::Client, input, stdin).then(|()| pending());
        tokio::select! { () = from_client => {}, () = output_closed().then(|()| sleep(GRACE)) => {} }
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

async fn pass_frames(
    log: &ConnectionLog,
    from: Side,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) {
    let mut is_oversized = false;
    let record = |line: Bytes, end| {
        let unterminated = end == LineEnd::EndOfInput;
        match (std::mem::replace(&mut is_oversized, end == LineEnd::Limit), end) {
            (true, _) => 0,
            (false, LineEnd::Limit) => log.record(|| What::Oversized { from }),
            (false, _) => {
                log.record(|| What::Frame(Frame { unterminated, ..Frame::new(from, line) }))
            }
        };
    };
    if pass(Lines::new(input, MAX_FRAME_BYTES), &mut output, record).await {
        log.record(|| What::Close { by: from, code: None, reason: None });
    }
    let _ = output.shutdown().await;
}

/// Copies each read as it comes, after `on_line` has seen the lines that end in it. Returns true at
/// the end of the input, and false if the output has closed.
async fn pass(
    mut lines: Lines<impl AsyncRead + Unpin>,
    mut output: impl AsyncWrite + Unpin,
    mut on_line: impl FnMut(Bytes, LineEnd),
) -> bool {
    loop {
        let read = lines.fill().await.unwrap_or_default().to_vec();
        while let Some((line, end)) = lines.buffered() {
            on_line(line, end);
        }
        if read.is_empty() {
            lines.rest().into_iter().for_each(|(line, end)| on_line(line, end));
            return true;
        }
        if output.write_all(&read).await.is_err() || output.flush().await.is_err() {
            return false;
        }
    }
}
