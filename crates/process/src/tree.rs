//! A child process and everything that it starts.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitStatus;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use uuid::Uuid;

use crate::members::{self, Identity};
use crate::watcher::Watcher;
use crate::{Usage, platform};

/// What the ids of all this process's trees begin with.
static FAMILY: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());
static RUNNING: Mutex<Running> =
    Mutex::new(Running { started: 0, trees: BTreeMap::new(), watcher: None });

struct Running {
    started: u64,
    /// Every tree that may still have members.
    trees: BTreeMap<u64, Identity>,
    watcher: Option<Watcher>,
}

fn running() -> MutexGuard<'static, Running> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Running {
    fn note_reaped(&mut self, key: u64) {
        if let Some(tree) = self.trees.get_mut(&key).filter(|tree| !tree.reaped) {
            tree.reaped = true;
            self.watcher.iter_mut().for_each(|watcher| watcher.remove(tree.leader));
        }
    }

    fn forget(&mut self, key: u64) {
        self.note_reaped(key);
        self.trees.remove(&key);
    }
}

/// A child process and everything that it starts, detached grandchildren included.
#[derive(Debug)]
#[must_use = "dropping a tree kills its processes"]
pub struct Tree {
    key: u64,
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
        // Held across the spawn, so that `stop_all` cannot miss a child that is just starting.
        let mut running = running();
        // A system without a shell loses only the guard against SIGKILL.
        running.watcher = running.watcher.take().or_else(|| Watcher::start(&FAMILY).ok());
        running.started += 1;
        let key = running.started;
        let name = format!("ACP_RUN_TREE_{}_{key}", *FAMILY);
        platform::lead_own_group(command.env(&name, "1").as_std_mut());
        let mut child = command.spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the child has no process id"))?;
        running.watcher.iter_mut().for_each(|watcher| watcher.add(pid));
        let identity = Identity { leader: pid, marker: (name + "=1").into(), reaped: false };
        running.trees.insert(key, identity);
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
        running().note_reaped(self.key);
        Ok(status)
    }

    /// How the child ended, if it has.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?.inspect(|_| running().note_reaped(self.key)))
    }

    /// Sends SIGTERM to all that still runs, and SIGKILL to what is left after `grace`. Returns how
    /// the child itself ended.
    pub async fn stop(&mut self, grace: Duration) -> io::Result<ExitStatus> {
        end(self.identity(), grace).await;
        running().forget(self.key);
        self.child.wait().await
    }

    /// The resources of all its living processes, added up.
    pub fn usage(&self) -> Option<Usage> {
        Usage::of_all(&members::living(&self.identity(), &[]))
    }

    fn identity(&self) -> Vec<Identity> {
        running().trees.get(&self.key).cloned().into_iter().collect()
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let identity @ [_] = &*self.identity() {
            members::end(identity, Duration::ZERO);
            running().forget(self.key);
        }
    }
}

/// Stops every tree of this process at once, as [`Tree::stop`] does one.
pub async fn stop_all(grace: Duration) {
    let trees = running().trees.values().cloned().collect();
    end(trees, grace).await;
}

/// Ends the watcher unless it has trees to watch, so that not even it outlives a program.
pub(crate) fn dismiss_idle_watcher() {
    let mut running = running();
    if running.trees.is_empty() {
        running.watcher = None;
    }
}

async fn end(trees: Vec<Identity>, grace: Duration) {
    if !trees.is_empty() {
        // This fails only when the runtime is shutting down, and then `Drop` does the work.
        let _ = tokio::task::spawn_blocking(move || members::end(&trees, grace)).await;
    }
}
