//! `agent --disturb`: the same command as a child, behind the tap's proxy.

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use interop_process::{GRACE, Tree, block_on, interrupted};
use interop_wire::{
    ClientOptions, Disturbance, Endpoint, Proxy, ProxyOptions, Side, Transport, pass_stdio,
};
use tokio::io::{AsyncBufReadExt, BufReader};

/// Set for the child, which leaves the port, the recording and the disturbance to its parent.
const BEHIND_PROXY: &str = "ACP_RUN_BEHIND_PROXY";

pub fn is_behind_proxy() -> bool {
    std::env::var_os(BEHIND_PROXY).is_some()
}

pub fn run(program: &interop_agent::Args, disturbance: Disturbance) -> anyhow::Result<ExitCode> {
    let mut child = Command::new(std::env::current_exe()?);
    child.args(std::env::args_os().skip(1)).env(BEHIND_PROXY, "1").env_remove("ACP_RECORD_AGENT");
    let recorder = program.recording.recorder(Side::Agent)?;
    let _ = writeln!(io::stderr(), "acp-run agent: --disturb {disturbance}");
    block_on(async {
        let stop = interrupted();
        if program.options.transport == Transport::Stdio {
            let exit = pass_stdio(child, &recorder, &disturbance, stop).await?;
            return Ok(super::exit_with(exit.shell_code().unwrap_or(1)));
        }
        child.stdout(Stdio::piped());
        let mut agent = Tree::spawn(child)?;
        let mut lines =
            BufReader::new(agent.stdout.take().context("the agent has no output")?).lines();
        let ready = lines.next_line().await?.unwrap_or_default();
        // An agent that does not start has said why.
        let Some(inner) = ready.strip_prefix("READY ") else { return Ok(2.into()) };
        let inner =
            Endpoint::new(&format!("http://127.0.0.1:{inner}/acp"), ClientOptions::default())?;
        let (port, origins) = (program.options.port, program.allow_origin.clone());
        let proxy = Proxy::bind(port, inner, ProxyOptions { recorder, origins, disturbance })
            .with_context(|| format!("cannot listen on port {port}"))?;
        let _ = writeln!(io::stdout(), "READY {}", proxy.port());
        let code = tokio::select! { code = stop => code, _ = agent.wait() => 1 };
        agent.stop(GRACE).await?;
        Ok(code.into())
    })
}
