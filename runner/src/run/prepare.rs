//! Prepares a selection: the SDK around the suite, the peers, then the builds. They run one at a
//! time, and each distinct one once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::time::{Instant, timeout};

use super::job::{Job, ending};
use super::logs::lock;
use super::output::Output;
use super::{Failure, Session, Slot, Stage};
use crate::peers::Peer;

const TIMEOUT: Duration = Duration::from_secs(1200);

const INSTALL_JAVA_SDK: &str = r#""$MVNW" -q -B -DskipTests install"#;

/// A build with its variables replaced.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Command {
    dir: PathBuf,
    source: String,
    env: Vec<(String, String)>,
}

pub struct Builder<'a> {
    session: &'a Session<'a>,
    built: HashMap<Command, Result<(), Failure>>,
    peers: HashMap<String, Result<(), Failure>>,
}

impl<'a> Builder<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        Self { session, built: HashMap::new(), peers: HashMap::new() }
    }

    pub async fn prepare(&mut self, slot: &Slot<'_>) -> Result<(), Failure> {
        let Session { suite, settings, logs, slots, .. } = self.session;
        let (scenario, variables) = (slot.scenario, &slot.variables);
        let mut checkouts = scenario.peers.iter().filter(|peer| !peer.is_release());
        if settings.stage == Stage::Prepared {
            return checkouts.try_for_each(|peer| {
                let unbuilt = |cause| format!("{} at {}: {cause}", peer.name, peer.source);
                peer.recall().map(drop).map_err(|cause| failure("peer", unbuilt(cause), None))
            });
        }
        let is_shared = slots.len() > 1;
        let folder = if is_shared { logs.path.join("prepare") } else { slot.logs.path.clone() };

        if suite.is_in_java_sdk && !settings.skip_sdk_install {
            let env = IndexMap::from([("MVNW".to_owned(), "${MVNW}".to_owned())]);
            let command = self.command(slot, variables.expand("${REPO}"), INSTALL_JAVA_SDK, &env);
            let folder = if is_shared { &logs.path } else { &folder };
            self.build_once(command, &folder.join("sdk-install.log")).await?;
        }
        for peer in checkouts {
            if !self.peers.contains_key(&peer.name) {
                let log = folder.join(format!("peer-{}.log", peer.name));
                let outcome = self.prepare_peer(slot, peer, &log).await;
                self.peers.insert(peer.name.clone(), outcome);
            }
            self.peers[&peer.name].clone()?;
        }
        for build in &scenario.builds {
            let source = scenario.expand_source(variables, &build.command);
            let command = self.command(slot, variables.expand(&build.dir), &source, &build.env);
            let owner = if is_shared { format!("{}-", scenario.name) } else { String::new() };
            let log = folder.join(format!("build-{owner}{}.log", build.process));
            self.build_once(command, &log).await?;
        }
        Ok(())
    }

    fn command(
        &self,
        slot: &Slot<'_>,
        dir: impl AsRef<Path>,
        source: &str,
        env: &IndexMap<String, String>,
    ) -> Command {
        let env = env.iter().map(|(key, value)| (key.clone(), slot.variables.expand(value)));
        let acp_run = self.session.settings.acp_run.display().to_string();
        Command {
            dir: self.session.suite.root().join(dir),
            source: source.to_owned(),
            env: env.chain([("ACP_RUN".into(), acp_run)]).collect(),
        }
    }

    async fn prepare_peer(&self, slot: &Slot<'_>, peer: &Peer, log: &Path) -> Result<(), Failure> {
        let console = &self.session.console;
        let failed = |cause: String, output| failure("peer", peer.blame(&cause, log), output);
        let output = Output::new(Some(log), Vec::new()).map_err(|e| failed(e.to_string(), None))?;
        let work = async {
            let _lock = peer.lock(console).await?;
            let checkout = peer.fetch(&output).await?;
            if let Some(warning) = &checkout.warning {
                console.warn(&peer.blame(warning, log));
            }
            if !checkout.is_built() {
                let (source, env) = peer.build();
                let command = self.command(slot, &checkout.folder, source, &env);
                execute(&command, &output).await.map_err(|cause| format!("its build {cause}"))?;
            }
            peer.publish(checkout).map_err(|error| format!("{}: {error}", peer.link().display()))
        };
        let name = format!("{} at {}", peer.name, peer.source);
        self.announced(&name, work).await.map_err(|cause| failed(cause, Some(&output)))
    }

    async fn build_once(&mut self, command: Command, log: &Path) -> Result<(), Failure> {
        if !self.built.contains_key(&command) {
            let outcome = self.build(&command, log).await;
            self.built.insert(command.clone(), outcome);
        }
        self.built[&command].clone()
    }

    async fn build(&self, command: &Command, log: &Path) -> Result<(), Failure> {
        let root = self.session.suite.root();
        let name = command.dir.strip_prefix(root).unwrap_or(&command.dir);
        let name = if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy() };
        let failed = |cause: String, output| {
            let detail = format!("the build in {name} {cause}; its log is {}", log.display());
            failure("build", detail, output)
        };
        // The folder stands for its package: two runs must not write the same build output. This
        // run holds the lock of its logs already.
        let _lock = if command.dir.starts_with(root.join("logs")) {
            None
        } else {
            lock(&command.dir, || self.session.console.waiting_for(&name)).await.ok()
        };
        let output = Output::new(Some(log), Vec::new());
        let output = output.map_err(|error| failed(format!("cannot start: {error}"), None))?;
        let outcome = self.announced(&name, execute(command, &output)).await;
        outcome.map_err(|cause| failed(cause, Some(&output)))
    }

    async fn announced(
        &self,
        name: &str,
        work: impl Future<Output = Result<(), String>>,
    ) -> Result<(), String> {
        let began = Instant::now();
        let outcome = self.session.console.building(name, work).await;
        self.session.console.built(name, began.elapsed(), outcome.is_ok());
        outcome
    }
}

fn failure(id: &str, detail: String, output: Option<&Output>) -> Failure {
    let tail = output.map(|output| output.seen().tail.iter().cloned().collect());
    Failure { id: id.to_owned(), detail, tail: tail.unwrap_or_default() }
}

async fn execute(command: &Command, output: &Output) -> Result<(), String> {
    output.annotate(&format!("$ (cd {} && {})", command.dir.display(), command.source));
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
