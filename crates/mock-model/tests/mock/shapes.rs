//! Which tool the mock finds for each job, among those of real agents and made-up ones.

use interop_mock_model::{Call, Preset, Script, Server, Settings, Step};
use serde_json::{Value, json};

use crate::post;

fn jobs() -> [Call; 6] {
    [
        Call::Shell("ls -l".to_owned()),
        Call::Read("/p".to_owned()),
        Call::Write { path: "/p".to_owned(), text: "t".to_owned() },
        Call::Plan(vec!["one".to_owned(), "two".to_owned()]),
        Call::Ask("Why?".to_owned()),
        Call::Delegate("Work.".to_owned()),
    ]
}

/// The name and arguments of each call that the model makes.
fn calls(server: &Server, call: &Call, tools: &Value) -> Vec<(String, Value)> {
    let prompt = server.cue(Script(vec![Step::Call(vec![call.clone()])])).prompt("");
    let (_, body) = post(server, "/v1/responses", &json!({"input": prompt, "tools": tools}));
    let call = |item: &Value| {
        let [name, arguments] = ["name", "arguments"].map(|key| item[key].as_str().unwrap());
        (name.to_owned(), arguments.parse().unwrap())
    };
    body.parse::<Value>().unwrap()["output"].as_array().unwrap().iter().map(call).collect()
}

fn server() -> Server {
    Server::bind(0, Settings::default()).unwrap()
}

/// The tools that a published agent offers, less their descriptions.
fn offered(agent: &str) -> Value {
    let file = format!("{}/tests/mock/offered/{agent}.json", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap().parse().unwrap()
}

/// An object that requires all its members.
fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "required": required, "properties": properties})
}

fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "parameters": object(properties)})
}

#[test]
fn every_real_agents_tools_are_found_in_any_order_and_get_valid_arguments() {
    for (agent, wanted) in [
        ("agentao", "run_shell_command read_file write_file todo_write ask_user none"),
        ("claude", "Bash Read Write none AskUserQuestion Agent"),
        ("cline", "run_commands read_files run_commands none none spawn_agent"),
        ("codex", "exec_command none exec_command none request_user_input spawn_agent"),
        ("deepagents", "none read_file write_file none none task"),
        ("fast-agent", "execute read_text_file write_text_file none none none"),
        ("gemini", "run_shell_command read_file write_file write_todos none invoke_agent"),
        ("opencode", "bash read write todowrite none task"),
        ("qwen", "run_shell_command read_file write_file none ask_user_question agent"),
    ] {
        let (server, mut tools) = (server(), offered(agent).as_array().unwrap().clone());
        for _ in 0..2 {
            tools.reverse();
            let found = jobs().map(|job| {
                let Some((name, arguments)) = calls(&server, &job, &json!(tools)).pop() else {
                    return "none".to_owned();
                };
                let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()["parameters"];
                assert!(jsonschema::is_valid(schema, &arguments), "{agent}: {name}: {arguments}");
                name
            });
            assert_eq!(found.join(" "), wanted, "{agent}");
        }
    }
}

#[test]
fn what_was_found_and_left_out_is_told() {
    let server = server();
    assert_eq!(server.tools_found(), None);
    calls(&server, &jobs()[0], &offered("deepagents"));
    let line = "shell: none, read: read_file, write: write_file, plan: none, question: none, \
                subagent: task; calls left out: shell";
    assert_eq!(server.tools_found().unwrap(), line);
}

#[test]
fn a_shell_with_a_sandbox_is_told_to_leave_it() {
    let (_, arguments) = calls(&server(), &jobs()[0], &offered("codex")).remove(0);
    assert_eq!(arguments["sandbox_permissions"], "require_escalated");
}

