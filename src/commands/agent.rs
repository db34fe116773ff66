//! Run the reference agent, as a mock for client authors.

use std::process::ExitCode;

use interop_process::{block_on, until_interrupted};
use interop_raw::faulty::agent::FaultArgs;
use interop_wire::Side;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = "\
It echoes a prompt. A prompt that starts with # makes it do more: try `#permission allow`,
`#emit plan`, `#slow` or `#terminal run echo hi`.

Examples:
  acp-run agent
  acp-run agent --transport http --port 8080
  acp-run agent --fault chunk-after-turn")]
pub struct Args {
    #[command(flatten)]
    program: interop_agent::Args,
    #[command(flatten)]
    faults: FaultArgs,
}

pub fn run(Args { program, faults }: Args) -> anyhow::Result<ExitCode> {
    if !faults.are_given() {
        return Ok(interop_agent::run(program));
    }
    let recorder = program.recording.recorder(Side::Agent)?;
    let serving = faults.run(program.options.transport, program.options.port, recorder);
    match block_on(until_interrupted(serving)) {
        Ok(served) => served.map(|()| ExitCode::SUCCESS),
        Err(code) => Ok(code.into()),
    }
}
