//! What a process costs.

use std::path::PathBuf;
use std::time::Duration;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::platform::{self, members};

/// The resources of one or more processes at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Usage {
    /// Resident memory.
    pub rss_bytes: u64,
    /// The number of threads, where the system tells it (Linux).
    pub threads: Option<usize>,
    /// User and system time so far.
    pub cpu: Duration,
    /// The program that the first of the processes runs.
    pub executable: Option<PathBuf>,
}

impl Usage {
    /// The resources of one process, or `None` if it has ended.
    pub fn of(pid: u32) -> Option<Self> {
        Self::of_all(&[pid])
    }

    /// The resources of a process and its descendants, added up.
    pub fn of_family(pid: u32) -> Option<Self> {
        Self::of_all(&members::living(&[], &[pid]))
    }

    pub(crate) fn of_all(pids: &[u32]) -> Option<Self> {
        let pids: Vec<Pid> = pids.iter().copied().map(Pid::from_u32).collect();
        let wanted = ProcessRefreshKind::nothing().with_memory().with_cpu().with_tasks();
        let mut system = System::new().ok()?;
        let wanted = wanted.with_exe(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, wanted);
        pids.iter()
            .filter_map(|pid| system.process(*pid))
            .filter(|process| is_living(process))
            .map(|process| Self {
                rss_bytes: process.memory(),
                threads: process
                    .tasks()
                    .map(|tasks| tasks.len() + usize::from(!tasks.contains(&process.pid()))),
                cpu: platform::cpu_time(process),
                executable: process.exe().map(PathBuf::from),
            })
            .reduce(|sum, next| Self {
                rss_bytes: sum.rss_bytes + next.rss_bytes,
                threads: sum.threads.zip(next.threads).map(|(a, b)| a + b),
                cpu: sum.cpu + next.cpu,
                executable: sum.executable,
            })
    }
}

pub(crate) fn is_living(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

/// Whether a word on the command line of any process that we can see holds this text.
pub fn is_on_a_command_line(text: &str) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let mut words = system.processes().values().flat_map(Process::cmd);
    words.any(|word| word.to_string_lossy().contains(text))
}
