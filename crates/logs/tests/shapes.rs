//! Each shape gives the conversation that it holds, whatever stands around it.

use std::io::Cursor;

use interop_logs::{Error, Recording, Shape};
use interop_transcript::{Side, What};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// These hold all of the conversation in `expected.jsonl`.
const WHOLE: [(&str, Shape); 7] = [
    ("zed.json", Shape::Zed),
    ("jetbrains-acp-transport.log", Shape::JetBrains),
    ("vscode-acp.log", Shape::VsCode),
    ("acp-el.traffic", Shape::Emacs),
    ("codecompanion.log", Shape::CodeCompanion),
    ("websocket.har", Shape::Har),
    ("plain.ndjson", Shape::Plain),
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: impl Into<Vec<u8>>) -> Result<Recording, Error> {
    Recording::read(Cursor::new(bytes.into()))
}

fn messages(recording: Recording) -> Vec<(Side, Value)> {
    let message = |what| match what {
        What::Frame(frame) => {
            Some((frame.from, serde_json::from_slice(&frame.text).unwrap_or_default()))
        }
        _ => None,
    };
    recording.map_while(Result::ok).filter_map(|event| message(event.what)).collect()
}

fn expected() -> Vec<(Side, Value)> {
    messages(read(sample("expected.jsonl")).unwrap())
}

#[test]
fn each_shape_gives_the_same_messages_however_it_was_saved_or_pasted() {
    for (name, shape) in WHOLE.into_iter().chain([("expected.jsonl", Shape::Transcript)]) {
        let text = sample(name);
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let saved: [Vec<u8>; 6] = [
            text.clone().into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into(),
            utf16.collect(),
            text.replace('\n', "\r").replace("  ", "\u{a0} ").replacen('{', "\r{", 1).into(),
            format!("It hangs {{\"a\": 1}} (see below):\n\n```json\n{text}\n```\nThanks!").into(),
            text.lines().map(|line| format!("> {line}\n")).collect::<String>().into(),
        ];
        for (way, bytes) in saved.into_iter().enumerate() {
            let recording = read(bytes).unwrap();
            assert_eq!(recording.shape, shape, "{name}, way {way}");
            assert_eq!(messages(recording), expected(), "{name}, way {way}");
        }
    }
}

#[test]
fn a_log_that_lacks_the_clients_responses_says_so() {
    let recording = read(sample("toad.txt")).unwrap();
    assert_eq!(recording.unheard, Some(Side::Client));
    let mut wanted = expected();
    wanted.retain(|(from, message)| *from == Side::Agent || message.get("method").is_some());
    assert_eq!(messages(recording), wanted);
}

#[test]
fn an_agents_own_log_with_an_editors_markers_is_turned_round() {
    let text = sample("jetbrains-acp-transport.log");
    let turned = text.replace("OUT:", "TO:").replace("IN:", "OUT:").replace("TO:", "IN:");
    assert_eq!(messages(read(turned).unwrap()), expected());
}

