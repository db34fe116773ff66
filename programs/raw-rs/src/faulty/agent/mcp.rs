//! Starts a stdio MCP server, greets it, and lets it go.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use interop_process::Tree;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::faulty::Fault;

const ANSWER_WAIT: Duration = Duration::from_secs(20);

pub(super) async fn greet(server: &Value, fault: &Fault) -> io::Result<()> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let list = |key: &str| server[key].as_array().into_iter().flatten();
    let mut words: Vec<_> =
        [&server["command"]].into_iter().chain(list("args")).map(text).collect();
    let env: Vec<_> = list("env").map(|it| (text(&it["name"]), text(&it["value"]))).collect();
    let shell = |source: String| vec!["sh".to_owned(), "-c".to_owned(), source];
    match fault.name {
        "mcp-through-a-shell" => words = shell(words.join(" ")),
        "mcp-secret-in-log" => eprintln!("starting {words:?} with {env:?}"),
        // The shell outlives the server, with the values as its own name.
        "mcp-secret-on-command-line" => {
            words = [shell(r#""$@"; :"#.to_owned()), vec![format!("{env:?}")], words].concat();
        }
        _ => {}
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(env).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut tree = Tree::spawn(command)?;
    let (Some(input), Some(output)) = (&mut tree.stdin, &mut tree.stdout) else { return Ok(()) };
    let info = json!({"name": "interop-raw", "version": env!("CARGO_PKG_VERSION")});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
    let request = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    input.write_all(format!("{request}\n").as_bytes()).await?;
    let mut lines = BufReader::new(output).lines();
    tokio::time::timeout(ANSWER_WAIT, lines.next_line()).await?.map(drop)
}
