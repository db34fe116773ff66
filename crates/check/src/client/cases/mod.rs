//! The cases, in the lanes that they run in.
//!
//! A lane costs one launch of a sound client. It may begin with an odd greeting, goes on with
//! cases that leave the turn open, and ends with one that cannot.

mod consent;
mod endings;
mod files;
mod framing;
mod greetings;
mod rpc;
mod terminals;
mod transports;
mod updates;

use std::time::{Duration, Instant};

use interop_engine::{Message, RpcError, Stop, StopKind};
use serde_json::Value;

use super::greeting::Greeting;
use super::lane::{ClientCase, copes, greets, judges, serves};
use super::turn::Turn;
use crate::trial::RuleCase;

const POLL: Duration = Duration::from_millis(10);

pub(super) fn lanes() -> Vec<Vec<ClientCase>> {
    vec![
        requests(),
        vec![
            greets("config/unknown-type", "config.7", Greeting::OddOptionType, greetings::options),
            copes("framing/split-character", "stdio.5", framing::split_character),
            copes("framing/separators", "stdio.6", framing::separators),
            copes("framing/long-line", "stdio.7", framing::long_line),
            copes("framing/noisy-stderr", "stdio.9", framing::noisy_stderr),
            copes("http/rare-events", "http.23", framing::rare_events),
            copes("ws/fragments", "ws.6", framing::fragments),
            copes("ws/ping", "ws.6", transports::ping),
            copes("ws/binary", "ws.5", transports::binary),
            copes("update/burst", "prompt.15", updates::burst),
        ],
        vec![
            greets("init/no-capabilities", "init.11", Greeting::Bare, greetings::prompts),
            copes("update/partial-tool-call", "tool.3", updates::partial_tool_call),
            copes("update/unknown-plan", "plan.6", updates::unknown_plan),
            copes("stop/max-turn-requests", "prompt.13", |it| {
                endings::stop(it, "max_turn_requests")
            }),
        ],
        vec![copes("update/every-kind", "prompt.12 sub.19", updates::every_kind)],
        vec![
            greets("init/all-capabilities", "init.11", Greeting::Full, greetings::prompts),
            copes("stop/refusal", "prompt.13", |turn| endings::stop(turn, "refusal")),
        ],
        vec![
            greets("init/unknown-capabilities", "init.12", Greeting::Future, greetings::prompts),
            copes("stop/unknown-error", "rpc.18", endings::unknown_error),
        ],
        vec![
            judges("init/logins", "auth.11 auth.10", greetings::logins),
            copes("stop/cancelled", "prompt.13", |turn| endings::stop(turn, "cancelled")),
        ],
        vec![
            greets(
                "config/odd-categories",
                "config.6",
                Greeting::OddCategories,
                greetings::options,
            ),
            copes("junk/not-json", "rpc.13", rpc::not_json),
            copes("junk/not-a-message", "rpc.14", rpc::not_a_message),
            copes("junk/batch", "rpc.15", rpc::batch),
            copes("death/in-turn", "stdio.11", endings::crash),
        ],
        vec![
            greets("session/eager-agent", "session.10", Greeting::Eager, greetings::eager),
            copes("death/output-closed", "stdio.11", endings::hang_up),
        ],
        vec![judges("init/foreign-version", "init.4", greetings::foreign_version)],
        vec![judges("death/in-handshake", "stdio.11", endings::crash_in_handshake)],
    ]
}

/// Each method is first sent in its ordinary form, so that the cases after it know whether it is
/// answered at all.
fn requests() -> Vec<ClientCase> {
    vec![
        judges("http/streams", "http.22 http.21", transports::streams),
        judges("http/version", "http.18", transports::version),
        copes("rpc/custom-request", "ext.1 rpc.4", rpc::custom_request),
        copes("rpc/after-error", "rpc.12", rpc::after_error),
        serves("rpc/unknown-custom-method", "rpc.9", rpc::unknown_custom_method),
        serves("rpc/unknown-method", "rpc.9", rpc::unknown_method),
        serves("rpc/unadvertised-method", "rpc.10", rpc::unadvertised_method),
        copes("rpc/ids", "rpc.2", rpc::ids),
        copes("rpc/same-id", "rpc.7", rpc::same_id),
        copes("rpc/unknown-notification", "ext.2", rpc::unknown_notification),
        copes("rpc/notifications", "rpc.5", rpc::notifications),
        copes("permission/options", "perm.4 perm.5", consent::options),
        copes("rpc/invalid-params", "rpc.11", rpc::invalid_params),
        serves("fs/read", "fs.2", files::read),
        serves("fs/missing", "fs.3", files::missing),
        serves("fs/write", "fs.4", files::write),
        copes("rpc/meta", "schema.3", rpc::meta),
        serves("terminal/create", "term.3", terminals::create),
        serves("terminal/output", "term.4", terminals::output),
        serves("terminal/standard-error", "term.12", terminals::standard_error),
        serves("terminal/wait", "term.6", terminals::wait),
        serves("terminal/limit", "term.11", terminals::limit),
        serves("terminal/cut-character", "term.5", terminals::cut_character),
        serves("terminal/kill", "term.7", terminals::kill),
        serves("terminal/release", "term.8", terminals::release),
        serves("terminal/unknown", "term.9", terminals::unknown),
        copes("cancel/unknown-request", "cancel.7", rpc::withdraw_unknown),
        copes("cancel/request", "cancel.8", terminals::withdraw),
        copes("elicitation/form", "elicit.5 elicit.6", consent::form),
        serves("elicitation/other-mode", "elicit.7", consent::other_mode),
        serves("elicitation/url", "elicit.9", consent::url),
        copes("elicitation/stray-completion", "elicit.8", consent::stray_completion),
        RuleCase::new("cancel/turn", "cancel.5 cancel.6", consent::cancelled_turn),
        copes("stop/max-tokens", "prompt.13", |turn| endings::stop(turn, "max_tokens")),
    ]
}

/// The result of a request that the client may refuse by its own policy.
fn granted(answer: &Message) -> Result<&Value, Stop> {
    let result = answer.result().filter(|result| result.is_object());
    result.ok_or_else(|| Stop::unexercised(format!("the client answered {answer}")))
}

/// As [`granted`], but "method not found" is no policy of a client that advertised the method.
fn served(answer: &Message) -> Result<&Value, Stop> {
    if answer.error_code() == Some(RpcError::METHOD_NOT_FOUND) {
        return Err(Stop::wanted("an advertised method to be served", answer));
    }
    granted(answer)
}

/// The verdict on an answer that should be the error with this code. A malformed one is left to
/// the monitor.
fn refused_with(code: i64, answer: &Message) -> Result<String, Stop> {
    match answer.error_code() {
        Some(given) if given == code => Ok(format!("answered with error {code}")),
        None if answer.result().is_none() => Err(Stop::unexercised("the answer is malformed")),
        _ => Err(Stop::wanted(format_args!("error {code}"), answer)),
    }
}

/// Waits for something of which the client sends no word, such as a file.
async fn eventually<T>(turn: &Turn, wanted: &str, look: impl Fn() -> Option<T>) -> Result<T, Stop> {
    let deadline = Instant::now() + turn.bench.timeout;
    loop {
        if let Some(found) = look() {
            return Ok(found);
        } else if turn.peer.has_ended() {
            return Err(Stop::new(StopKind::Closed, format!("the client left before {wanted}")));
        } else if Instant::now() > deadline {
            return Err(Stop::wrong(Stop::timeout(wanted, turn.bench.timeout)));
        }
        tokio::time::sleep(POLL).await;
    }
}
