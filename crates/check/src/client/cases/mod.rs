//! The cases, in the lanes that they run in.
//!
//! A lane costs one launch of a sound client. It may begin with an odd greeting, goes on with
//! cases that leave the turn open, and ends with one that cannot.

pub(super) mod answers;
pub(super) mod consent;
mod endings;
mod flows;
mod framing;
mod greetings;
mod habits;
mod real;
mod rpc;
mod setups;
mod shapes;
mod text;
mod transports;
mod updates;
pub(super) mod v1;
mod v2;

use self::v1::{files, terminals};
use super::greeting::Greeting;
use super::lane::{ClientCase, hang_breaks_rule, hang_is_unanswered, standalone, with_greeting};

use crate::trial::RuleCase;

/// The case that needs `--slow`.
pub(super) const SLOW: &str = "turn/long";

pub(super) fn lanes() -> Vec<Vec<ClientCase>> {
    vec![
        requests(),
        vec![
            hang_breaks_rule("terminal/shapes", "term.3", v1::shapes::commands),
            hang_breaks_rule("terminal/odd-commands", "shape.4", v1::shapes::odd_commands),
        ],
        vec![standalone(SLOW, "flow.2", flows::long_turn)],
        vec![
            hang_breaks_rule("screen/tool-call", "tool.3", text::tool_call),
            RuleCase::new("update/every-kind", "prompt.12 sub.19", updates::every_kind),
            RuleCase::new("update/shapes", "shape.1", shapes::updates),
            RuleCase::new("real/agents", "shape.5", real::agents),
        ],
        vec![
            RuleCase::new("permission/shapes", "shape.2", shapes::permissions),
            RuleCase::new("elicitation/shapes", "shape.2", shapes::forms),
            hang_breaks_rule("permission/several", "flow.3", consent::several),
            hang_breaks_rule("update/text", "flow.5", text::whole),
        ],
        vec![
            RuleCase::new("session/shapes", "shape.3", setups::results),
            hang_breaks_rule("stop/error", "flow.4", flows::failed_turn),
        ],
        vec![with_greeting("session/early-update", "flow.6", Greeting::Early, greetings::early)],
        vec![hang_breaks_rule("update/later-fields", "tool.3", text::later_fields)],
        vec![standalone("session/load-fails", "flow.7", flows::failed_load)],
        vec![standalone("auth/demanded", "flow.1", flows::login)],
        vec![standalone("session/failed", "flow.4", flows::failed_session)],
        vec![RuleCase::new("session/load", "load.6 session.7", flows::load)],
        vec![
            with_greeting(
                "config/unknown-type",
                "config.7",
                Greeting::OddOptionType,
                greetings::options,
            ),
            hang_breaks_rule("framing/split-character", "stdio.5", framing::split_character),
            hang_breaks_rule("framing/separators", "stdio.6", framing::separators),
            hang_breaks_rule("framing/long-line", "stdio.7", framing::long_line),
            hang_breaks_rule("framing/noisy-stderr", "stdio.9", framing::noisy_stderr),
            hang_breaks_rule("http/rare-events", "http.23", framing::rare_events),
            hang_breaks_rule("ws/fragments", "ws.6", framing::fragments),
            hang_breaks_rule("ws/ping", "ws.6", transports::ping),
            hang_breaks_rule("ws/binary", "ws.5", transports::binary),
            hang_breaks_rule("update/burst", "prompt.15", updates::burst),
        ],
        vec![
            with_greeting("init/no-capabilities", "init.11", Greeting::Bare, greetings::prompts),
            hang_breaks_rule("update/partial-tool-call", "tool.3", updates::partial_tool_call),
            hang_breaks_rule("update/unknown-plan", "plan.6", updates::unknown_plan),
            hang_breaks_rule("stop/max-turn-requests", "prompt.13", |it| {
                endings::stop(it, "max_turn_requests")
            }),
        ],
        vec![
            with_greeting("init/all-capabilities", "init.11", Greeting::Full, greetings::prompts),
            hang_breaks_rule("stop/refusal", "prompt.13", |turn| endings::stop(turn, "refusal")),
        ],
        vec![
            with_greeting(
                "init/unknown-capabilities",
                "init.12",
                Greeting::Future,
                greetings::prompts,
            ),
            hang_breaks_rule("stop/unknown-error", "rpc.18", endings::unknown_error),
        ],
        vec![
            standalone("init/logins", "auth.11 auth.10", greetings::logins),
            hang_breaks_rule("stop/cancelled", "prompt.13", |turn| {
                endings::stop(turn, "cancelled")
            }),
        ],
        vec![
            with_greeting(
                "config/odd-categories",
                "config.6",
                Greeting::OddCategories,
                greetings::options,
            ),
            hang_breaks_rule("junk/not-json", "rpc.13", rpc::not_json),
            hang_breaks_rule("junk/not-a-message", "rpc.14", rpc::not_a_message),
            hang_breaks_rule("junk/batch", "rpc.15 rpc.25", rpc::batch),
            hang_breaks_rule("death/in-turn", "stdio.11", endings::crash),
        ],
        vec![
            with_greeting("session/eager-agent", "session.10", Greeting::Eager, greetings::eager),
            hang_breaks_rule("death/output-closed", "stdio.11", endings::hang_up),
        ],
        vec![
            with_greeting("state/while-idle", "state.7", Greeting::Unhurried, v2::while_idle),
            hang_breaks_rule("update/unknown-variants", "ext.6", v2::unknown_variants),
            hang_breaks_rule("update/patches", "entity.2", v2::patches),
            hang_breaks_rule("update/diff-without-patch", "diff.3", v2::diff_without_patch),
            hang_breaks_rule("permission/subjects", "perm.8", v2::subjects),
            hang_breaks_rule("permission/withdrawn", "cancel.13", v2::withdrawn),
            hang_breaks_rule("permission/of-child", "sub.20", v2::child_asks),
            hang_breaks_rule("state/unknown", "state.6", v2::unknown_states),
        ],
        vec![with_greeting(
            "state/repeated-idle",
            "state.5",
            Greeting::Unhurried,
            v2::repeated_idle,
        )],
        vec![with_greeting("prompt/result-last", "insert.7", Greeting::Unhurried, v2::result_last)],
        vec![standalone("init/older-version", "version.7", v2::older_version)],
        vec![standalone("init/foreign-version", "init.4", greetings::foreign_version)],
        vec![standalone("death/in-handshake", "stdio.11", endings::crash_in_handshake)],
    ]
}

