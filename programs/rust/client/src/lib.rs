//! The reference ACP client: the steps of `interop-handlers` on the kit's own transports.

use std::process::ExitCode;

use anyhow::ensure;
use futures::future::BoxFuture;
use interop_contract::Catalogue;
use interop_handlers::client::{self, Client, Connector, Options};
use interop_link::{Recording, declare, drive};
use interop_wire::http::{HeaderName, HeaderValue};
use interop_wire::{
    ClientOptions, Connection, Endpoint, Error, HttpVersion, Recorder, Side, Transport,
};

/// The client's flags.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    recording: Recording,
    /// Add a header to every request; may be repeated
    #[arg(long, value_name = "NAME: VALUE", value_parser = interop_wire::parse_header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// Speak HTTP/2, also without TLS
    #[arg(long)]
    http2: bool,
}

/// Plays the steps. The exit code is 0 however they went.
pub fn run(args: Args) -> ExitCode {
    interop_handlers::main(async move {
        let remote = args.options.transport != Transport::Stdio;
        let endpoint = remote.then(|| endpoint(&args)).transpose()?;
        let recorder = args.recording.recorder(Side::Client)?;
        let target = Target { options: args.options.clone(), endpoint, recorder };
        client::run("rust", args.options, target).await
    })
}

fn endpoint(args: &Args) -> anyhow::Result<Endpoint> {
    let Options { transport, url, .. } = &args.options;
    let version = if args.http2 { HttpVersion::Http2 } else { HttpVersion::Negotiated };
    let headers = args.header.iter().cloned().collect();
    let options = ClientOptions { headers, version, ..Default::default() };
    let endpoint = Endpoint::new(url.as_deref().unwrap_or_default(), options)?;
    let scheme = endpoint.transport();
    ensure!(scheme == *transport, "--transport is {transport}, but the URL is one for {scheme}");
    Ok(endpoint)
}

#[derive(Clone)]
struct Target {
    options: Options,
    /// `None` on stdio.
    endpoint: Option<Endpoint>,
    recorder: Recorder,
}

impl Target {
    async fn open(&self) -> Result<Connection, Error> {
        match (&self.endpoint, self.options.agent_command()) {
            (Some(endpoint), _) => endpoint.separate().connect(&self.recorder).await,
            (None, Some(command)) => {
                let relay = |line: &[u8]| client::relay(&String::from_utf8_lossy(line));
                interop_wire::spawn(command, &self.recorder, Some(Box::new(relay)))
            }
            (None, None) => unreachable!("there is an endpoint unless there is a command"),
        }
    }

    async fn talk(self, client: Client) -> Result<(), String> {
        let mut connection = self.open().await.map_err(|error| error.to_string())?;
        let steps = self.options.steps().filter_map(|id| Catalogue::builtin().step(id));
        let steps: Vec<_> = steps.filter_map(|step| step.in_version(client.version())).collect();
        declare(&connection, &steps);
        let talked = drive(&mut connection, client.witness(), |channel| client.run(channel)).await;

        let Connection { receiver, link, .. } = connection;
        let agent_left = link.peer_closing();
        drop(receiver);
        link.close().await.map_err(|error| error.to_string())?;
        let Some(closing) = agent_left else { return talked };
        let exit = link.exited().await.map(|exit| format!("the agent ended with {exit}"));
        let code = closing.code.map(|code| format!("close code {code}"));
        Err(closing.reason.or(exit).or(code).unwrap_or_else(|| "the agent closed it".into()))
    }
}

impl Connector for Target {
    fn connect(&self, client: Client) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(self.clone().talk(client))
    }
}
