//! Clients that answer the raw agent's fences, and treat its probes badly.

use interop_contract::CLIENT_LOST;
use interop_wire::{ClientOptions, Endpoint, Recorder, Side, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Verdicts, driver, error, result};

enum Reaction {
    Answer(String),
    Ignore,
    /// Reads on, and answers nothing more.
    Hang,
}

/// Prompts `hello`, and returns what the agent printed by the end of the turn.
async fn prompt(
    transport: Transport,
    env: &[(&str, &str)],
    react: impl Fn(&Value) -> Reaction,
) -> Verdicts {
    let mut command = driver(&["agent", "--transport", transport.name()]);
    let mut agent = command.envs(env.iter().copied()).spawn().unwrap();
    let ready = BufReader::new(agent.stdout.take().unwrap()).lines().next_line().await;
    let url =
        ready.unwrap().unwrap().replace("READY ", &format!("{transport}://127.0.0.1:")) + "/acp";
    let endpoint = Endpoint::new(&url, ClientOptions::default()).unwrap();
    let mut connection = endpoint.connect(&Recorder::default()).await.unwrap();
    let hello = json!({"sessionId": "s", "prompt": [{"type": "text", "text": "hello"}]});
    for (method, params) in [("initialize", json!({})), ("session/prompt", hello)] {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        connection.sender.send(request.to_string()).await.unwrap();
        let mut hangs = false;
        loop {
            let frame = connection.receiver.recv().await.unwrap();
            let message: Value = serde_json::from_slice(&frame.bytes).unwrap_or_default();
            let id = &message["id"];
            let reaction = match id.as_str() {
                Some(id) if id == method => break,
                _ if hangs || method == "initialize" || frame.refused.is_some() => Reaction::Ignore,
                Some(fence) if fence.starts_with("raw-fence-") => {
                    Reaction::Answer(result(id, json!({})))
                }
                _ => react(&message),
            };
            match reaction {
                Reaction::Answer(answer) => connection.sender.send(answer).await.unwrap(),
                Reaction::Ignore => {}
                Reaction::Hang => hangs = true,
            }
        }
    }
    agent.start_kill().unwrap();
    Verdicts(String::from_utf8(agent.wait_with_output().await.unwrap().stderr).unwrap())
}

#[tokio::test]
async fn every_probe_fails_against_a_client_that_answers_everything_wrongly() {
    for transport in [Transport::Ws, Transport::Http] {
        let wrong = |message: &Value| Reaction::Answer(error(&message["id"], 1));
        prompt(transport, &[], wrong).await.fail_all(Side::Client, transport);
    }
}

#[tokio::test]
async fn silence_on_a_malformed_frame_passes_only_on_http() {
    let env =
        [("RAW_AGENT_CASES", "raw.parse-error,raw.invalid-request.version,raw.id.null,raw.nope")];
    let verdicts = prompt(Transport::Ws, &env, |_| Reaction::Ignore).await;
    verdicts.has("raw.parse-error", false, "got no answer").has("raw.nope", false, "unknown-step");
    let verdicts = prompt(Transport::Http, &env, |_| Reaction::Ignore).await;
    verdicts.has("raw.parse-error", true, "silence").has("raw.id.null", false, "got no answer");
    verdicts.has("raw.invalid-request.version", false, "got no answer");
}

#[tokio::test]
async fn a_client_that_hangs_is_reported_lost_and_its_turn_ends() {
    let env = [
        ("RAW_AGENT_CASES", "raw.notification.unknown,raw.id.zero,raw.id.string"),
        ("STEP_TIMEOUTS", "agent.raw.id.zero=100"),
    ];
    let react =
        |message: &Value| if message["id"] == 0 { Reaction::Hang } else { Reaction::Ignore };
    let verdicts = prompt(Transport::Ws, &env, react).await;
    verdicts.has("raw.notification.unknown", true, "").has("raw.id.zero", false, CLIENT_LOST);
    assert_eq!(verdicts.lines().count(), 2);
}
