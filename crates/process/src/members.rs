//! Finds and ends the processes that belong to a tree.
//!
//! No one sign is enough: a process can leave its group, outlive its parent or clear its
//! environment. A member is whatever shows any of the three signs.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::iter::successors;
use std::thread::sleep;
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::platform;

/// How long killed processes get to disappear. Only one stuck in the kernel needs it all.
const KILL_WAIT: Duration = Duration::from_secs(2);
/// How long one search waits, in all, for processes that are loading a program.
const LOAD_WAIT: Duration = Duration::from_secs(1);

/// What tells the members of one tree from all other processes.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    /// The first process, which is also the group's id. `None` if only the marker tells.
    pub leader: Option<u32>,
    /// The `NAME=value` entry that every member inherits.
    pub marker: OsString,
    pub reach: Reach,
    /// The leader has been waited for, so its number may now belong to a stranger.
    pub reaped: bool,
}

/// Which of the processes that have left a tree's group still belong to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// All that have the marker or descend from a member.
    All,
    /// The descendants that lack the marker. Those that have it belong to another owner.
    Unmarked,
    /// None.
    Group,
}

pub(crate) fn is_living(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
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
