//! What the agent does for each prompt. v2 has no files or terminals of the client.

mod requests;
mod turn;
mod updates;

use agent_client_protocol::{Error, Result};
use interop_contract::{BadDirective, Directive, fixtures};
use serde_json::Value;
use tokio::time::sleep;

pub use self::turn::Turn;
use super::fixtures::custom;
use super::work::{OnCancel, failed, stopped};
use crate::agent::directives::fits_a_frame;
use crate::agent::turn::{CallError, refusal};

const STOP_REASONS: [&str; 6] =
    ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error"];

/// Refuses what cannot be obeyed, since a prompt that has been inserted may get no error.
pub fn check(directive: &Directive<'_>) -> Result<()> {
    let unknown = |prompt: String| Err(refusal(BadDirective::new(&prompt)));
    match *directive {
        Directive::Big(bytes) => fits_a_frame(bytes),
        Directive::Stop(reason) if !STOP_REASONS.contains(&reason) => {
            unknown(format!("#stop {reason}"))
        }
        // v2 has no modes.
        Directive::Emit { kind, .. }
            if kind == "current_mode_update" || fixtures().update(kind).is_none() =>
        {
            unknown(format!("#emit {kind}"))
        }
        _ => Ok(()),
    }
}

pub fn on_cancel(directive: &Directive<'_>) -> OnCancel {
    match *directive {
        Directive::Slow { grace } => OnCancel { step: Some("cancel.prompt"), grace },
        Directive::PermissionHold => {
            OnCancel { step: Some("perm.cancelled"), ..OnCancel::default() }
        }
        _ => OnCancel::default(),
    }
}

/// Does the work, and returns the idle update that ends it.
async fn obey(turn: &Turn, directive: Directive<'_>) -> Result<Value> {
    let lacks = |what: &str| turn.say(format!("{what} error {}", CallError::NoCapability));
    let stop = |idle| turn.say("stop").map(|()| idle);
    match directive {
        Directive::Stop("error") => return stop(failed(&Error::internal_error())),
        Directive::Stop(reason) => return stop(stopped(reason)),
        Directive::EnumStop => {
            return stop(stopped(&custom(&fixtures().unknown_enums.stop_reason)));
        }
        Directive::Hang => return std::future::pending().await,
        Directive::PermissionHold => return requests::hold(turn).await,

        // The echo itself went out with the insertion.
        Directive::Echo(_) => {
            sleep(turn.prompt.peer.agent.think_time).await;
            Ok(())
        }
        Directive::Slow { .. } => updates::slow(turn).await,
        Directive::Meta => updates::meta(turn),
        Directive::Emit { kind, name } => updates::emit(turn, kind, name),
        Directive::EnumToolCall => updates::unknown_tool_call(turn),
        Directive::EnumPlan => updates::unknown_plan(turn),
        Directive::EnumAudience => updates::audience(turn),
        Directive::ConfigGrouped => updates::grouped_option(turn),
        Directive::EchoCaps => updates::capabilities(turn),
        Directive::Len(payload) => turn.say(format!("len={}", payload.chars().count())),
        Directive::Big(bytes) => turn.say("x".repeat(bytes)),
        Directive::Stream(count) => updates::stream(turn, count).await,
        Directive::PermissionAllow => requests::allow(turn).await,
        Directive::PermissionMeta => requests::allow_with_meta(turn).await,
        Directive::FsWrite { .. } => lacks("fs write"),
        Directive::FsRead { .. } => lacks("fs read"),
        Directive::TerminalRun { .. } | Directive::TerminalKill { .. } => lacks("terminal"),
        Directive::ElicitForm => requests::form(turn).await,
        Directive::ElicitUrl => requests::url(turn).await,
        Directive::ExtRequest(method) => requests::extension(turn, method).await,
        Directive::ExtNotify(method) => {
            turn.notify(method, fixtures().ext.params.clone())?;
            turn.say("ext notified")
        }
        Directive::ExtLastNotification => {
            let last = turn.prompt.last_extension_notification.as_deref();
            turn.say(format!("ext last: {}", last.unwrap_or("none")))
        }
    }?;
    Ok(stopped("end_turn"))
}
