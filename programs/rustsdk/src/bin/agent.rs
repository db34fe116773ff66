//! The reference agent's handlers on the SDK's own stdio and HTTP server.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use agent_client_protocol::{Client, ConnectTo, Stdio};
use agent_client_protocol_http::AcpHttpServer;
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::serve::ListenerExt;
use clap::Parser;
use interop_handlers::agent::{Agent, Options};
use interop_transcript::Transport;
use tokio::net::TcpListener;

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let Cli { options } = Cli::parse();
    let agent = Agent::new("rustsdk", &options);
    interop_handlers::main(async move {
        if options.transport == Transport::Stdio {
            return Ok(ConnectTo::<Client>::connect_to(agent.connection(), Stdio::new()).await?);
        }
        listen(agent, options.port).await
    })
}

async fn listen(agent: Arc<Agent>, port: u16) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let _ = writeln!(io::stdout(), "READY {}", listener.local_addr()?.port());
    let router = AcpHttpServer::new(move || agent.connection()).into_router();
    // With Nagle's algorithm on, each turn on WebSocket or HTTP/2 waits 40 ms.
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    Ok(axum::serve(listener, router.layer(middleware::from_fn(log_access))).await?)
}

async fn log_access(request: Request, next: Next) -> Response {
    let head = format!("{} {} {:?}", request.method(), request.uri().path(), request.version());
    let upgrade = request.headers().get("upgrade").map(|value| format!(" upgrade={value:?}"));
    let response = next.run(request).await;
    let status = response.status().as_u16();
    let line = format!("[http] {head} -> {status}{}\n", upgrade.unwrap_or_default());
    let _ = io::stderr().write_all(line.as_bytes());
    response
}
