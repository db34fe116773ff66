//! The histories that the real APIs refuse.

use interop_mock_model::{Server, Settings};
use serde_json::{Value, json};

use crate::post;

/// How an API writes the user's text, the model's calls, and their results.
struct Api {
    path: &'static str,
    key: &'static str,
    user: fn() -> Value,
    calls: fn(&[&str]) -> Vec<Value>,
    results: fn(&[&str]) -> Vec<Value>,
    /// What it says of a call with no result, and of a result with no call.
    refusals: [&'static str; 2],
}

fn user() -> Value {
    json!({"role": "user", "content": "Go."})
}

fn each(ids: &[&str], item: impl Fn(&str) -> Value) -> Vec<Value> {
    ids.iter().map(|id| item(id)).collect()
}

const APIS: [Api; 4] = [
    Api {
        path: "/v1/chat/completions",
        key: "messages",
        user,
        calls: |ids| {
            vec![json!({"role": "assistant", "tool_calls": each(ids, |id| json!({"id": id}))})]
        },
        results: |ids| each(ids, |id| json!({"role": "tool", "tool_call_id": id})),
        refusals: ["must be followed by tool messages", "must be a response to"],
    },
    Api {
        path: "/v1/responses",
        key: "input",
        user,
        calls: |ids| each(ids, |id| json!({"type": "function_call", "call_id": id})),
        results: |ids| each(ids, |id| json!({"type": "function_call_output", "call_id": id})),
        refusals: ["No tool output found for function call", "No tool call found for function"],
    },
    Api {
        path: "/v1/messages",
        key: "messages",
        user,
        calls: |ids| {
            each(
                ids,
                |id| json!({"role": "assistant", "content": [{"type": "tool_use", "id": id}]}),
            )
        },
        results: |ids| {
            let block = |id: &str| json!({"type": "tool_result", "tool_use_id": id});
            each(ids, |id| json!({"role": "user", "content": [block(id)]}))
        },
        refusals: ["messages.1: `tool_use` ids were found without", "unexpected `tool_use_id`"],
    },
    Api {
        path: "/v1beta/models/m:generateContent",
        key: "contents",
        user: || json!({"role": "user", "parts": [{"text": "Go."}]}),
        calls: |ids| each(ids, |_| json!({"role": "model", "parts": [{"functionCall": {}}]})),
        results: |ids| {
            vec![json!({"role": "user", "parts": each(ids, |_| json!({"function_response": {}}))})]
        },
        refusals: ["number of function response parts", "comes immediately after a function call"],
    },
];

impl Api {
    /// Why it refuses the user's text and then these messages, if it does.
    fn refusal(&self, messages: &[Vec<Value>]) -> Option<String> {
        let history = [vec![(self.user)()], messages.concat()].concat();
        let server = Server::bind(0, Settings::default()).unwrap();
        let (status, body) = post(&server, self.path, &json!({self.key: history}));
        assert!(matches!(status, 200 | 400) && server.has_played() == (status == 200), "{body}");
        (status == 400).then_some(body)
    }
}

#[test]
fn each_call_needs_its_result_and_each_result_its_call() {
    for api @ Api { calls, results, refusals: [unanswered, uncalled], .. } in &APIS {
        let (both, next) = (calls(&["a", "b"]), vec![(api.user)()]);
        assert_eq!(api.refusal(&[both.clone(), results(&["b", "a"]), next.clone()]), None);
        for (history, why) in [
            (vec![both.clone(), next.clone()], unanswered),
            (vec![both.clone(), results(&["a"]), next.clone()], unanswered),
            (vec![both.clone()], unanswered),
            (vec![results(&["a"])], uncalled),
        ] {
            let refusal = api.refusal(&history).unwrap_or_default();
            assert!(refusal.contains(why), "{}: {history:?}: {refusal}", api.path);
        }
        let late = api.refusal(&[both.clone(), next, results(&["a", "b"])]);
        assert_eq!(late.is_none(), api.key == "input", "{}", api.path);
        assert!(api.refusal(&[both, results(&["a", "b", "c"])]).is_some(), "{}", api.path);
    }
}

#[test]
fn anthropic_takes_an_empty_message_only_from_the_model_and_at_the_end() {
    let said = |content: Value| vec![json!({"role": "assistant", "content": content})];
    for content in [json!(""), json!([]), json!([{"type": "text", "text": ""}])] {
        let refusal = APIS[2].refusal(&[said(content), vec![user()]]);
        assert!(refusal.unwrap().contains("non-empty"));
    }
    assert_eq!(APIS[2].refusal(&[said(json!(""))]), None);
}
