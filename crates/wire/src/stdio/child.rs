//! The client's end of stdio: an agent that we start, and whose whole life we record.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use bytes::Bytes;
use interop_process::{Daemons, GRACE, Tree, exit_signal};
use interop_transcript::{ConnectionLog, Recorder, Side, Transport, What};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::drained::until_drained;
use super::lines::Lines;
use crate::connection::Shared;
use crate::{Connection, Error, Exit};

/// How long an agent has to exit by itself once its connection is closed.
const PATIENCE: Duration = Duration::from_secs(2);
/// A longer line of standard error counts as several.
pub(crate) const STDERR_LINE_BYTES: usize = 64 * 1024;
/// An agent may log without end; a transcript keeps this much of it.
const RECORDED_STDERR_BYTES: usize = 4 * 1024 * 1024;
const TAIL_LINES: usize = 10;

/// Gets each line of an agent's standard error, without the line feed.
pub type OnStderr = Box<dyn FnMut(&[u8]) + Send>;

/// An agent that has just been started, with its three streams.
pub(crate) struct Launched {
    pub tree: Tree,
    /// The command, as a transcript names it.
    pub line: String,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub(crate) fn launch(
    mut command: Command,
    recorder: &Recorder,
    start: impl FnOnce(Command) -> io::Result<Tree>,
) -> Result<Launched, Error> {
    for (name, value) in command.get_envs() {
        let value = value.unwrap_or_default().to_string_lossy();
        recorder.learn_variable(&name.to_string_lossy(), &value);
    }
    let program = command.get_program().to_string_lossy().into_owned();
    let words = command.get_args().map(|word| word.to_string_lossy());
    recorder.learn_arguments(command.get_args().map(|word| word.to_string_lossy()));
    let line = words.fold(program.clone(), |line, word| line + " " + &word);

    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = start(command).map_err(|cause| Error::Spawn { program, cause })?;
    match (tree.stdin.take(), tree.stdout.take(), tree.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => {
            Ok(Launched { tree, line, stdin, stdout, stderr })
        }
        _ => unreachable!("all three streams are piped"),
    }
}

/// Starts an agent and becomes its client. Its standard error is always read, so it cannot block.
pub fn spawn(
    command: Command,
    recorder: &Recorder,
    on_stderr: Option<OnStderr>,
) -> Result<Connection, Error> {
    Ok(attach(launch(command, recorder, Tree::spawn)?, recorder, on_stderr))
}

/// As [`spawn`], for one of several agents. A daemon that it starts outlives the connection.
pub fn spawn_among(
    daemons: &Daemons,
    command: Command,
    recorder: &Recorder,
    on_stderr: Option<OnStderr>,
) -> Result<Connection, Error> {
    Ok(attach(launch(command, recorder, |command| daemons.spawn(command))?, recorder, on_stderr))
}

fn attach(launched: Launched, recorder: &Recorder, on_stderr: Option<OnStderr>) -> Connection {
    let Launched { mut tree, line, stdin, stdout, stderr } = launched;
    let gone = CancellationToken::new();
    let (stdout, stderr) = (until_drained(stdout, &gone), until_drained(stderr, &gone));
    let pid = tree.pid();
    let (shared, receiver) = Shared::open(recorder, Transport::Stdio, Side::Client, &line);
    let mut connection = shared.start(receiver, |shared, outbox| async move {
        let writing = async {
            // An agent that no longer reads shows it by ending, or by not answering.
            let _ = super::write(&shared, outbox, stdin).await;
            std::future::pending().await
        };
        let reading =
            async { tokio::join!(super::read(&shared, stdout), relay(&shared, stderr, on_stderr)) };
        let living = async {
            let mut reading = std::pin::pin!(futures::future::maybe_done(reading));
            let mut stopping = std::pin::pin!(outlive(&shared, &mut tree));
            let exit = tokio::select! {
                exit = &mut stopping => exit,
                () = &mut reading => stopping.await,
            }?;
            gone.cancel();
            let _ = timeout(GRACE, reading).await;
            shared.log.record(|| exit.event());
            shared.state.send_modify(|state| state.exit = Some(exit));
            Ok(())
        };
        tokio::select! { never = writing => never, outcome = living => outcome }
    });
    connection.link.pid = Some(pid);
    connection
}

/// Waits for the agent to exit or to overstay its close, and then stops all that is left of it.
async fn outlive(shared: &Shared, tree: &mut Tree) -> Result<Exit, Error> {
    let overstayed = async {
        shared.until(|state| state.closing).await;
        sleep(PATIENCE).await;
    };
    let killed = tokio::select! { _ = tree.wait() => false, () = overstayed => true };
    Ok(exit_of(tree.stop(GRACE).await.map_err(Error::broken)?, killed))
}

pub(crate) fn exit_of(status: ExitStatus, killed: bool) -> Exit {
    Exit { code: status.code(), signal: exit_signal(status), killed }
}

/// Records the lines of a standard error, up to the limit.
pub(crate) fn stderr_recorder(log: &ConnectionLog) -> impl FnMut(&Bytes) {
    let mut recorded = 0;
    move |line| {
        if recorded < RECORDED_STDERR_BYTES {
            // An event costs more than its text, which matters when the lines are short.
            recorded += line.len() + 64;
            log.record(|| What::Stderr { text: line.clone().into() });
        }
    }
}

async fn relay(shared: &Shared, stderr: impl AsyncRead + Unpin, mut on_stderr: Option<OnStderr>) {
    let mut lines = Lines::new(stderr, STDERR_LINE_BYTES);
    let mut record = stderr_recorder(&shared.log);
    while let Ok(Some((line, _))) = lines.next().await {
        if let Some(on_stderr) = &mut on_stderr {
            on_stderr(&line);
        }
        record(&line);
        shared.state.send_if_modified(|state| {
            if state.stderr_tail.len() == TAIL_LINES {
                state.stderr_tail.pop_front();
            }
            state.stderr_tail.push_back(String::from_utf8_lossy(&line).into_owned());
            false
        });
    }
}
