//! How busy the processors are.
//!
//! `sysinfo` reads the performance counters, which a system may lack. It then takes a busy machine
//! for an idle one, and under Wine it ends the process.

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    ALL_PROCESSOR_GROUPS, GetActiveProcessorCount, GetSystemTimes,
};

/// Their times since the system's start.
#[derive(Debug)]
pub(crate) struct Processors {
    idle: u64,
    all: u64,
}

#[expect(unsafe_code, reason = "the standard library has no such figures")]
impl Processors {
    pub fn watch() -> Option<Self> {
        let [mut idle, mut kernel, mut user] = [FILETIME::default(); 3];
        // SAFETY: the call only writes to these three.
        let has_worked = unsafe { GetSystemTimes(&raw mut idle, &raw mut kernel, &raw mut user) };
        let ticks = |it: FILETIME| u64::from(it.dwHighDateTime) << 32 | u64::from(it.dwLowDateTime);
        // The kernel's time includes the idle time.
        (has_worked != 0).then(|| Self { idle: ticks(idle), all: ticks(kernel) + ticks(user) })
    }

    /// How many the machine has.
    pub fn count(&self) -> usize {
        // SAFETY: the call takes a number and returns one.
        unsafe { GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) as usize }
    }

    /// The share of their time that was idle since the last look.
    pub fn idle_share(&mut self) -> f32 {
        let Some(now) = Self::watch() else { return 0.0 };
        let (idle, all) = (now.idle.saturating_sub(self.idle), now.all.saturating_sub(self.all));
        *self = now;
        idle as f32 / all.max(1) as f32
    }
}
