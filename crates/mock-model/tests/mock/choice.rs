//! Which reply a request gets.

use interop_mock_model::{Call, Script, Server, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{post, receive, send};

const CHAT: &str = "/v1/chat/completions";

fn server() -> Server {
    Server::bind(0, Settings::default()).unwrap()
}

fn message(server: &Server, request: &Value) -> Value {
    post(server, CHAT, request).1.parse::<Value>().unwrap()["choices"][0]["message"].take()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

#[test]
fn the_last_marker_of_the_user_picks_the_script_however_often_it_is_asked() {
    let server = server();
    let echo = |role| json!({"role": role, "content": "[mock:http-error]"});
    let marked = user("[mock:held] [mock:streaming-medium]");
    let messages = [user("[mock:held]"), marked, echo("assistant"), echo("system"), user("More")];
    for _ in 0..2 {
        let said = message(&server, &json!({"messages": messages}));
        assert!(said["content"].as_str().unwrap().starts_with("word0 "));
    }
    assert_eq!(message(&server, &json!({"messages": [user("Hi")]}))["content"], "Hello world!");
}

#[test]
fn side_calls_get_an_answer_that_fits_and_play_no_script() {
    let server = Server::bind(0, Settings { min_tools: 1, ..Settings::default() }).unwrap();
    let mut request = json!({"messages": [user("A title for: [mock:held]")]});
    assert_eq!(message(&server, &request)["content"], "Mock");
    let properties = json!({"a": {"type": "STRING"}, "b": {"enum": [7]}, "c": {"type": "array"}});
    let schema = json!({"required": ["a", "b"], "properties": properties});
    request["response_format"] = json!({"type": "json_schema", "json_schema": {"schema": schema}});
    assert_eq!(message(&server, &request)["content"], r#"{"a":"Mock","b":7}"#);
    assert!(!server.has_played());
}

#[test]
fn a_request_for_a_title_is_a_side_call_before_any_tool_was_seen() {
    let server = server();
    let asking = |instructions: &str| {
        let system = json!({"role": "system", "content": instructions});
        message(&server, &json!({"messages": [system, user("Hi")]}))["content"].take()
    };
    assert_eq!(asking("You are a title generator. Be brief."), "Mock");
    assert!(!server.has_played());
    assert_eq!(asking("You write code. Give each file a title too."), "Hello world!");
}

#[test]
fn a_json_answer_follows_references_and_bounds_and_always_ends() {
    let server = server();
    let answer = |schema: Value| {
        let format = json!({"type": "json_schema", "json_schema": {"schema": schema}});
        let said = message(&server, &json!({"messages": [user("x")], "response_format": format}));
        said["content"].as_str().unwrap().parse::<Value>().unwrap()
    };
    let properties = json!({
        "inner": {"allOf": [{"$ref": "#/$defs/In"}]},
        "tags": {"type": "array", "items": {"type": "string", "minLength": 6}, "minItems": 2},
    });
    let inner =
        json!({"properties": {"a": {"type": "integer", "exclusiveMinimum": 4}}, "required": ["a"]});
    let schema =
        json!({"$defs": {"In": inner}, "properties": properties, "required": ["inner", "tags"]});
    assert_eq!(answer(schema), json!({"inner": {"a": 5}, "tags": ["MockMo", "MockMo"]}));
    let itself = json!({"$ref": "#"});
    let list = json!({"anyOf": [itself, {"type": "null"}]});
    let chain = answer(json!({"properties": {"a": list}, "required": ["a"]}));
    assert_eq!(chain, json!({"a": {"a": {"a": {"a": null}}}}));
    let many = json!({"type": "array", "minItems": u64::MAX, "items": itself});
    let tree = json!({"properties": {"a": itself, "b": many}, "required": ["a", "b"]});
    for endless in [json!({"anyOf": [itself, itself]}), many, tree] {
        assert!(answer(endless).to_string().len() < 1 << 20);
    }
}

#[test]
fn a_call_goes_to_the_tool_that_fits_or_is_left_out() {
    let server = server();
    let write = Call::Write { path: "a b".to_owned(), text: "${path}".to_owned() };
    let prompt = user(&server.cue(Script::calling([Call::Read("x".to_owned()), write])).prompt(""));
    let offering = |name: &str, properties: Value| {
        let parameters = json!({"properties": properties, "required": ["why"]});
        let tools = [json!({"function": {"name": name, "parameters": parameters}})];
        message(&server, &json!({"messages": [prompt], "tools": tools}))
    };
    let arguments = |said: Value| said["tool_calls"][0]["function"]["arguments"].clone();
    let text = json!({"type": "string"});
    let wrote = offering("WriteFile", json!({"filePath": text, "content": text, "why": text}));
    assert_eq!(arguments(wrote), r#"{"why":"Mock","filePath":"a b","content":"${path}"}"#);
    let ran = offering("exec", json!({"cmd": text, "why": text}));
    assert_eq!(arguments(ran), r#"{"why":"Mock","cmd":"printf %s '${path}' > 'a b'"}"#);
    assert_eq!(
        offering("search", json!({"cmd": text})),
        json!({"role": "assistant", "content": "done."})
    );
    assert!(server.tools_found().unwrap().ends_with("; calls left out: read"));
}

#[test]
fn bad_requests_are_refused_with_the_reason() {
    let server = server();
    let typo = json!({"messages": [user("[mock:helt]")]}).to_string();
    for (path, headers, body, status, reason) in [
        (CHAT, "", &*typo, 400, "did you mean `held`?"),
        (CHAT, "", "{", 400, "not JSON"),
        (CHAT, "", &"[".repeat(1000), 400, "recursion limit"),
        (CHAT, "origin: https://example.com\r\n", "{}", 403, "web pages"),
        ("/v1/embeddings", "", "{}", 404, "no such endpoint"),
        ("/v1/messages/count_tokens", "", "{}", 200, "input_tokens"),
    ] {
        let (given, answer) = receive(send(&server, path, headers, body));
        assert!(given == status && answer.contains(reason), "{given} {answer}");
    }
    assert!(!server.has_played());
}

fn request() -> impl Strategy<Value = Value> {
    let words =
        "(messages|input|contents|parts|content|text|role|tools|name|stream|user|tool|type)";
    let leaf = prop_oneof![words.prop_map(Value::from), any::<bool>().prop_map(Value::from)];
    leaf.prop_recursive(5, 40, 5, move |inner| {
        let members = prop::collection::vec((words, inner.clone()), 0..5);
        let items = prop::collection::vec(inner, 0..4);
        prop_oneof![items.prop_map(Value::from), members.prop_map(Value::from_iter)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_json_gets_the_usual_reply(request in request()) {
        let server = server();
        for path in [CHAT, "/responses", "/v1/messages", "/m:generateContent"] {
            let (status, body) = post(&server, path, &request);
            prop_assert!(status == 200 && body.contains("Hello"), "{body}");
        }
    }
}
