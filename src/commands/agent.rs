//! Run the reference agent, as a mock for client authors.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use interop_process::{block_on, until_interrupted};
use interop_protocol::Versions;
use interop_raw::faulty::agent::FaultArgs;
use interop_raw::scripted::{self, Stage};
use interop_replay::Replay;
use interop_report::resolved;
use interop_wire::{Disturbance, Side, Transport};

use super::disturbed_agent;

/// These change the reference agent alone.
const OWN_FLAGS: [&str; 3] = ["think_ms", "cancel_grace_ms", "max_prompt_ms"];

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_arg("fault", |flag| flag.conflicts_with_all(OWN_FLAGS).conflicts_with("allow_origin")))]
#[command(mut_arg("replay", |flag| {
flag.conflicts_with_all(OWN_FLAGS).conflicts_with_all(["fault", "list_faults", "script", "protocol", "allow_origin"])
}))]
#[command(after_help = "\
It echoes a prompt. A prompt that starts with # makes it do more: try `#permission allow`,
`#emit plan`, `#slow` or `#terminal run echo hi`.

Examples:
  acp-run agent
  acp-run agent --transport http --port 8080
  acp-run agent --fault chunk-after-turn
  acp-run agent --script replies.yaml
  acp-run agent --disturb split,stall=3000@session/update
  acp-run agent --replay session.jsonl")]
pub struct Args {
    #[command(flatten)]
    program: interop_agent::Args,
    #[command(flatten)]
    faults: FaultArgs,
    /// The versions of ACP to speak: 1, 2 or all [default: all; for a fault, its first]
    #[arg(long, value_name = "VERSION", conflicts_with = "script")]
    protocol: Option<Versions>,
    /// Be an agent that plays the updates, requests, delays and raw frames in this YAML or JSON file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fault", "list_faults"], conflicts_with_all = OWN_FLAGS)]
    script: Option<PathBuf>,
    /// Keep the script's state and sessions in FILE, so that they outlive the process
    #[arg(long, value_name = "FILE", requires = "script")]
    state: Option<PathBuf>,
    #[arg(long, value_name = "SPEC", help = Disturbance::HELP)]
    disturb: Option<Disturbance>,
    #[command(flatten)]
    replay: Replay,
}

pub fn run(
    Args { mut program, faults, protocol, script, state, disturb, replay }: Args,
) -> anyhow::Result<ExitCode> {
    let is_output = |file: &PathBuf| {
        program.recording.transcript.as_ref().is_some_and(|it| resolved(it) == resolved(file))
    };
    anyhow::ensure!(
        !replay.file.as_ref().is_some_and(is_output),
        "--transcript names the file of --replay"
    );
    match disturb {
        Some(_) if disturbed_agent::is_behind_proxy() => {
            (program.options.port, program.recording.transcript) = (0, None)
        }
        Some(disturbance) => return disturbed_agent::run(&program, disturbance),
        None => {}
    }
    let (transport, port) = (program.options.transport, program.options.port);
    if transport == Transport::Stdio && port != 0 {
        let hint = "serving on stdio; --port needs --transport http or ws";
        let _ = writeln!(io::stderr(), "acp-run agent: {hint}");
    }
    if !faults.are_given() && script.is_none() && replay.file.is_none() {
        return Ok(interop_agent::run(program, protocol.unwrap_or(Versions::All)));
    }
    let recorder = || program.recording.recorder(Side::Agent);
    let serving = async {
        if let Some(file) = &replay.file {
            return interop_raw::replay::run(file, &replay, (transport, port), recorder).await;
        }
        match &script {
            Some(file) => {
                let origins = program.allow_origin.clone();
                scripted::run(file, Stage { transport, port, origins, state_file: state }, recorder)
                    .await
            }
            None => faults.run(transport, port, protocol, recorder()?).await.map(|()| 0),
        }
    };
    match block_on(until_interrupted(serving)) {
        Ok(served) => served.map(ExitCode::from),
        Err(code) => Ok(code.into()),
    }
}
