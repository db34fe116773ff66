//! The client's end of stdio: an agent that we start, and whose whole life we record.

use std::process::{Command, Stdio};
use std::time::Duration;

use interop_process::{GRACE, Tree, exit_signal};
use interop_transcript::{Recorder, Side, Transport, What};
use tokio::process::ChildStderr;
use tokio::time::{sleep, timeout};

use super::lines::Lines;
use crate::connection::Shared;
use crate::{Connection, Error, Exit};

/// How long an agent has to exit by itself once its connection is closed.
const PATIENCE: Duration = Duration::from_secs(2);
/// A longer line of standard error counts as several.
const STDERR_LINE_BYTES: usize = 64 * 1024;
/// An agent may log without end; a transcript keeps this much of it.
const RECORDED_STDERR_BYTES: usize = 4 * 1024 * 1024;
const TAIL_LINES: usize = 10;

/// Gets each line of an agent's standard error, without the line feed.
pub type OnStderr = Box<dyn FnMut(&[u8]) + Send>;

/// Starts an agent and becomes its client. Its standard error is always read, so it cannot block.
pub fn spawn(
    mut command: Command,
    recorder: &Recorder,
    on_stderr: Option<OnStderr>,
) -> Result<Connection, Error> {
    for (name, value) in command.get_envs() {
        let value = value.unwrap_or_default().to_string_lossy();
        recorder.learn_variable(&name.to_string_lossy(), &value);
    }
    let program = command.get_program().to_string_lossy().into_owned();
    let words = command.get_args().map(|word| word.to_string_lossy());
    let line = words.fold(program.clone(), |line, word| line + " " + &word);

    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = Tree::spawn(command).map_err(|cause| Error::Spawn { program, cause })?;
    let pid = tree.pid();
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (tree.stdin.take(), tree.stdout.take(), tree.stderr.take())
    else {
        unreachable!("all three streams are piped");
    };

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
            // The pipes are at their end by now, unless the agent passed them to a stranger.
            let _ = timeout(GRACE, reading).await;
            shared.log.record(|| What::Exit {
                code: exit.code,
                signal: exit.signal,
                killed: exit.killed,
            });
            shared.state.send_modify(|state| state.exit = Some(exit));
            Ok(())
        };
        tokio::select! { never = writing => never, outcome = living => outcome }
    });
    connection.link.pid = Some(pid);
    Ok(connection)
}

/// Waits for the agent to exit or to overstay its close, and then stops all that is left of it.
async fn outlive(shared: &Shared, tree: &mut Tree) -> Result<Exit, Error> {
    let overstayed = async {
        shared.until(|state| state.closing).await;
        sleep(PATIENCE).await;
    };
    let killed = tokio::select! { _ = tree.wait() => false, () = overstayed => true };
    let status = tree.stop(GRACE).await.map_err(Error::broken)?;
    Ok(Exit { code: status.code(), signal: exit_signal(status), killed })
}

async fn relay(shared: &Shared, stderr: ChildStderr, mut on_stderr: Option<OnStderr>) {
    let mut lines = Lines::new(stderr, STDERR_LINE_BYTES);
    let mut recorded = 0;
    while let Ok(Some((line, _))) = lines.next().await {
        if let Some(on_stderr) = &mut on_stderr {
            on_stderr(&line);
        }
        if recorded < RECORDED_STDERR_BYTES {
            // An event costs more than its text, which matters when the lines are short.
            recorded += line.len() + 64;
            shared.log.record(|| What::Stderr { text: line.clone().into() });
        }
        shared.state.send_if_modified(|state| {
            if state.stderr_tail.len() == TAIL_LINES {
                state.stderr_tail.pop_front();
            }
            state.stderr_tail.push_back(String::from_utf8_lossy(&line).into_owned());
            false
        });
    }
}
