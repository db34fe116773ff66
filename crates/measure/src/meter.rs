//! What a stretch of work costs the program under test, and us.

use std::time::Duration;

use interop_process::Usage;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cost {
    pub cpu: Option<Duration>,
    pub rss_bytes: Option<u64>,
    pub own_cpu: Option<Duration>,
}

impl Cost {
    /// The cost of two stretches together.
    pub fn and(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.into_iter().chain(other.cpu).reduce(|a, b| a + b),
            rss_bytes: self.rss_bytes.max(other.rss_bytes),
            own_cpu: self.own_cpu.into_iter().chain(other.own_cpu).reduce(|a, b| a + b),
        }
    }
}

/// Looking for a process's descendants takes milliseconds, so our own time is read after that at
/// the start, and before it at the end.
#[derive(Debug)]
pub(crate) struct Meter {
    pid: Option<u32>,
    cpu: Option<Duration>,
    own_cpu: Option<Duration>,
}

impl Meter {
    pub fn start(pid: Option<u32>) -> Self {
        Self { pid, cpu: pid.and_then(Usage::of_family).map(|it| it.cpu), own_cpu: own_cpu() }
    }

    pub fn read(&self) -> Cost {
        let since = |now: Option<Duration>, then: Option<Duration>| now?.checked_sub(then?);
        let own_cpu = since(own_cpu(), self.own_cpu);
        let usage = self.pid.and_then(Usage::of_family);
        Cost {
            cpu: since(usage.as_ref().map(|it| it.cpu), self.cpu),
            rss_bytes: usage.map(|it| it.rss_bytes),
            own_cpu,
        }
    }
}

fn own_cpu() -> Option<Duration> {
    Usage::of(std::process::id()).map(|usage| usage.cpu)
}