#[test]
fn values_reach_their_place_in_a_schema_of_any_form() {
    let [shell, read, write, plan, ask, delegate] = jobs();
    let text = json!({"type": "string"});
    let list = |items: &Value| json!({"type": "array", "items": items});
    let maybe = json!({"anyOf": [{"type": "null"}, text]});
    let editor = json!({
        "properties": {"command": {"enum": ["undo", "view", "create"]}, "path": text, "file_text": text},
        "required": ["command", "path"],
    });
    let editor = json!({"name": "str_replace_editor", "parameters": editor});
    let mut referring = tool("store", json!({"request": {"$ref": "#/$defs/File"}}));
    referring["parameters"]["$defs"] =
        json!({"File": object(json!({"fileName": text, "contents": maybe}))});
    let step = object(
        json!({"id": {"type": "integer"}, "title": text, "state": {"enum": ["done", "not-started"]}}),
    );
    let option = object(json!({"label": text}));
    let question = object(json!({"question": text, "options": list(&option)}));
    let mut task = tool("task", json!({"prompt": text, "subagent_type": text}));
    task["description"] = "In general, use one of:\n- explore: reads\n- general: does all".into();
    for (call, tool, wanted) in [
        (
            &shell,
            tool("shell", json!({"command": list(&text)})),
            json!({"command": ["sh", "-c", "ls -l"]}),
        ),
        (
            &shell,
            tool("box", json!({"cmd": maybe, "cwd": maybe})),
            json!({"cmd": "ls -l", "cwd": null}),
        ),
        (
            &shell,
            tool(
                "runInTerminal",
                json!({"commandLine": {"type": "STRING"}, "cd": text, "timeout_ms": {"type": "integer"}}),
            ),
            json!({"commandLine": "ls -l", "cd": ".", "timeout_ms": 60_000}),
        ),
        (&read, tool("cat", json!({"paths": list(&text)})), json!({"paths": ["/p"]})),
        (&read, editor.clone(), json!({"command": "view", "path": "/p"})),
        (&write, editor, json!({"command": "create", "path": "/p", "file_text": "t"})),
        (&write, referring, json!({"request": {"fileName": "/p", "contents": "t"}})),
        (
            &write,
            tool("apply_patch", json!({"input": text})),
            json!({"input": "*** Begin Patch\n*** Add File: /p\n+t\n*** End Patch"}),
        ),
        (&plan, tool("set_plan", json!({"steps": list(&text)})), json!({"steps": ["one", "two"]})),
        (&plan, tool("note", json!({"todos": text})), json!({"todos": "- [ ] one\n- [ ] two\n"})),
        (
            &plan,
            tool("manage", json!({"todoList": list(&step)})),
            json!({"todoList": [
                {"id": 1, "title": "one", "state": "not-started"},
                {"id": 2, "title": "two", "state": "not-started"},
            ]}),
        ),
        (
            &ask,
            tool("poll", json!({"questions": list(&question)})),
            json!({"questions": [{"question": "Why?", "options": [{"label": "Left"}, {"label": "Right"}]}]}),
        ),
        (&delegate, task, json!({"prompt": "Work.", "subagent_type": "general"})),
    ] {
        let name = tool["name"].as_str().unwrap().to_owned();
        assert_eq!(calls(&server(), call, &json!([tool])), [(name, wanted)]);
    }
}

#[test]
fn a_plan_may_take_a_call_for_each_step() {
    let tools = json!([tool("TaskCreate", json!({"subject": {"type": "string"}}))]);
    let wanted = ["one", "two"].map(|step| ("TaskCreate".to_owned(), json!({"subject": step})));
    assert_eq!(calls(&server(), &jobs()[3], &tools), wanted);
}

#[test]
fn a_tool_of_the_same_shape_for_another_job_is_not_called() {
    let text = json!({"type": "string"});
    let tools = json!([
        tool("delete", json!({"path": text})),
        tool("read_directory", json!({"path": text})),
        tool("append_file", json!({"path": text, "content": text})),
        tool("SlashCommand", json!({"command": text})),
        tool("editor", json!({"command": {"type": "string", "enum": ["undo"]}})),
        tool("exit_plan_mode", json!({"plan": text})),
        tool("send_input", json!({"message": text})),
        tool("web_fetch", json!({"prompt": text})),
    ]);
    for job in jobs() {
        assert_eq!(calls(&server(), &job, &tools), [], "{job:?}");
    }
}

#[test]
fn a_presets_tool_comes_first_and_needs_only_its_name() {
    let text = json!({"type": "string"});
    let (own, usual) = (tool("zap", json!({"line": text})), tool("bash", json!({"cmd": text})));
    let spelled = json!({"name": "zap", "arguments": {"x": ["${command}"]}});
    for (named, tools, name, arguments) in [
        (&spelled, json!([usual, own]), "zap", json!({"x": ["ls -l"]})),
        (&spelled, json!([]), "zap", json!({"x": ["ls -l"]})),
        (&spelled, json!([usual]), "bash", json!({"cmd": "ls -l"})),
        (&json!({"name": "zap"}), json!([usual, own]), "zap", json!({"line": "ls -l"})),
    ] {
        let preset: Preset = serde_json::from_value(json!({"tools": {"shell": named}})).unwrap();
        let server = Server::bind(0, preset.settings()).unwrap();
        assert_eq!(calls(&server, &jobs()[0], &tools), [(name.to_owned(), arguments)]);
    }
}
