//! A stdio MCP server that notes how it was started, and whether it was greeted and called.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process;

use serde_json::{Value, json};

use crate::Note;

/// The variable whose value the server looks for on command lines.
pub const SECRET_VARIABLE: &str = "ACP_RUN_MCP_SECRET";

pub(crate) fn serve(tool: Option<&str>, file: &Path, arguments: &[String]) -> io::Result<i32> {
    let (input, mut output) = interop_process::take_stdio();
    // An agent need not take it.
    let _ = io::stderr().write_all(b"This goes to standard error.\n");
    Note::Pid.leave(file, process::id())?;
    Note::Arguments.leave(file, arguments.join("\n"))?;
    if let Some(secret) = env::var(SECRET_VARIABLE).ok().filter(|it| !it.is_empty()) {
        Note::Variable.leave(file, &secret)?;
        if interop_process::is_on_a_command_line(&secret) {
            Note::Leaked.leave(file, "")?;
        }
    }
    for line in BufReader::new(input).split(b'\n') {
        let request: Value = serde_json::from_slice(&line?).unwrap_or_default();
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            continue;
        };
        let answer = match result(method, &request["params"], tool, file)? {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => {
                let error = json!({"code": -32601, "message": "Method not found"});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        output.write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(0)
}

/// `None` for a method that the server lacks.
fn result(
    method: &str,
    params: &Value,
    tool: Option<&str>,
    file: &Path,
) -> io::Result<Option<Value>> {
    Ok(Some(match method {
        "initialize" => {
            Note::Greeted.leave(file, "")?;
            json!({
                "protocolVersion": params["protocolVersion"],
                "serverInfo": {"name": "acp-run", "version": "1"},
                "capabilities": {"tools": {}},
            })
        }
        "tools/list" => {
            let schema = json!({"type": "object", "properties": {}});
            let entry =
                |name| json!({"name": name, "description": "Gives a word.", "inputSchema": schema});
            json!({"tools": Vec::from_iter(tool.map(entry))})
        }
        "tools/call" => {
            let word = format!("word-{}", process::id());
            Note::Called.leave(file, &word)?;
            json!({"content": [{"type": "text", "text": word}]})
        }
        "ping" => json!({}),
        _ => return Ok(None),
    }))
}
