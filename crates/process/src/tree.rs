//! A child process and everything that it starts.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::Usage;
use crate::platform::members::{self, Identity};

static RUNNING: Mutex<Running> = Mutex::new(Running { started: 0, trees: BTreeMap::new() });

/// Which of the processes that have left a tree's group still belong to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// All that it has started.
    All,
    /// Its descendants, except those that belong to the [`Daemons`] that started it.
    Unmarked,
    /// None.
    Group,
}

struct Running {
    started: u64,
    /// Every tree that may still have members.
    trees: BTreeMap<u64, Identity>,
}

fn running() -> MutexGuard<'static, Running> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Running {
    fn next_key(&mut self) -> u64 {
        self.started += 1;
        self.started
    }

    fn note_reaped(&mut self, key: u64) {
        self.trees.get_mut(&key).into_iter().for_each(Identity::note_reaped);
    }

    fn forget(&mut self, key: u64) {
        self.trees.remove(&key).into_iter().for_each(Identity::release);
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
    /// Starts the command. On Unix its environment gains one variable, `ACP_RUN_TREE_<id>`, by
    /// which its descendants are known. On Windows it runs in a job object.
    pub fn spawn(command: impl Into<Command>) -> io::Result<Self> {
        Self::start(command.into(), Reach::All, None)
    }

    /// Starts the command as a tree that is only its process group. What leaves that is left alone.
    pub fn spawn_group(command: impl Into<Command>) -> io::Result<Self> {
        Self::start(command.into(), Reach::Group, None)
    }

    fn start(mut command: Command, reach: Reach, owner: Option<u64>) -> io::Result<Self> {
        // Held across the spawn, so that `stop_all` cannot miss a child that is just starting.
        let mut running = running();
        let key = running.next_key();
        let owner = owner.and_then(|owner| running.trees.get(&owner));
        let (mut child, identity) = members::spawn(&mut command, key, reach, owner)?;
        running.trees.insert(key, identity);
        let pid = child.id().ok_or_else(|| io::Error::other("the child has no process id"))?;
        let started = command.as_std();
        let words = [started.get_program()].into_iter().chain(started.get_args());
        tracing::debug!(
            "started process {pid}: {}",
            words.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join(" ")
        );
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

    /// Lets all that it started live on.
    pub fn release(&mut self) {
        running().forget(self.key);
    }

    /// The resources of all its living processes, added up.
    pub fn usage(&self) -> Option<Usage> {
        Usage::of_all(&members::living(&self.identity(), &[]))
    }

    fn identity(&self) -> Vec<Identity> {
        identity(self.key)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        kill(self.key);
    }
}

/// Owns the processes that detach themselves from several trees, such as a daemon that they share.
#[derive(Debug)]
#[must_use = "dropping it kills those processes"]
pub struct Daemons {
    key: u64,
}

impl Default for Daemons {
    fn default() -> Self {
        let mut running = running();
        let key = running.next_key();
        running.trees.insert(key, Identity::without_leader(key));
        Self { key }
    }
}

impl Daemons {
    /// As [`Tree::spawn`], but what leaves the tree's group lives for as long as this does.
    pub fn spawn(&self, command: impl Into<Command>) -> io::Result<Tree> {
        Tree::start(command.into(), Reach::Unmarked, Some(self.key))
    }

    /// Stops them, and whatever still runs of their trees.
    pub async fn stop(&self, grace: Duration) {
        end(identity(self.key), grace).await;
    }
}

impl Drop for Daemons {
    fn drop(&mut self) {
        kill(self.key);
    }
}

fn identity(key: u64) -> Vec<Identity> {
    running().trees.get(&key).cloned().into_iter().collect()
}

fn kill(key: u64) {
    if let identity @ [_] = &*identity(key) {
        members::end(identity, Duration::ZERO);
        running().forget(key);
    }
}

/// Stops every tree of this process at once, as [`Tree::stop`] does one.
pub async fn stop_all(grace: Duration) {
    let trees = running().trees.values().cloned().collect();
    end(trees, grace).await;
}

/// Ends the watcher unless it has trees to watch, so that not even it outlives a program.
pub(crate) fn dismiss_idle_watcher() {
    let running = running();
    if running.trees.is_empty() {
        members::dismiss_watcher();
    }
}

async fn end(trees: Vec<Identity>, grace: Duration) {
    if !trees.is_empty() {
        // This fails only when the runtime is shutting down, and then `Drop` does the work.
        let _ = tokio::task::spawn_blocking(move || members::end(&trees, grace)).await;
    }
}
