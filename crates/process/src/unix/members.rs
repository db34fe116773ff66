//! Finds and ends the processes that belong to a tree.
//!
//! No one sign is enough: a process can leave its group, outlive its parent or clear its
//! environment. A member is whatever shows any of the three signs.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::iter::successors;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::process::{Child, Command};
use uuid::Uuid;

use super::watcher::Watcher;
use crate::platform;
use crate::tree::Reach;
use crate::usage::is_living;

/// How long killed processes get to disappear. Only one stuck in the kernel needs it all.
const KILL_WAIT: Duration = Duration::from_secs(2);
/// How long one search waits, in all, for processes that are loading a program.
const LOAD_WAIT: Duration = Duration::from_secs(1);

/// What the ids of all this process's trees begin with.
static FAMILY: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());
static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);

/// What tells the members of one tree from all other processes.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    /// The first process, which is also the group's id. `None` if only the marker tells.
    leader: Option<u32>,
    /// The key in the marker's name.
    key: u64,
    /// The `NAME=value` entry that every member inherits.
    marker: OsString,
    reach: Reach,
    /// The leader has been waited for, so its number may now belong to a stranger.
    reaped: bool,
}

impl Identity {
    pub fn without_leader(key: u64) -> Self {
        let marker = format!("{}=1", marker_name(key)).into();
        Self { leader: None, key, marker, reach: Reach::All, reaped: true }
    }

    pub fn note_reaped(&mut self) {
        if !std::mem::replace(&mut self.reaped, true)
            && let Some((watcher, leader)) = watcher().as_mut().zip(self.leader)
        {
            watcher.remove(leader);
        }
    }

    /// Gives up the members that are left.
    pub fn release(mut self) {
        self.note_reaped();
    }
}

fn marker_name(key: u64) -> String {
    format!("ACP_RUN_TREE_{}_{key}", *FAMILY)
}

fn watcher() -> MutexGuard<'static, Option<Watcher>> {
    WATCHER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn dismiss_watcher() {
    *watcher() = None;
}

/// Starts the leader of a tree. It gets the marker of `owner`, if there is one.
pub(crate) fn spawn(
    command: &mut Command,
    key: u64,
    reach: Reach,
    owner: Option<&Identity>,
) -> io::Result<(Child, Identity)> {
    let key = owner.map_or(key, |owner| owner.key);
    let mut watcher = watcher();
    // A system without a shell loses only the guard against SIGKILL.
    *watcher = watcher.take().or_else(|| Watcher::start(&FAMILY).ok());
    if reach != Reach::Group {
        command.env(marker_name(key), "1");
    }
    platform::lead_own_group(command.as_std_mut());
    let child = command.spawn()?;
    let leader = child.id();
    if let Some((watcher, leader)) = watcher.as_mut().zip(leader) {
        watcher.add(leader, reach);
    }
    Ok((child, Identity { leader, reach, reaped: false, ..Identity::without_leader(key) }))
}

/// The living members of `trees`, and the descendants of those and of `known`.
///
/// Parents come before their children: a script that saw its command end would go on to the next.
pub(crate) fn living(trees: &[Identity], known: &[u32]) -> Vec<u32> {
    let Ok(mut system) = System::new() else {
        return trees.iter().filter(|tree| !tree.reaped).filter_map(|tree| tree.leader).collect();
    };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(platform::ENVIRONMENTS);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);

    let groups: HashSet<u32> = trees
        .iter()
        .filter_map(|tree| {
            tree.leader.filter(|pid| !tree.reaped || system.process(Pid::from_u32(*pid)).is_none())
        })
        .collect();
    let [markers, spared] = [Reach::All, Reach::Unmarked].map(|reach| -> HashSet<&OsStr> {
        trees.iter().filter(|tree| tree.reach == reach).map(|tree| &*tree.marker).collect()
    });
    let follows_children = trees.is_empty() || trees.iter().any(|tree| tree.reach != Reach::Group);
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    let mut pending = Vec::new();
    let mut patience = LOAD_WAIT;
    for (pid, process) in system.processes() {
        let pid = pid.as_u32();
        if !is_living(process) {
            continue;
        }
        if known.contains(&pid)
            || platform::group_of(pid).is_some_and(|group| groups.contains(&group))
            || !markers.is_empty() && platform::is_marked(process, &markers, &mut patience)
        {
            pending.push(pid);
        } else if let Some(parent) = process.parent().filter(|_| follows_children) {
            children.entry(parent.as_u32()).or_default().push(pid);
        }
    }
    let mut members = Vec::new();
    while let Some(pid) = pending.pop() {
        members.push(pid);
        let mut is_spared = |child: &u32| {
            let process = system.process(Pid::from_u32(*child)).filter(|_| !spared.is_empty());
            process.is_some_and(|it| platform::is_marked(it, &spared, &mut patience))
        };
        pending
            .extend(children.remove(&pid).into_iter().flatten().filter(|child| !is_spared(child)));
    }
    let parent = |pid: &Pid| system.process(*pid)?.parent();
    // Processes are listed one by one, so a reused id can make the parents a loop.
    let most = system.processes().len();
    members
        .sort_by_cached_key(|pid| successors(Some(Pid::from_u32(*pid)), parent).take(most).count());
    members
}

/// Sends SIGTERM to every member, and SIGKILL to those left after `grace`. Blocks until they are gone.
pub(crate) fn end(trees: &[Identity], grace: Duration) {
    let began = Instant::now();
    let mut members = living(trees, &[]);
    if !grace.is_zero() {
        members.iter().copied().for_each(platform::terminate);
    }
    let mut pause = Duration::from_millis(2);
    let mut first_kill = None;
    while !members.is_empty() {
        if began.elapsed() >= grace {
            members.iter().copied().for_each(platform::kill);
            if first_kill.get_or_insert_with(Instant::now).elapsed() >= KILL_WAIT {
                return;
            }
        }
        sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
        members = living(trees, &members);
    }
}
