//! One script model, in four APIs, streamed and not.

use interop_mock_model::{Script, Server, Settings, Step};
use serde_json::{Value, json};

use crate::{post, send};

/// Where an API has what, as JSON pointers: in a whole reply, and then in an event.
struct Api {
    path: &'static str,
    /// A request with this prompt and this many tool results.
    request: fn(&str, usize) -> Value,
    text: [&'static str; 2],
    limit: &'static str,
}

fn shell() -> Value {
    json!({"properties": {"command": {"type": "string"}}})
}

fn history(prompt: Value, [call, result]: [Value; 2], results: usize) -> Value {
    std::iter::once(prompt).chain([call, result].into_iter().cycle().take(2 * results)).collect()
}

const APIS: [Api; 4] = [
    Api {
        path: "/v1/chat/completions",
        request: |text, results| {
            let prompt = json!({"role": "user", "content": text});
            let call = json!({"role": "assistant", "tool_calls": [{"id": "a"}]});
            let result = [call, json!({"role": "tool", "tool_call_id": "a"})];
            let tool = json!({"function": {"name": "bash", "parameters": shell()}});
            json!({"messages": history(prompt, result, results), "tools": [tool]})
        },
        text: ["/choices/0/message/content", "/choices/0/delta/content"],
        limit: r#""finish_reason":"length""#,
    },
    Api {
        path: "/v1/responses",
        request: |text, results| {
            let prompt = json!({"role": "user", "content": [{"type": "input_text", "text": text}]});
            let result = ["function_call", "function_call_output"]
                .map(|it| json!({"type": it, "call_id": "a"}));
            let input = history(prompt, result, results);
            json!({"input": input, "tools": [{"name": "bash", "parameters": shell()}]})
        },
        text: ["/output/0/content/0/text", "/delta"],
        limit: r#""reason":"max_output_tokens""#,
    },
    Api {
        path: "/v1/messages?beta=true",
        request: |text, results| {
            let result = [
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a"}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}),
            ];
            let messages = history(json!({"role": "user", "content": text}), result, results);
            json!({"messages": messages, "tools": [{"name": "bash", "input_schema": shell()}]})
        },
        text: ["/content/0/text", "/delta/text"],
        limit: r#""stop_reason":"max_tokens""#,
    },
    Api {
        path: "/v1beta/models/m:generateContent",
        request: |text, results| {
            let result = [
                json!({"role": "model", "parts": [{"functionCall": {}}]}),
                json!({"role": "user", "parts": [{"functionResponse": {}}]}),
            ];
            let contents = history(json!({"parts": [{"text": text}]}), result, results);
            let tools =
                json!([{"functionDeclarations": [{"name": "bash", "parameters": shell()}]}]);
            json!({"contents": contents, "tools": tools})
        },
        text: ["/candidates/0/content/parts/0/text"; 2],
        limit: r#""finishReason":"MAX_TOKENS""#,
    },
];

#[derive(Clone, Copy)]
struct Form {
    api: &'static Api,
    is_streamed: bool,
}

impl Form {
    fn all() -> impl Iterator<Item = Self> {
        APIS.iter().flat_map(|api| [false, true].map(|is_streamed| Self { api, is_streamed }))
    }

    fn request(self, prompt: &str, results: usize) -> (String, Value) {
        let (mut path, mut body) = (self.api.path.to_owned(), (self.api.request)(prompt, results));
        if self.is_streamed && path.contains(':') {
            path = path.replace(":g", ":streamG") + "?alt=sse";
        } else if self.is_streamed {
            body["stream"] = true.into();
        }
        (path, body)
    }

    fn ask(self, script: &str, results: usize) -> (u16, String) {
        let (path, body) = self.request(&format!("Go. [mock:{script}]"), results);
        post(&Server::bind(0, Settings::default()).unwrap(), &path, &body)
    }

    /// The pieces of text in a body, and how many of its documents are not JSON.
    fn read(self, body: &str) -> (Vec<String>, usize) {
        let documents: Vec<_> = match self.is_streamed {
            true => body.lines().filter_map(|line| line.strip_prefix("data: ")).collect(),
            false => vec![body],
        };
        let parsed = documents.iter().filter(|it| **it != "[DONE]").map(|it| it.parse::<Value>());
        let pointer = self.api.text[usize::from(self.is_streamed)];
        let text = |it: Value| Some(it.pointer(pointer)?.as_str()?.to_owned());
        let pieces = parsed.clone().flatten().filter_map(text).filter(|it| !it.is_empty());
        (pieces.collect(), parsed.filter(Result::is_err).count())
    }
}

#[test]
fn streams_come_in_their_pieces_or_whole() {
    for form in Form::all() {
        for (script, count, end) in [
            ("streaming-short", 3, "Hello world!"),
            ("streaming-medium", 40, "word38 word39 "),
            ("streaming-long", 300, "token298 token299 "),
        ] {
            let (pieces, broken) = form.read(&form.ask(script, 0).1);
            assert_eq!((pieces.len(), broken), (if form.is_streamed { count } else { 1 }, 0));
            assert!(pieces.concat().ends_with(end), "{}: {pieces:?}", form.api.path);
        }
    }
}

#[test]
fn tool_calls_come_together_and_their_results_move_the_script_on() {
    for form in Form::all() {
        let (_, first) = form.ask("tool-call-parallel", 0);
        for wanted in ["Parallel ops: ", r#""name":"bash""#, "echo mock-one", "echo mock-two"] {
            assert!(first.contains(wanted), "{wanted} in {first}");
        }
        let (_, second) = form.ask("tool-call-parallel", 2);
        assert_eq!(form.read(&second), (vec!["complete.".to_owned()], 0));
        assert!(!second.contains("bash"), "{second}");
    }
}

#[test]
fn the_model_fails_in_each_way() {
    for form in Form::all() {
        let (status, body) = form.ask("http-error", 0);
        assert_eq!(
            (status, body.parse::<Value>().unwrap()["error"]["code"].clone()),
            (400, json!(400))
        );
        assert!(form.ask("token-limit", 0).1.contains(form.api.limit));
        assert!(!form.ask("streaming-short", 0).1.contains(form.api.limit));
        let (pieces, broken) = form.read(&form.ask("error-recovery", 0).1);
        let around = if form.is_streamed { "Working... recovered." } else { "" };
        assert_eq!((&*pieces.concat(), broken), (around, 1));
    }
}

#[tokio::test]
async fn a_held_request_stays_open_until_the_agent_closes_it() {
    let server = Server::bind(0, Settings::default()).unwrap();
    for form in Form::all() {
        let cue = server.cue(Script(vec![Step::Say("a".to_owned()), Step::Hold]));
        let (path, body) = form.request(&cue.prompt("Wait."), 0);
        let socket = send(&server, &path, "", &body.to_string());
        cue.held().await;
        assert_eq!(cue.conversation(), Some(cue.prompt("Wait.")));
        drop(socket);
        cue.released().await;
    }
}
