//! No credential, and nothing of the user's other sessions, reaches the console or a file.

use interop_wire::Transport;
use serde_json::json;

use crate::check_agent::Server;
use crate::support::{Ran, Scratch};
use crate::tap::INITIALIZE;

const SECRET: &str = "Zq7xK2mP9vL4wR8tY3nB";
const OUTPUTS: [&str; 8] =
    ["--transcript", "t.jsonl", "--report-json", "r.json", "--html", "r.html", "--junit", "r.xml"];

#[track_caller]
fn assert_in_no_file(scratch: &Scratch, text: &str) {
    for file in OUTPUTS.iter().skip(1).step_by(2) {
        let contents = scratch.read(file);
        let line = contents.lines().find(|line| line.contains(text));
        assert_eq!(line, None, "in {file}");
    }
}

#[test]
fn a_credential_inside_a_variable_is_hidden() {
    for value in [
        "postgres://me:@@@db/app",
        "https://x.test/v1?key=@@",
        "Authorization: Bearer @@",
        r#"{"apiKey":"@@"}"#,
    ] {
        let scratch = Scratch::new();
        let variable = format!("SETTING={}", value.replacen("@@", SECRET, 1));
        let rest = ["--env", &variable, "--", "sh", "-c", "echo \"$SETTING\""];
        scratch
            .run(&[&["check", "agent"], &OUTPUTS[..], &rest].concat())
            .exits(1)
            .never_says(SECRET);
        assert_in_no_file(&scratch, SECRET);
    }
}

#[test]
fn a_credential_on_standard_error_is_hidden() {
    let scratch = Scratch::new();
    let lines = [
        "Authorization: Bearer @",
        "x-api-key: @",
        "OPENAI_API_KEY=@",
        "GET /v1?key=@ failed",
        "{'api_key': '@'}",
    ];
    scratch.write("log", lines.join("\n").replace('@', SECRET) + "\n");
    let rest = ["--", "sh", "-c", "cat log >&2; echo \"as ${DATABASE##*//}\" >&2"];
    let mut check = scratch.acp_run(&[&["check", "agent"], &OUTPUTS[..], &rest].concat());
    let ran = Ran::of(check.env("DATABASE", "postgres://me:open-sesame@db/app"));
    ran.exits(1).says("GET /v1?key=").never_says(SECRET).never_says("open-sesame");
    assert_in_no_file(&scratch, SECRET);
    assert_in_no_file(&scratch, "open-sesame");
}

#[test]
fn a_header_of_any_name_and_a_code_in_the_url_are_hidden() {
    let (scratch, server) = (Scratch::new(), Server::start(&[]));
    let url = format!("{}?code=open-sesame", server.url(Transport::Http));
    let rest = ["--only", "rpc/ids", "--url", &url, "--header", "X-Tenant: hunter2"];
    scratch
        .run(&[&["check", "agent"], &OUTPUTS[..], &rest].concat())
        .exits(0)
        .never_says("open-sesame");
    assert_in_no_file(&scratch, "hunter2");
    assert_in_no_file(&scratch, "open-sesame");
    let header = format!("Bearer {SECRET}");
    scratch
        .run(&["check", "agent", "--url", &url, "--header", &header])
        .exits(2)
        .never_says(SECRET);
}

#[test]
fn a_credential_anywhere_in_an_mcp_server_or_in_meta_is_hidden() {
    for params in [
        json!({"mcpServers": [{"args": ["--config", json!({"apiKey": SECRET}).to_string()]}]}),
        json!({"mcpServers": [{"url": format!("https://x.test/s/{SECRET}/mcp")}]}),
        json!({"_meta": {"own": {"apiKey": SECRET}}}),
    ] {
        let scratch = Scratch::new();
        let new = json!({"jsonrpc": "2.0", "id": 2, "method": "session/new", "params": params});
        scratch.tap(&OUTPUTS, &format!("{INITIALIZE}\n{new}"), "cat >/dev/null");
        assert!(scratch.read("t.jsonl").contains("masked-"), "{params}");
        assert_in_no_file(&scratch, SECRET);
    }
}

#[test]
fn a_known_key_is_hidden_however_chunks_cut_it() {
    for size in [3, 10, 15] {
        let scratch = Scratch::new();
        let chunk = |piece: &[u8]| {
            let content = json!({"type": "text", "text": str::from_utf8(piece).unwrap()});
            let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
            format!(
                "{}\n",
                json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}})
            )
        };
        scratch.write(
            "chunks",
            format!("It is {SECRET}, I think")
                .as_bytes()
                .chunks(size)
                .map(chunk)
                .collect::<String>(),
        );
        let mut tap = scratch.acp_run(&[&["tap"], &OUTPUTS[..], &["--", "cat", "chunks"]].concat());
        Ran::of(tap.env("MY_API_KEY", SECRET));
        let recording = scratch.read("t.jsonl");
        let texts =
            recording.split(r#"\"text\":\""#).skip(1).map(|it| it.split('\\').next().unwrap());
        let text: String = texts.collect();
        assert!(text.starts_with("It is ") && text.ends_with(", I think"), "{text}");
        assert!((5..16).all(|at| !text.contains(&SECRET[at..at + 4])), "{text}");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_users_own_sessions_are_hidden() {
    let scratch = Scratch::new();
    scratch
        .check("--only session/list --transcript t.jsonl --html r.html --junit r.xml", "")
        .exits(0);
    assert_in_no_file(&scratch, "Layoff");
    assert_in_no_file(&scratch, "merger");
}
