//! The scripts that delegate, edit a file and start a background command.

use interop_mock_model::{Server, Settings, marker};
use serde_json::{Value, json};

use crate::post;

fn tool(name: &str, texts: &[&str], required: &[&str]) -> Value {
    let properties: Value = texts.iter().map(|key| (*key, json!({"type": "string"}))).collect();
    let parameters = json!({"properties": properties, "required": required});
    json!({"type": "function", "name": name, "parameters": parameters})
}

/// The last item of the reply to a prompt, once this many tool results have come.
fn reply(prompt: &str, results: usize, tools: &[Value]) -> Value {
    let server = Server::bind(0, Settings::default()).unwrap();
    let mut input = vec![json!({"role": "user", "content": prompt})];
    for kind in ["function_call", "function_call_output"] {
        input.extend((0..results).map(|id| json!({"type": kind, "call_id": id.to_string()})));
    }
    let (_, body) = post(&server, "/v1/responses", &json!({"input": input, "tools": tools}));
    body.parse::<Value>().unwrap()["output"].as_array_mut().unwrap().pop().unwrap()
}

fn arguments(call: &Value) -> Value {
    call["arguments"].as_str().unwrap().parse().unwrap()
}

#[test]
fn a_task_goes_to_the_tool_that_starts_a_subagent_and_picks_its_script() {
    let list = tool("TaskCreate", &["subject", "description"], &[]);
    let agent = tool("Agent", &["description", "prompt"], &["description", "prompt"]);
    let tools = [list, agent];
    let call = reply(&marker("subagent"), 0, &tools);
    assert_eq!((&call["name"], call.get("namespace")), (&json!("Agent"), None));
    let arguments = arguments(&call);
    assert_eq!(arguments["description"], "Mock");
    let child = reply(arguments["prompt"].as_str().unwrap(), 0, &tools);
    assert_eq!(child["content"][0]["text"], "Hello world!");
    assert_eq!(reply(&marker("subagent"), 1, &tools)["content"][0]["text"], "Delegated.");
    assert_eq!(reply(&marker("subagent"), 0, &tools[..1])["type"], "message");
}

#[test]
fn a_call_names_the_namespace_of_its_tool() {
    let tools = [tool("close_agent", &["target"], &[]), tool("spawn_agent", &["message"], &[])];
    let group = json!({"type": "namespace", "name": "multi_agent_v1", "tools": tools});
    let call = reply(&marker("subagent"), 0, &[group]);
    assert_eq!([&call["namespace"], &call["name"]], ["multi_agent_v1", "spawn_agent"]);
    assert_eq!(arguments(&call), json!({"message": "Say hello. [mock:streaming-short]"}));
}

#[test]
fn a_background_command_uses_what_the_shell_tool_has_for_it() {
    for (key, wanted) in [
        ("run_in_background", json!({"cmd": "sleep 30", "run_in_background": true})),
        ("yield_time_ms", json!({"cmd": "sleep 30", "yield_time_ms": 250})),
        ("cwd", json!({"cmd": "sleep 30"})),
    ] {
        let shell = [tool("shell", &["cmd", key], &[])];
        assert_eq!(arguments(&reply(&marker("background-command"), 0, &shell)), wanted);
        let plain = arguments(&reply(&marker("tool-call-single"), 0, &shell));
        assert_eq!(plain, json!({"cmd": "echo mock-one"}));
    }
}

#[test]
fn an_edit_creates_a_file_and_then_changes_it() {
    let tools = [tool("write", &["path", "text"], &[])];
    for (results, text) in ["one\n", "one\ntwo\n"].into_iter().enumerate() {
        let call = reply(&marker("file-edit"), results, &tools);
        assert_eq!(arguments(&call), json!({"path": "mock-edit.txt", "text": text}));
    }
    assert_eq!(reply(&marker("file-edit"), 2, &tools)["content"][0]["text"], "Edited.");
}
