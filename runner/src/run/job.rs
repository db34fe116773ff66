//! A running bash command whose output is being read.

use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use interop_process::{GRACE, Tree, exit_signal};
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::output::Output;

/// How long to read the pipes after the process tree has ended. This is reached only if a process
/// outside the tree holds one open.
const DRAIN: Duration = Duration::from_secs(10);

const SIGKILL: i32 = 9;

pub struct Job {
    tree: Tree,
    output: Output,
    readers: JoinSet<()>,
}

impl Job {
    pub fn start(
        source: &str,
        dir: &Path,
        env: &[(String, String)],
        output: &Output,
    ) -> Result<Self, String> {
        if !dir.is_dir() {
            return Err(format!("cannot start: there is no folder {}", dir.display()));
        }
        let mut command = Command::new("bash");
        command.arg("-c").arg(source).current_dir(dir).envs(env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree =
            Tree::spawn(command).map_err(|error| format!("cannot start bash: {error}"))?;
        let mut readers = JoinSet::new();
        tree.stdout.take().map(|stream| readers.spawn(output.clone().follow(stream)));
        tree.stderr.take().map(|stream| readers.spawn(output.clone().follow(stream)));
        Ok(Self { tree, output: output.clone(), readers })
    }

    pub fn pid(&self) -> u32 {
        self.tree.pid()
    }

    /// Waits until it exits, or gives `None` as soon as its output passes a limit.
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        tokio::select! {
            biased;
            () = self.output.until(|seen| seen.exceeded_limit.is_some()) => None,
            status = self.tree.wait() => status.ok(),
        }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.tree.try_wait().ok().flatten()
    }

    /// Ends it with all that it started, and reads the rest of its output. Returns whether it
    /// had to be killed.
    pub async fn stop(mut self) -> bool {
        let was_running = self.exit_status().is_none();
        let status = self.tree.stop(GRACE).await;
        let _ = timeout(DRAIN, self.readers.join_all()).await;
        was_running && status.is_ok_and(|status| exit_signal(status) == Some(SIGKILL))
    }
}

/// How a process ended, to follow its name.
pub fn describe_exit(status: ExitStatus) -> String {
    match exit_signal(status) {
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("exited with code {}", status.code().unwrap_or_default()),
    }
}
