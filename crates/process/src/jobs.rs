//! How many jobs run at once: a fixed number, and more while the machine has nothing else to do.

use std::time::{Duration, Instant};

use futures::future::join_all;
use sysinfo::System;
use tokio::sync::{Mutex, watch};

use crate::platform::processors::Processors;

/// How long the processors are watched before each spare job.
const SAMPLE: Duration = Duration::from_millis(250);
/// What a spare job needs to find unused.
const IDLE_PROCESSORS: f32 = 0.5;
const FREE_BYTES: u64 = 2 << 30;

/// Admits jobs in the order in which they ask.
#[derive(Debug)]
pub struct Jobs {
    usual: usize,
    spare: usize,
    running: watch::Sender<usize>,
    /// Whoever has it is next.
    load: Mutex<Option<Load>>,
}

/// A job that runs until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Job<'a> {
    jobs: &'a Jobs,
    weight: usize,
}

#[derive(Debug)]
struct Load {
    processors: Processors,
    system: System,
    sampled: Instant,
}

impl Jobs {
    /// `usual` jobs may always run, and `spare` more only on an idle machine.
    pub fn new(usual: usize, spare: usize) -> Self {
        Self { usual: usual.max(1), spare, running: watch::Sender::new(0), load: Mutex::new(None) }
    }

    /// The most that can run at once.
    pub fn most(&self) -> usize {
        self.usual + self.spare
    }

    /// Waits for room for a job that counts as `weight` of them.
    pub async fn admit(&self, weight: usize) -> Job<'_> {
        let weight = weight.min(self.usual);
        let (mut load, mut running) = (self.load.lock().await, self.running.subscribe());
        loop {
            let wanted = *running.borrow_and_update() + weight;
            let mut is_idle = || {
                *load = load.take().or_else(Load::watch);
                load.as_mut().is_some_and(Load::is_idle)
            };
            if wanted <= self.usual || wanted <= self.most() && is_idle() {
                self.running.send_modify(|count| *count += weight);
                return Job { jobs: self, weight };
            }
            let _ = tokio::time::timeout(SAMPLE / 5, running.changed()).await;
        }
    }

    /// For a caller that has a job: runs the tasks in that one, and in others as they come free.
    pub async fn spread<F: Future>(&self, tasks: Vec<F>) -> Vec<F::Output> {
        let own = &Mutex::new(());
        join_all(tasks.into_iter().map(|task| async move {
            tokio::select! {
                biased;
                _own = own.lock() => task.await,
                _other = self.admit(1) => task.await,
            }
        }))
        .await
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.jobs.running.send_modify(|count| *count -= self.weight);
    }
}

impl Load {
    /// `None` in a container that may use only some of the processors that it sees.
    fn watch() -> Option<Self> {
        let (processors, system) = (Processors::watch()?, System::new().ok()?);
        let ours = std::thread::available_parallelism().ok()?.get();
        (ours >= processors.count()).then(|| Self { processors, system, sampled: Instant::now() })
    }

    /// Each sample answers once, and only for the moments just before.
    fn is_idle(&mut self) -> bool {
        let age = self.sampled.elapsed();
        if age < SAMPLE {
            return false;
        }
        self.system.refresh_memory();
        self.sampled = Instant::now();
        let idle = self.processors.idle_share() * self.processors.count() as f32;
        let free = self
            .system
            .cgroup_limits()
            .map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
        age < 2 * SAMPLE
            && idle >= IDLE_PROCESSORS
            && self.system.available_memory().min(free) >= FREE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::pin::pin;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn without_spare_jobs_the_next_waits_for_an_end() {
        let jobs = Jobs::new(3, 0);
        let (_light, heavy) = (jobs.admit(1).await, jobs.admit(2).await);
        let mut next = pin!(jobs.admit(1));
        assert!(timeout(2 * SAMPLE, &mut next).await.is_err());
        drop(heavy);
        let _next = next.await;
        assert_eq!(*jobs.running.borrow(), 2);
    }

    #[tokio::test]
    async fn spread_tasks_take_the_jobs_that_are_free_and_no_more() {
        for limit in [1, 3] {
            let (jobs, running) = (Jobs::new(limit, 0), &Cell::new(0));
            let _own = jobs.admit(1).await;
            let task = |_| async move {
                running.set(running.get() + 1);
                tokio::task::yield_now().await;
                running.replace(running.get() - 1)
            };
            let at_once = jobs.spread((0..5).map(task).collect()).await;
            assert_eq!((at_once.len(), at_once.iter().max()), (5, Some(&limit)));
        }
    }

    #[tokio::test]
    async fn a_job_that_is_heavier_than_the_limit_runs_alone() {
        let jobs = Jobs::new(2, 0);
        let _heavy = jobs.admit(5).await;
        assert_eq!(*jobs.running.borrow(), 2);
    }
}
