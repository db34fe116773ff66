//! A child process and everything that it starts.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use uuid::Uuid;

use crate::members::{self, Identity};
use crate::{Usage, platform};

/// Every tree of this process that may still have members.
static RUNNING: Mutex<BTreeMap<Uuid, Identity>> = Mutex::new(BTreeMap::new());

fn running() -> MutexGuard<'static, BTreeMap<Uuid, Identity>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child process and everything that it starts, detached grandchildren included.
#[derive(Debug)]
#[must_use = "dropping a tree kills its processes"]
pub struct Tree {
    key: Uuid,
    pid: u32,
    child: Child,
    /// The child's standard input, if it is piped.
    pub stdin: Option<ChildStdin>,
    /// The child's standard output, if it is piped.
    pub stdout: Option<ChildStdout>,
    /// The child's standard error, if it is piped.
    pub stderr: Option<ChildStderr>,
}

impl Tree {
    /// Starts the command. Its environment gains one variable, `ACP_RUN_TREE_<id>`, by which its
    /// descendants are known.
    pub fn spawn(command: impl Into<Command>) -> io::Result<Self> {
        let mut command = command.into();
        let key = Uuid::new_v4();
        let name = format!("ACP_RUN_TREE_{}", key.simple());
        platform::lead_own_group(command.env(&name, "1"));
        // Held across the spawn, so that `stop_all` cannot miss a child that is just starting.
        let mut running = running();
        let mut child = command.spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the child has no process id"))?;
        running.insert(key, Identity { leader: pid, marker: (name + "=1").into(), reaped: false });
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok(Self { key, pid, child, stdin, stdout, stderr })
    }

    /// The child's process id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for the child itself. What it started may live on until [`stop`](Self::stop).
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await?;
        self.note_reaped();
        Ok(status)
    }

    /// How the child ended, if it has.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?.inspect(|_| self.note_reaped()))
    }

    /// Sends SIGTERM to all that still runs, and SIGKILL to what is left after `grace`. Returns how
    /// the child itself ended.
    pub async fn stop(&mut self, grace: Duration) -> io::Result<ExitStatus> {
        end(self.identity(), grace).await;
        running().remove(&self.key);
        self.child.wait().await
    }

    /// The resources of all its living processes, added up.
    pub fn usage(&self) -> Option<Usage> {
        Usage::of_all(&members::living(&self.identity(), &[]))
    }

    fn identity(&self) -> Vec<Identity> {
        running().get(&self.key).cloned().into_iter().collect()
    }

    fn note_reaped(&self) {
        running().entry(self.key).and_modify(|identity| identity.reaped = true);
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let identity = running().remove(&self.key);
        if let Some(identity) = identity {
            members::end(&[identity], Duration::ZERO);
        }
    }
}

/// Stops every tree of this process at once, as [`Tree::stop`] does one.
pub async fn stop_all(grace: Duration) {
    let trees = running().values().cloned().collect();
    end(trees, grace).await;
}

async fn end(trees: Vec<Identity>, grace: Duration) {
    if !trees.is_empty() {
        // This fails only when the runtime is shutting down, and then `Drop` does the work.
        let _ = tokio::task::spawn_blocking(move || members::end(&trees, grace)).await;
    }
}
