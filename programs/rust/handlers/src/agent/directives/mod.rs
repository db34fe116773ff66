//! What the agent does for each prompt, one module per group.

mod cancel;
mod elicit;
mod ext;
mod fs;
mod permission;
mod terminal;
mod updates;

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::StopReason;
use interop_contract::{Directive, FsRead, fixtures};
use serde_json::Value;

pub(super) use self::cancel::{SLOW_DURATION, TICK};
pub(super) use self::elicit::shown as shown_elicitation;
pub(super) use self::updates::{STREAM_BURST, echo, fits_a_frame, replay};
use super::turn::{DirectiveContext, stop};

/// Plays a turn, and returns the prompt's result.
pub(super) async fn obey(turn: &DirectiveContext, directive: Directive<'_>) -> Result<Value> {
    match directive {
        Directive::Stop(reason) => return updates::stop_with(turn, reason),
        Directive::EnumStop => return updates::unknown_stop(turn),
        Directive::Meta => return ext::meta(turn),
        Directive::Slow { grace } => return cancel::slow(turn, grace).await,
        Directive::Hang => return std::future::pending().await,
        Directive::PermissionHold => return permission::hold(turn).await,

        Directive::Echo(text) => updates::echo_and_think(turn, text).await,
        Directive::Emit { kind, name } => updates::emit(turn, kind, name),
        Directive::EnumToolCall => updates::unknown_enum(turn, &fixtures().unknown_enums.tool_call),
        Directive::EnumPlan => updates::unknown_enum(turn, &fixtures().unknown_enums.plan),
        Directive::EnumAudience => updates::audience(turn),
        Directive::ConfigGrouped => updates::grouped_option(turn),
        Directive::EchoCaps => updates::capabilities(turn),
        Directive::Len(payload) => turn.say(format!("len={}", payload.chars().count())),
        Directive::Big(bytes) => updates::big(turn, bytes),
        Directive::Stream(count) => updates::stream(turn, count).await,
        Directive::PermissionAllow => permission::allow(turn).await,
        Directive::PermissionMeta => permission::meta(turn).await,
        Directive::FsWrite { path, content } => fs::write(turn, path, content).await,
        Directive::FsRead { path, how: FsRead::Whole } => fs::read(turn, path).await,
        Directive::FsRead { path, how: FsRead::Missing } => fs::read_missing(turn, path).await,
        Directive::FsRead { path, how: FsRead::Slow } => fs::read_slow(turn, path).await,
        Directive::FsRead { path, how: FsRead::Range { line, limit } } => {
            fs::read_range(turn, path, line, limit).await
        }
        Directive::TerminalRun { command, args } => terminal::run(turn, command, &args).await,
        Directive::TerminalKill { command, args } => terminal::kill(turn, command, &args).await,
        Directive::ElicitForm => elicit::form(turn).await,
        Directive::ElicitUrl => elicit::url(turn).await,
        Directive::ExtRequest(method) => ext::request(turn, method).await,
        Directive::ExtNotify(method) => ext::notify(turn, method),
        Directive::ExtLastNotification => ext::last_notification(turn),
    }?;
    stop(StopReason::EndTurn)
}
