//! Finds and ends the processes that belong to a tree, which are those of its job object.
//!
//! The system ends a job when our handle to it closes, so a tree cannot outlive this process.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED};

use super::job::{Job, Member, resume};
use crate::tree::Reach;

/// How long killed processes get to disappear. Only one stuck in the kernel needs it all.
const KILL_WAIT: Duration = Duration::from_secs(2);

/// What tells the members of one tree from all other processes.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    /// The first process, until it has been waited for.
    leader: Option<u32>,
    /// `None` if the system refused one. No process can then be started in it.
    job: Option<Arc<Job>>,
    reach: Reach,
}

impl Identity {
    pub fn without_leader(_key: u64) -> Self {
        let job = Job::new(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE).ok().map(Arc::new);
        Self { leader: None, job, reach: Reach::All }
    }

    pub fn note_reaped(&mut self) {
        self.leader = None;
    }

    /// Gives up the members that are left.
    pub fn release(self) {
        let _ = self.job.map(|job| job.set_limits(JOB_OBJECT_LIMIT_BREAKAWAY_OK));
    }

    fn members(&self) -> Vec<u32> {
        let mut members = self.job.as_ref().map(|job| job.members()).unwrap_or_default();
        if self.reach == Reach::Unmarked {
            // No process leaves a job. One whose parent has ended counts as a daemon.
            members.retain(|pid| Some(*pid) != self.leader);
            let own = self.leader.map(|leader| family(leader, Some(&members)));
            return own.unwrap_or_default();
        }
        members.sort_by_key(|pid| Some(*pid) != self.leader);
        members
    }
}

/// Windows needs no watcher.
pub(crate) fn dismiss_watcher() {}

/// Starts the leader of a tree. It is also in the job of `owner`, if there is one.
pub(crate) fn spawn(
    command: &mut Command,
    _key: u64,
    reach: Reach,
    owner: Option<&Identity>,
) -> io::Result<(Child, Identity)> {
    let job = Job::new(match reach {
        Reach::All => JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        Reach::Group => JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        Reach::Unmarked => 0,
    })?;
    let outer = owner.map(|it| it.job.as_deref().ok_or_else(|| io::Error::other("no job object")));
    let outer = outer.transpose()?;
    super::keep_stdio_from_children();
    // Suspended, it can start nothing before it is in the job.
    let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
    let joined = outer.into_iter().chain([&job]).try_for_each(|job| job.add(&child));
    if let Err(error) = joined.and_then(|()| resume(&child)) {
        let _ = child.start_kill();
        return Err(error);
    }
    let leader = child.id();
    Ok((child, Identity { leader, job: Some(Arc::new(job)), reach }))
}

/// The living members of `trees`, and `known` with their descendants. Leaders come first.
pub(crate) fn living(trees: &[Identity], known: &[u32]) -> Vec<u32> {
    let families = known.iter().flat_map(|pid| family(*pid, None));
    trees.iter().flat_map(Identity::members).chain(families).collect()
}

/// A process if it runs, and then its descendants, or only those that are `among` these.
fn family(first: u32, among: Option<&[u32]>) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return vec![first] };
    let wanted = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let mut found: Vec<_> = system.process(Pid::from_u32(first)).into_iter().collect();
    let mut done = 0;
    while let Some(parent) = found.get(done).copied() {
        done += 1;
        for (pid, process) in system.processes() {
            // A process keeps its parent's id even after that has gone to a later process.
            if process.parent() == Some(parent.pid())
                && process.start_time() >= parent.start_time()
                && among.is_none_or(|among| among.contains(&pid.as_u32()))
                && found.iter().all(|it| it.pid() != *pid)
            {
                found.push(process);
            }
        }
    }
    found.iter().map(|process| process.pid().as_u32()).collect()
}

/// Kills every member, and blocks until they are gone. Windows has no signal that asks first.
pub(crate) fn end(trees: &[Identity], _grace: Duration) {
    let mut killed = Vec::new();
    for (tree, job) in trees.iter().filter_map(|tree| Some((tree, tree.job.as_ref()?))) {
        let members: Vec<_> = tree.members().into_iter().filter_map(|pid| job.open(pid)).collect();
        match tree.reach {
            Reach::Unmarked => members.iter().for_each(Member::kill),
            Reach::All | Reach::Group => job.kill(),
        }
        killed.extend(members);
    }
    let began = Instant::now();
    for member in killed {
        member.wait(KILL_WAIT.saturating_sub(began.elapsed()).as_millis() as u32);
    }
}
