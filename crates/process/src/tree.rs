//! A child process and everything that it starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use uuid::Uuid;

use crate::members::{self, Identity, Reach};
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
    /// A key for a new tree, and the name of its marker.
    fn next(&mut self) -> (u64, String) {
        // A system without a shell loses only the guard against SIGKILL.
        self.watcher = self.watcher.take().or_else(|| Watcher::start(&FAMILY).ok());
        self.started += 1;
        (self.started, format!("ACP_RUN_TREE_{}_{}", *FAMILY, self.started))
    }

    fn note_reaped(&mut self, key: u64) {
        if let Some(tree) = self.trees.get_mut(&key).filter(|tree| !tree.reaped) {
            tree.reaped = true;
            self.watcher
                .as_mut()
                .zip(tree.leader)
                .into_iter()
                .for_each(|(watcher, leader)| watcher.remove(leader));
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
        Self::start(command.into(), Reach::All, None)
    }

    /// Starts the command as a tree that is only its process group. What leaves that is left alone.
    pub fn spawn_group(command: impl Into<Command>) -> io::Result<Self> {
        Self::start(command.into(), Reach::Group, None)
    }

    fn start(mut command: Command, reach: Reach, name: Option<&str>) -> io::Result<Self> {
        // Held across the spawn, so that `stop_all` cannot miss a child that is just starting.
        let mut running = running();
        let (key, own_name) = running.next();
        let name = name.unwrap_or(&own_name);
        if reach != Reach::Group {
            command.env(name, "1");
        }
        platform::lead_own_group(command.as_std_mut());
        let mut child = command.spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the child has no process id"))?;
        let started = command.as_std();
        let words = [started.get_program()].into_iter().chain(started.get_args());
        tracing::debug!(
            "started process {pid}: {}",
            words.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join(" ")
        );
        running.watcher.iter_mut().for_each(|watcher| watcher.add(pid, reach));
        let identity = Identity { leader: Some(pid), marker: marker(name), reach, reaped: false };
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
    name: String,
}

impl Default for Daemons {
    fn default() -> Self {
        let mut running = running();
        let (key, name) = running.next();
        let identity =
            Identity { leader: None, marker: marker(&name), reach: Reach::All, reaped: true };
        running.trees.insert(key, identity);
        Self { key, name }
    }
}

impl Daemons {
    /// As [`Tree::spawn`], but what leaves the tree's group lives for as long as this does.
    pub fn spawn(&self, command: impl Into<Command>) -> io::Result<Tree> {
        Tree::start(command.into(), Reach::Unmarked, Some(&self.name))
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

fn marker(name: &str) -> OsString {
    format!("{name}=1").into()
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