#[test]
fn a_message_that_cannot_be_read_is_named_and_leaves_the_others() {
    let text = sample("jetbrains-acp-transport.log").replace(r#"draft."}}}}"#, "dra");
    let recording = read(text).unwrap();
    assert!(
        recording.notes()[1].starts_with("line 10: the message is not valid JSON"),
        "{:?}",
        recording.notes()
    );
    assert_eq!(messages(recording).len(), expected().len() - 1);
    let only = read("\n\nIN: {\"jsonrpc\":\"2.0\",").err().unwrap();
    assert_eq!(only.to_string(), "line 3: the message is cut short");
}

#[test]
fn other_json_rpc_is_no_recording() {
    let mcp = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#;
    assert!(matches!(read(mcp), Err(Error::NoShape)));
}

#[test]
fn credentials_in_a_log_are_masked() {
    let server = json!({"name": "m", "command": "/m", "args": [], "env": [{"name": "API_KEY", "value": "hunter2hunter2"}]});
    let text = sample("plain.ndjson")
        .replace(r#""mcpServers":[]"#, &format!(r#""mcpServers":[{server}]"#));
    let all = format!("{:?}", messages(read(text).unwrap()));
    assert!(all.contains("API_KEY") && !all.contains("hunter2"), "{all}");
}

#[test]
fn lisp_labels_cannot_stand_for_more_than_the_file_warrants() {
    let levels = (1..60).map(|at| format!("(k{at} . #{}=[#{at}# #{at}#])", at + 1));
    let text =
        format!("((:direction . incoming) (:object (k . #1=[1]) {}))", levels.collect::<String>());
    assert!(read(text).err().unwrap().to_string().contains("too large"));
    let deep = format!("((:direction . incoming) (:object . {}", "[".repeat(100_000));
    assert!(read(deep).err().unwrap().to_string().contains("too deep"));
}

#[test]
fn an_endless_input_is_refused() {
    assert!(matches!(Recording::read(std::io::repeat(0)), Err(Error::TooLarge)));
}

/// JSON that each shape can hold without loss.
fn data() -> impl Strategy<Value = Value> {
    let text = || r#"[a-z"'\\ \n\t{}()\[\]#é語😀]{0,12}"#;
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("k[a-z]{0,3}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn python(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::String(text) => {
            let escaped = text
                .replace('\\', r"\\")
                .replace('\'', r"\'")
                .replace('\n', r"\n")
                .replace('\t', r"\t");
            format!("'{}'", escaped.replace('é', r"\xe9").replace('😀', r"\U0001f600"))
        }
        Value::Array(items) => format!("[{}]", list(items.iter().map(python).collect())),
        Value::Object(members) => {
            format!(
                "{{{}}}",
                list(members.iter().map(|(key, it)| format!("'{key}': {}", python(it))).collect())
            )
        }
        other => other.to_string(),
    }
}

fn lisp(value: &Value) -> String {
    match value {
        Value::Bool(true) => "t".into(),
        Value::Bool(false) => ":false".into(),
        Value::String(text) => format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(lisp).collect::<Vec<_>>().join(" "))
        }
        Value::Object(members) if members.is_empty() => "nil".into(),
        Value::Object(members) => {
            format!(
                "({})",
                members
                    .iter()
                    .map(|(key, it)| format!("({key} . {})", lisp(it)))
                    .collect::<String>()
            )
        }
        other => other.to_string(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_data_survives_each_notation(data in data()) {
        let message = json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"data": data}});
        let zed = json!({"_direction": "outgoing", "_type": "notification", "id": null, "method": "session/cancel", "params": message["params"]});
        let logs = [
            format!("[client] {}\n", python(&message)),
            format!("(((:direction . outgoing) (:kind . notification) (:object . {})))", lisp(&message)),
            format!("[t] >>> CLIENT → AGENT [NOTIFICATION] session/cancel\n{message:#}\n"),
            format!("[{zed:#}]"),
        ];
        for log in logs {
            prop_assert_eq!(messages(read(log.clone()).unwrap()), [(Side::Client, message.clone())], "{}", log);
        }
    }

    #[test]
    fn an_excerpt_gives_only_messages_of_the_whole(which in 0..5_usize, start: prop::sample::Index, end: prop::sample::Index) {
        let text = sample(WHOLE[which].0);
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let rest = lines[start.index(lines.len())..].concat();
        let excerpt = &rest[..rest.ceil_char_boundary(end.index(rest.len() + 1))];
        let found = read(excerpt).map(messages).unwrap_or_default();
        let all = expected();
        // An excerpt of Lisp may use a label that it lacks.
        let is_known = |(_, message): &&(Side, Value)| all.iter().any(|it| it.1 == *message) || message["params"].get("mcpServers") == Some(&Value::Null);
        let strange: Vec<_> = found.iter().filter(|it| !is_known(it) && it.1["params"]["_meta"].is_null()).collect();
        prop_assert!(strange.is_empty(), "{strange:?} in {excerpt}");
    }

    #[test]
    fn a_spoiled_log_is_read_or_refused(which in 0..7_usize, changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"{}[]()\"'\\#.\n\xff0"[..])), 1..12)) {
        let mut bytes = sample(WHOLE[which].0).into_bytes();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        let found = read(bytes).map(messages).unwrap_or_default();
        prop_assert!(found.len() <= 2 * expected().len());
    }
}