/// Each method is first sent in its ordinary form, so that the cases after it know whether it is
/// answered at all.
fn requests() -> Vec<ClientCase> {
    vec![
        standalone("http/streams", "http.22 http.21", transports::streams),
        standalone("prompt/links", "flow.9", habits::links),
        standalone("session/model", "flow.10", habits::model),
        standalone("http/version", "http.18", transports::version),
        hang_breaks_rule("rpc/custom-request", "ext.1 rpc.4", rpc::custom_request),
        hang_breaks_rule("rpc/after-error", "rpc.12", rpc::after_error),
        hang_is_unanswered("rpc/unknown-custom-method", "rpc.9", rpc::unknown_custom_method),
        hang_is_unanswered("rpc/unknown-method", "rpc.9", rpc::unknown_method),
        hang_is_unanswered("rpc/unadvertised-method", "rpc.10", files::unadvertised_method),
        hang_breaks_rule("rpc/ids", "rpc.2", rpc::ids),
        hang_breaks_rule("rpc/same-id", "rpc.7", rpc::same_id),
        hang_breaks_rule("rpc/unknown-notification", "ext.2", rpc::unknown_notification),
        hang_breaks_rule("rpc/notifications", "rpc.5", rpc::notifications),
        hang_breaks_rule("permission/options", "perm.4 perm.5", consent::options),
        hang_breaks_rule("permission/choices", "flow.8", consent::choices),
        hang_breaks_rule("rpc/invalid-params", "rpc.11", rpc::invalid_params),
        hang_is_unanswered("fs/read", "fs.2", files::read),
        hang_is_unanswered("fs/missing", "fs.3", files::missing),
        hang_is_unanswered("fs/write", "fs.4", files::write),
        hang_breaks_rule("rpc/meta", "schema.3", rpc::meta),
        hang_breaks_rule("fs/shapes", "fs.2", v1::shapes::reads),
        hang_breaks_rule("fs/odd-reads", "shape.4", v1::shapes::odd_reads),
        hang_breaks_rule("fs/odd-writes", "shape.4", v1::shapes::odd_writes),
        hang_is_unanswered("terminal/create", "term.3", terminals::create),
        hang_is_unanswered("terminal/output", "term.4", terminals::output),
        hang_is_unanswered("terminal/standard-error", "term.12", terminals::standard_error),
        hang_is_unanswered("terminal/wait", "term.6", terminals::wait),
        hang_is_unanswered("terminal/limit", "term.11", terminals::limit),
        hang_is_unanswered("terminal/cut-character", "term.5", terminals::cut_character),
        hang_is_unanswered("terminal/kill", "term.7", terminals::kill),
        hang_is_unanswered("terminal/release", "term.8", terminals::release),
        hang_is_unanswered("terminal/unknown", "term.9", terminals::unknown),
        hang_breaks_rule("cancel/unknown-request", "cancel.7", rpc::withdraw_unknown),
        hang_breaks_rule("cancel/request", "cancel.8", terminals::withdraw),
        hang_breaks_rule("elicitation/form", "elicit.5 elicit.6", consent::form),
        hang_is_unanswered("elicitation/other-mode", "elicit.7", consent::other_mode),
        hang_is_unanswered("elicitation/url", "elicit.9", consent::url),
        hang_breaks_rule("elicitation/stray-completion", "elicit.8", consent::stray_completion),
        RuleCase::new("cancel/turn", "cancel.5 cancel.6", consent::cancelled_turn),
        hang_breaks_rule("stop/max-tokens", "prompt.13", |turn| endings::stop(turn, "max_tokens")),
    ]
}
