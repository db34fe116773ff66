//! Starts a session's stdio MCP servers and greets them. The agent calls no tools.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use agent_client_protocol::v1::schema::{McpServer, McpServerStdio};
use futures::StreamExt;
use futures::future::join_all;
use interop_process::Tree;
use interop_transcript::printable;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio_util::codec::{FramedRead, LinesCodec};

/// How long a slow server may hold up its session. The greeting goes on after that.
const PATIENCE: Duration = Duration::from_secs(2);

const MAX_LINE_BYTES: usize = 1024 * 1024;

/// Returns the servers that started, and a future that ends when they are ready. A server that
/// fails does not fail the session.
pub(super) fn start(
    servers: &[McpServer],
    cwd: &Path,
    language: &'static str,
) -> (Vec<Tree>, impl Future<Output = ()> + use<>) {
    let (mut trees, mut greetings) = (Vec::new(), Vec::new());
    for server in servers {
        let McpServer::Stdio(server) = server else { continue };
        match spawn(server, cwd) {
            Ok(mut tree) => {
                let (greeted, greeting) = oneshot::channel();
                if let Some((input, output)) = tree.stdin.take().zip(tree.stdout.take()) {
                    tokio::spawn(converse(input, output, language, greeted));
                }
                trees.push(tree);
                greetings.push(greeting);
            }
            Err(error) => {
                let name = printable(&server.name);
                let _ = writeln!(io::stderr(), "cannot start the MCP server {name}: {error}");
            }
        }
    }
    (trees, async move {
        let _ = tokio::time::timeout(PATIENCE, join_all(greetings)).await;
    })
}

fn spawn(server: &McpServerStdio, cwd: &Path) -> io::Result<Tree> {
    let mut command = interop_process::command(&server.command);
    command.args(&server.args).current_dir(cwd);
    command.envs(server.env.iter().map(|variable| (&variable.name, &variable.value)));
    // Its log could show the credentials in its environment.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Tree::spawn(command)
}

/// Does MCP's handshake, and then keeps the pipes open until the server ends.
async fn converse(
    mut input: ChildStdin,
    output: ChildStdout,
    language: &str,
    greeted: oneshot::Sender<()>,
) -> io::Result<()> {
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": format!("interop-{language}-agent"), "version": "1"},
    }});
    input.write_all(format!("{initialize}\n").as_bytes()).await?;
    let mut lines = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["id"] == 1 && message.get("result").is_some() {
            let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            input.write_all(format!("{initialized}\n").as_bytes()).await?;
            break;
        }
    }
    let _ = greeted.send(());
    tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await.map(drop)
}
