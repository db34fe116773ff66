//! How busy the processors are.

use sysinfo::System;

#[derive(Debug)]
pub(crate) struct Processors(System);

impl Processors {
    pub fn watch() -> Option<Self> {
        let mut system = System::new().ok()?;
        system.refresh_cpu_usage();
        Some(Self(system))
    }

    /// How many the machine has.
    pub fn count(&self) -> usize {
        self.0.cpus().len()
    }

    /// The share of their time that was idle since the last look.
    pub fn idle_share(&mut self) -> f32 {
        self.0.refresh_cpu_usage();
        1.0 - self.0.global_cpu_usage() / 100.0
    }
}
