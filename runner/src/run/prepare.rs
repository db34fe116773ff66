//! Runs the builds of a selection: one at a time, and each distinct one once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::console::Console;
use super::job::{Job, ending};
use super::logs::try_lock;
use super::output::Output;
use super::{Failure, Slot};
use crate::plan::Build;

const TIMEOUT: Duration = Duration::from_secs(1200);
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A build with its variables replaced.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Command {
    dir: PathBuf,
    source: String,
    env: Vec<(String, String)>,
}

pub struct Builder<'a> {
    console: &'a Console,
    root: &'a Path,
    acp_run: &'a Path,
    /// Where the logs go when scenarios share their builds.
    shared_logs: Option<PathBuf>,
    done: HashMap<Command, Result<(), Failure>>,
}

impl<'a> Builder<'a> {
    pub fn new(
        console: &'a Console,
        root: &'a Path,
        acp_run: &'a Path,
        shared_logs: Option<PathBuf>,
    ) -> Self {
        Self { console, root, acp_run, shared_logs, done: HashMap::new() }
    }

    pub async fn prepare(&mut self, slot: &Slot<'_>) -> Result<(), Failure> {
        for build in &slot.scenario.builds {
            let command = self.command(slot, build);
            if !self.done.contains_key(&command) {
                let log = match &self.shared_logs {
                    Some(folder) => {
                        folder.join(format!("build-{}-{}.log", slot.scenario.name, build.process))
                    }
                    None => slot.logs.path.join(format!("build-{}.log", build.process)),
                };
                let outcome = self.build(&command, &log).await;
                self.done.insert(command.clone(), outcome);
            }
            self.done[&command].clone()?;
        }
        Ok(())
    }

    fn command(&self, slot: &Slot<'_>, build: &Build) -> Command {
        let variables = &slot.variables;
        let env = build.env.iter().map(|(key, value)| (key.clone(), variables.expand(value)));
        Command {
            dir: self.root.join(variables.expand(&build.dir)),
            source: slot.scenario.expand_source(variables, &build.command),
            env: env.chain([("ACP_RUN".into(), self.acp_run.display().to_string())]).collect(),
        }
    }

    async fn build(&self, command: &Command, log: &Path) -> Result<(), Failure> {
        let name = command.dir.strip_prefix(self.root).unwrap_or(&command.dir);
        let name = if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy() };
        let failure = |cause: String, tail| Failure {
            id: "build".to_owned(),
            detail: format!("the build in {name} {cause}; its log is {}", log.display()),
            tail,
        };
        let mut announced = false;
        // The folder stands for its package: two runs must not write the same build output.
        let _lock = loop {
            match try_lock(&command.dir) {
                // This run holds that lock already.
                Ok(None) if command.dir.starts_with(self.root.join("logs")) => break Ok(None),
                Ok(None) if !announced => {
                    self.console.say(&format!("waiting for another run to build {name}"))
                }
                Ok(None) => sleep(LOCK_POLL).await,
                lock => break lock,
            }
            announced = true;
        };
        let began = Instant::now();
        let output = Output::new(Some(log), Vec::new());
        let output =
            output.map_err(|error| failure(format!("cannot start: {error}"), Vec::new()))?;
        output.annotate(&format!("$ (cd {} && {})", command.dir.display(), command.source));
        let outcome = self.console.building(&name, execute(command, &output)).await;
        self.console.built(&name, began.elapsed(), outcome.is_ok());
        outcome.map_err(|cause| failure(cause, output.seen().tail.iter().cloned().collect()))
    }
}

async fn execute(command: &Command, output: &Output) -> Result<(), String> {
    let mut job = Job::start(&command.source, &command.dir, &command.env, output)?;
    let ended = timeout(TIMEOUT, job.wait()).await;
    job.stop().await;
    match ended {
        Ok(Some(status)) if status.success() => Ok(()),
        Ok(Some(status)) => Err(ending(status)),
        Ok(None) => Err("flooded its output".to_owned()),
        Err(_) => Err(format!("took more than {} s", TIMEOUT.as_secs())),
    }
}
