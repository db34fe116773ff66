//! How each role meets its peer: the flags, the recording and the connections.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use interop_process::shell;
use interop_wire::{
    ClientOptions, Connection, Endpoint, OnStderr, Recorder, Server, ServerOptions, Side, Transport,
};

/// The flags by which the client role finds its agent.
#[derive(Debug, clap::Args)]
pub struct Reach {
    /// stdio, http or ws
    #[arg(long, default_value = "stdio")]
    pub transport: Transport,
    /// The agent's endpoint, for http and ws
    #[arg(long, required_if_eq_any = [("transport", "http"), ("transport", "ws")])]
    pub url: Option<String>,
    /// Record the traffic to FILE [default: $ACP_RECORD_CLIENT, if set]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

impl Reach {
    /// The recorder that the flags ask for.
    pub fn recorder(&self) -> io::Result<Recorder> {
        Recorder::of_program(Side::Client, self.transcript.as_deref())
    }

    /// Checks the flags and the environment, and starts nothing yet.
    pub fn agent(&self, options: ClientOptions) -> anyhow::Result<Remote> {
        let Some(url) = &self.url else {
            let command = env::var("AGENT_CMD").ok().filter(|command| !command.trim().is_empty());
            let hint = "--transport stdio needs the agent's shell command in AGENT_CMD";
            return command.map(Remote::Command).context(hint);
        };
        let endpoint = Endpoint::new(url, options)?;
        if endpoint.transport() != self.transport {
            bail!("--url is for {}, but --transport is {}", endpoint.transport(), self.transport);
        }
        Ok(Remote::Endpoint(endpoint))
    }
}

/// An agent that can be connected to any number of times.
pub enum Remote {
    /// Shell source that starts it.
    Command(String),
    /// Where it listens.
    Endpoint(Endpoint),
}

impl Remote {
    /// A new connection, which on stdio is a new process.
    pub async fn connect(
        &self,
        recorder: &Recorder,
        on_stderr: OnStderr,
    ) -> Result<Connection, interop_wire::Error> {
        match self {
            Self::Endpoint(endpoint) => endpoint.separate().connect(recorder).await,
            Self::Command(source) => interop_wire::spawn(shell(source), recorder, Some(on_stderr)),
        }
    }
}

/// The flags by which the agent role awaits its clients.
#[derive(Debug, clap::Args)]
pub struct Listen {
    /// stdio, http or ws; one server offers the last two
    #[arg(long, default_value = "stdio")]
    pub transport: Transport,
    /// The port on 127.0.0.1; 0 lets the system choose
    #[arg(long, default_value_t = 0)]
    pub port: u16,
    /// Record the traffic to FILE [default: $ACP_RECORD_AGENT, if set]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

impl Listen {
    /// The recorder that the flags ask for.
    pub fn recorder(&self) -> anyhow::Result<Recorder> {
        Ok(Recorder::of_program(Side::Agent, self.transcript.as_deref())?)
    }

    /// See [`serve`].
    pub async fn serve<F>(
        &self,
        options: ServerOptions,
        each: impl Fn(Connection) -> F,
    ) -> anyhow::Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let options = ServerOptions { recorder: self.recorder()?, ..options };
        serve(self.transport, self.port, options, each).await
    }
}

/// Runs `each` on the one stdio connection, or else prints `READY` and runs it on every connection
/// that comes.
pub async fn serve<F>(
    transport: Transport,
    port: u16,
    options: ServerOptions,
    each: impl Fn(Connection) -> F,
) -> anyhow::Result<()>
where
    F: Future<Output = ()> + Send + 'static,
{
    if transport == Transport::Stdio {
        each(interop_wire::serve_stdio(&options.recorder)?).await;
        return Ok(());
    }
    let mut server =
        Server::bind(port, options).with_context(|| format!("cannot listen on port {port}"))?;
    let _ = writeln!(io::stdout(), "READY {}", server.port());
    loop {
        tokio::spawn(each(server.accept().await));
    }
}
