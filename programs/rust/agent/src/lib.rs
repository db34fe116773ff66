//! The reference ACP agent: the handlers of `interop-handlers` on the kit's own transports.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use agent_client_protocol::{Client, ConnectTo};
use anyhow::Context;
use interop_contract::Catalogue;
use interop_handlers::agent::{Agent, Options, Speaks};
use interop_link::{Recording, declare, drive};
use interop_protocol::{Version, Versions};
use interop_wire::{Connection, Recorder, Server, ServerOptions, Side, Transport};

/// The agent's flags.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where it serves.
    #[command(flatten)]
    pub options: Options,
    /// Where it records.
    #[command(flatten)]
    pub recording: Recording,
    /// Let pages of this origin connect, besides those on this machine; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = interop_wire::parse_origin)]
    pub allow_origin: Vec<String>,
    /// Write no line for each HTTP request
    #[arg(long)]
    no_access_log: bool,
}

/// Serves these versions until the input ends, on stdio, or until a signal.
pub fn run(mut args: Args, versions: Versions) -> ExitCode {
    args.options.speaks = match versions {
        Versions::Only(Version::V1) => Speaks::V1,
        Versions::Only(Version::V2) => Speaks::V2,
        Versions::All => Speaks::Both,
    };
    interop_handlers::main(async move {
        let recorder = args.recording.recorder(Side::Agent)?;
        let agent = Agent::new("rust", &args.options);
        match args.options.transport {
            Transport::Stdio => serve(agent, interop_wire::serve_stdio(&recorder)?).await,
            Transport::Http | Transport::Ws => listen(agent, &args, recorder).await,
        }
    })
}

/// Offers both network transports, whichever was asked for.
async fn listen(agent: Arc<Agent>, args: &Args, recorder: Recorder) -> anyhow::Result<()> {
    interop_process::raise_file_limit();
    let port = args.options.port;
    let (access_log, origins) = (!args.no_access_log, args.allow_origin.clone());
    let options = ServerOptions { recorder, access_log, origins, ..Default::default() };
    let mut server = Server::bind(port, options)
        .with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
    let _ = writeln!(io::stdout(), "READY {}", server.port());
    loop {
        tokio::spawn(serve(agent.clone(), server.accept().await));
    }
}

async fn serve(agent: Arc<Agent>, mut connection: Connection) -> anyhow::Result<()> {
    declare(&connection, &Catalogue::builtin().steps);
    let handlers = agent.connection();
    drive(&mut connection, |_| {}, |channel| ConnectTo::<Client>::connect_to(handlers, channel))
        .await?;
    let fault = connection.link.peer_closing().and_then(|closing| closing.reason);
    // A client that no longer reads has just left early.
    let _ = connection.close().await;
    fault.map_or(Ok(()), |reason| Err(anyhow::anyhow!("cannot read from the client: {reason}")))
}
