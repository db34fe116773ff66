//! The reference client's steps on the SDK's own process and HTTP clients.

use std::process::ExitCode;

use agent_client_protocol::{AcpAgent, AcpAgentConfig, LineDirection};
use agent_client_protocol_http::HttpClient;
use clap::Parser;
use futures::FutureExt;
use futures::future::BoxFuture;
use interop_handlers::client::{self, Client, Connector, Options};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let Cli { options } = Cli::parse();
    interop_handlers::main(client::run("rustsdk", options.clone(), Sdk(options)))
}

struct Sdk(Options);

impl Connector for Sdk {
    fn connect(&self, client: Client) -> BoxFuture<'static, Result<(), String>> {
        if let Some(command) = self.0.agent_command() {
            let args = command.get_args().map(|arg| arg.to_string_lossy());
            let agent = AcpAgent::new(AcpAgentConfig::new(command.get_program()).args(args));
            let agent = agent.with_debug(|line, direction| {
                if direction == LineDirection::Stderr {
                    client::relay(line);
                }
            });
            return client.run(agent).boxed();
        }
        let builder = HttpClient::builder_with_endpoint(self.0.url.as_deref().unwrap_or_default());
        let http = builder.configure_http(|http| http.no_proxy()).build();
        async move { client.run(http.map_err(|error| error.to_string())?).await }.boxed()
    }
}
