//! The client's process, and what it prints.

use std::collections::VecDeque;
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_process::{Tree, Usage};
use interop_report::shortened;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::SetOnce;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::exceptions::Exceptions;
use crate::lock;

/// How much is kept of the end of each output stream.
const KEPT_BYTES: usize = 4 * 1024 * 1024;
const LAST_LINES: usize = 10;
const LINE_CHARS: usize = 300;
/// A client that stays has nothing to save, and is stopped ten times in a check.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Process {
    pid: u32,
    state: Arc<State>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct State {
    stdout: Mutex<VecDeque<u8>>,
    stderr: Mutex<VecDeque<u8>>,
    exceptions: Mutex<Exceptions>,
    /// Set only if it exits by itself.
    exit: SetOnce<ExitStatus>,
    stopping: SetOnce<()>,
    stopped: SetOnce<()>,
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (state, mut task) = (Arc::<State>::default(), JoinSet::new());
        let tree = Tree::spawn(command)?;
        let pid = tree.pid();
        task.spawn(tend(tree, Arc::clone(&state)));
        Ok(Self { pid, state, _task: task })
    }

    /// The processor time that it and its descendants have used.
    pub fn cpu(&self) -> Duration {
        Usage::of_family(self.pid).map(|usage| usage.cpu).unwrap_or_default()
    }

    /// Waits for it to exit by itself.
    pub async fn exited(&self) -> ExitStatus {
        *self.state.exit.wait().await
    }

    /// Waits for it to exit by itself, which it cannot once it has been stopped.
    pub async fn exited_unless_stopped(&self) -> Option<ExitStatus> {
        tokio::select! {
            biased;
            status = self.exited() => Some(status),
            _ = self.state.stopped.wait() => None,
        }
    }

    /// Ends it and all that it started. Its output is complete after this.
    pub async fn stop(&self) {
        let _ = self.state.stopping.set(());
        self.state.stopped.wait().await;
    }

    /// What it printed, on both streams.
    pub fn output(&self) -> String {
        text(&self.state.stdout) + &text(&self.state.stderr)
    }

    /// The exceptions that it has logged since the last call.
    pub fn take_exceptions(&self) -> Vec<String> {
        lock(&self.state.exceptions).take()
    }

    /// The end of its standard error, or of its output if it wrote only there.
    pub fn last_words(&self) -> Vec<String> {
        let stderr = text(&self.state.stderr);
        let text = if stderr.trim().is_empty() { text(&self.state.stdout) } else { stderr };
        let mut lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        // The frames of a stack trace are indented, and would crowd out its message.
        let is_flush = |line: &&str| !line.starts_with(char::is_whitespace);
        if lines.len() > LAST_LINES && lines.iter().any(is_flush) {
            lines.retain(is_flush);
        }
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        last.iter().map(|&line| line.to_owned()).collect()
    }
}

/// A masked line of [`Process::last_words`], at a length that a report can show.
pub(super) fn brief(line: &str) -> String {
    shortened(line, LINE_CHARS).into_owned()
}

async fn tend(mut tree: Tree, state: Arc<State>) {
    let mut readers = JoinSet::new();
    let (stdout, stderr, kept) = (tree.stdout.take(), tree.stderr.take(), Arc::clone(&state));
    readers.spawn(async move {
        let scan = |bytes: &[u8]| lock(&kept.exceptions).scan(bytes);
        tokio::join!(keep(stdout, &kept.stdout, |_| {}), keep(stderr, &kept.stderr, scan));
    });
    tokio::select! {
        Ok(status) = tree.wait() => drop(state.exit.set(status)),
        _ = state.stopping.wait() => {}
    }
    state.stopping.wait().await;
    let _ = tree.stop(GRACE).await;
    // The pipes are at their end by now, unless the client passed them to a stranger.
    let _ = timeout(interop_process::GRACE, readers.join_next()).await;
    let _ = state.stopped.set(());
}

async fn keep(
    stream: Option<impl AsyncRead + Unpin>,
    kept: &Mutex<VecDeque<u8>>,
    look: impl Fn(&[u8]),
) {
    let Some(mut stream) = stream else { return };
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        look(&buffer[..count]);
        let mut kept = lock(kept);
        kept.extend(&buffer[..count]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }
}

fn text(kept: &Mutex<VecDeque<u8>>) -> String {
    String::from_utf8_lossy(lock(kept).make_contiguous()).into_owned()
}
