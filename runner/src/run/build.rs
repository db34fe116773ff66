//! Builds what a scenario needs. Builds run one at a time, and each distinct one runs once.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::time::{Instant, timeout};
use tracing::{debug, info};

use super::job::{Job, describe_exit};
use super::{Console, Failure, Output, RunEntry, Runner, Stage, lock_folder};

const TIMEOUT: Duration = Duration::from_secs(1200);

/// A build with its variables replaced.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BuildCommand {
    dir: PathBuf,
    source: String,
    env: Vec<(String, String)>,
}

/// Runs the builds of one scenario and of its [`Dependencies`](crate::Dependencies).
pub struct Builder<'a> {
    runner: &'a Runner<'a>,
    entry: &'a RunEntry<'a>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(runner: &'a Runner<'a>, entry: &'a RunEntry<'a>) -> Self {
        Self { runner, entry }
    }

    pub(super) async fn prepare(&self) -> Result<(), Failure> {
        let RunEntry { scenario, variables, .. } = self.entry;
        scenario.dependencies.prepare(self).await?;
        if self.stage() == Stage::Prepared {
            debug!("{}: builds skipped, because of --prepared", scenario.name);
            return Ok(());
        }
        for build in &scenario.builds {
            let source = scenario.expand_source(variables, &build.command);
            let command = self.command(self.expand(&build.dir), &source, &build.env);
            let owner =
                if self.is_shared() { format!("{}-", scenario.name) } else { String::new() };
            let log = self.build_logs().join(format!("build-{owner}{}.log", build.process));
            self.build_once(command, &log).await?;
        }
        Ok(())
    }

    /// The part of the work that this run does.
    pub fn stage(&self) -> Stage {
        self.runner.settings.stage
    }

    /// Where the run prints its progress.
    pub fn console(&self) -> &Console {
        &self.runner.console
    }

    /// Replaces the scenario's variables in `text`.
    pub fn expand(&self, text: &str) -> String {
        self.entry.variables.expand(text)
    }

    /// The log folder of the run, which is the scenario's own if it is the only one.
    pub fn run_logs(&self) -> &Path {
        if self.is_shared() { &self.runner.logs.path } else { &self.entry.logs.path }
    }

    /// The folder for the logs of builds.
    pub fn build_logs(&self) -> PathBuf {
        if self.is_shared() { self.run_logs().join("prepare") } else { self.run_logs().to_owned() }
    }

    fn is_shared(&self) -> bool {
        self.runner.entries.len() > 1
    }

    /// Bash source to run in `dir`. Variables are replaced in `env` only.
    pub fn command(
        &self,
        dir: impl AsRef<Path>,
        source: &str,
        env: &IndexMap<String, String>,
    ) -> BuildCommand {
        let env = env.iter().map(|(key, value)| (key.clone(), self.expand(value)));
        let acp_run = self.runner.settings.acp_run.display().to_string();
        BuildCommand {
            dir: self.runner.root.join(dir),
            source: source.to_owned(),
            env: env.chain([("ACP_RUN".into(), acp_run)]).collect(),
        }
    }

    /// Runs the command, or if this run already has, returns the earlier outcome.
    pub async fn build_once(&self, command: BuildCommand, log: &Path) -> Result<(), Failure> {
        if let Some(outcome) = self.runner.built.borrow().get(&command) {
            return outcome.clone();
        }
        let outcome = self.build(&command, log).await;
        self.runner.built.borrow_mut().insert(command, outcome.clone());
        outcome
    }

    async fn build(&self, command: &BuildCommand, log: &Path) -> Result<(), Failure> {
        let root = self.runner.root;
        let name = command.dir.strip_prefix(root).unwrap_or(&command.dir);
        let name = if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy() };
        let failed = |cause: String, output| {
            let detail = format!("the build in {name} {cause}; its log is {}", log.display());
            Failure::new("build", detail, output)
        };
        // Two runs must not build in the same folder at once. A folder under `logs` is already
        // locked by this run.
        let _lock = if command.dir.starts_with(root.join("logs")) {
            None
        } else {
            lock_folder(&command.dir, || self.runner.console.waiting_for(&name)).await.ok()
        };
        let output = Output::logged_to(log);
        let output = output.map_err(|error| failed(format!("cannot start: {error}"), None))?;
        let outcome = self.with_progress(&name, command.run(&output)).await;
        outcome.map_err(|cause| failed(cause, Some(&output)))
    }

    /// Shows `work` on the console as the build of `name`.
    pub async fn with_progress(
        &self,
        name: &str,
        work: impl Future<Output = Result<(), String>>,
    ) -> Result<(), String> {
        let began = Instant::now();
        let outcome = self.runner.console.building(name, work).await;
        self.runner.console.built(name, began.elapsed(), outcome.is_ok());
        outcome
    }
}

impl BuildCommand {
    /// Runs it to its end. An error is worded to follow "the build".
    pub async fn run(&self, output: &Output) -> Result<(), String> {
        info!("building in {}: {}", self.dir.display(), self.source);
        output.annotate(&format!("$ (cd {} && {})", self.dir.display(), self.source));
        let mut job = Job::start(&self.source, &self.dir, &self.env, output)?;
        debug!("waiting up to {} s for the build (pid {}) to exit", TIMEOUT.as_secs(), job.pid());
        let ended = timeout(TIMEOUT, job.wait()).await;
        job.stop().await;
        match ended {
            Ok(Some(status)) if status.success() => Ok(()),
            Ok(Some(status)) => Err(describe_exit(status)),
            Ok(None) => Err("flooded its output".to_owned()),
            Err(_) => Err(format!("took more than {} s", TIMEOUT.as_secs())),
        }
    }
}
