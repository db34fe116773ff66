//! An agent that says each prompt back. It stands for the agent that you are writing.

use std::io::{self, BufRead};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let mut sessions = Vec::new();
    for line in io::stdin().lock().split(b'\n') {
        let Ok(call) = serde_json::from_slice::<Value>(&line?) else { continue };
        let (Some(id), Some(method)) = (call.get("id"), call["method"].as_str()) else { continue };
        let params = &call["params"];
        let answer = match method {
            "initialize" => Ok(json!({"protocolVersion": 1, "agentCapabilities": {}})),
            "session/new" => {
                sessions.push(json!(format!("{}-{}", std::process::id(), sessions.len())));
                Ok(json!({"sessionId": sessions.last()}))
            }
            "session/prompt" if sessions.contains(&params["sessionId"]) => Ok(echo(params)),
            "session/prompt" => Err(json!({"code": -32002, "message": "No such session"})),
            _ => Err(json!({"code": -32601, "message": "Method not found"})),
        };
        match answer {
            Ok(result) => println!("{}", json!({"jsonrpc": "2.0", "id": id, "result": result})),
            Err(error) => println!("{}", json!({"jsonrpc": "2.0", "id": id, "error": error})),
        }
    }
    Ok(())
}

fn echo(params: &Value) -> Value {
    for block in params["prompt"].as_array().into_iter().flatten() {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": block});
        let params = json!({"sessionId": params["sessionId"], "update": update});
        println!("{}", json!({"jsonrpc": "2.0", "method": "session/update", "params": params}));
    }
    json!({"stopReason": "end_turn"})
}
