//! Starts the suite's agents for the benchmarks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};
use interop_load::{Access, Fleet, Limit, Place, Plan, Prompt, Target};
use interop_process::{Tree, block_on, until_interrupted};
use interop_protocol::Version;
use interop_report::Measurement;
use tokio::io::{AsyncBufReadExt, BufReader};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs a benchmark, unless `cargo test --all-targets` started it.
pub fn main(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    if !has_flag("--bench") {
        return Ok(());
    }
    block_on(async { until_interrupted(work).await }).map_err(|_| anyhow!("interrupted"))?
}

fn has_flag(flag: &str) -> bool {
    std::env::args().any(|word| word == flag)
}

pub fn is_v2() -> bool {
    has_flag("--v2")
}

pub fn in_suite(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Builds a package, unless `--prepared` says that it has been.
pub fn build(dir: &str) -> anyhow::Result<()> {
    let mut script = Command::new(in_suite(dir).join("launch/build.sh"));
    ensure!(has_flag("--prepared") || script.status()?.success(), "cannot build {dir}");
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Stdio,
    Http1,
    Http2,
    WebSocket,
}

impl Way {
    pub fn transport(self) -> &'static str {
        ["stdio", "http", "http", "ws"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["stdio", "HTTP/1.1", "HTTP/2", "WebSocket"][self as usize]
    }
}

/// A package's agent with its default settings. A server's log goes to `/dev/null`.
pub struct Agent {
    pub target: Target,
    _server: Option<Tree>,
}

impl Agent {
    pub async fn start(dir: &str, way: Way) -> anyhow::Result<Self> {
        let script = in_suite(dir).join("launch/agent.sh").display().to_string();
        let mut words = Vec::from([&script, "--transport", way.transport()].map(String::from));
        words.extend(["--protocol", "2"].map(String::from).into_iter().filter(|_| is_v2()));
        let (place, server) = if way == Way::Stdio {
            (Place::Command(words), None)
        } else {
            let mut command = Command::new(script);
            command.args(&words[1..]).args(["--port", "0"]);
            command.stdout(Stdio::piped()).stderr(Stdio::null());
            let mut tree = Tree::spawn(command)?;
            let mut ready = String::new();
            BufReader::new(tree.stdout.as_mut().context("no output")?)
                .read_line(&mut ready)
                .await?;
            let port = ready.trim().strip_prefix("READY ").context("the server did not start")?;
            (Place::Url(format!("{}://127.0.0.1:{port}/acp", way.transport())), Some(tree))
        };
        let access = Access {
            http2: way == Way::Http2,

            pid: server.as_ref().map(Tree::pid),
            ..Access::default()
        };
        let version = is_v2().then_some(Version::V2);
        Ok(Self { target: Target { version, ..Target::new(None, place, access) }, _server: server })
    }

    pub async fn fleet(&self, clients: u32) -> anyhow::Result<Fleet> {
        let mut fleet = Fleet::launch(&self.target, clients)?;
        fleet.ready().await;
        Ok(fleet)
    }
}

/// One stretch of checked echoes. Any fault is an error.
pub async fn measure(fleet: &mut Fleet, limit: Limit) -> anyhow::Result<Measurement> {
    fleet.prompt(Plan { prompt: Prompt::Numbered, limit, rate: None }).await;
    if let Some(fault) = fleet.take_faults().outcomes().next() {
        return Err(anyhow!("{}: {}", fault.id, fault.detail));
    }
    Ok(fleet.take_tally().measurement("echo", 0))
}

pub fn mib(bytes: Option<u64>) -> f64 {
    bytes.map_or(f64::NAN, |bytes| bytes as f64 / f64::from(1 << 20))
}
