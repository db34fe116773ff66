//! What every kind of plugin has to do.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Stop, StopKind};
use interop_mock_model::Scripts;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{BEFORE_INITIALIZED, Case, PATIENCE, Subject, case};
use crate::Kind;
use crate::plugin::Plugin;
use crate::protocol::{NOT_INITIALIZED, Type};
use crate::scenario::Request;

const EMPTY: Type = ("{}", |it| *it == json!({}));
const HEALTH: Type = ("healthy, degraded or unhealthy", |it| {
    matches!(it.as_str(), Some("healthy" | "degraded" | "unhealthy"))
});
/// How long an answer that should not come may trail the fence.
const SETTLE: Duration = Duration::from_millis(500);

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new("manifest", manifest),
        Case::new("handshake", handshake),
        Case::new(BEFORE_INITIALIZED, before_initialized),
        case("ping", ping),
        case("health", health),
        case("bad-line", bad_line),
        case("shutdown-exit", shutdown_exit),
    ]
}

async fn manifest(subject: Arc<Subject>) -> CaseResult {
    subject.manifest.clone().map(|kind| format!("the manifest is that of a {kind}"))
}

async fn handshake(subject: Arc<Subject>) -> CaseResult {
    let claimed = subject.claimed_kind();
    let mut wanted = [Some(subject.kind()), subject.manifest.as_deref().ok()].into_iter().flatten();
    if let Some(kind) = wanted.find(|kind| *kind != claimed) {
        let wanted = format!("the plugin_kind {kind:?}");
        return Err(Stop::wanted(wanted, &subject.greeting).at("plugin_kind"));
    }
    Ok(match Kind::from_wire(claimed) {
        Some(_) => format!("the plugin is a {claimed}"),
        None => format!("the plugin is a {claimed}, of which only the lifecycle is checked"),
    })
}

async fn before_initialized(subject: Arc<Subject>) -> CaseResult {
    let kind = Kind::from_wire(subject.kind());
    let kind =
        kind.ok_or_else(|| Stop::skipped(format!("we know no method of a {}", subject.kind())))?;
    subject.visit(BEFORE_INITIALIZED, Scripts::USUAL, |plugin| call_early(plugin, kind)).await
}

async fn call_early(plugin: Arc<Plugin>, kind: Kind) -> CaseResult {
    let (method, params) = match kind {
        Kind::Provider => {
            let request = Request { prompt: "Say hello.".to_owned(), ..Request::default() };
            let folder = plugin.mocks.folder();
            ("agent/run".into(), request.params(Scripts::USUAL, &folder, plugin.peer.timeout()))
        }
        Kind::Subject => {
            let method = super::subject::method(&plugin, "schema");
            (method.unwrap_or_else(|_| "subject/schema".into()), json!({}))
        }
        Kind::Transport => ("transport/schema".into(), json!({})),
        Kind::Trigger => ("trigger/schema".into(), json!({})),
        Kind::LogStorage => ("log_storage/schema".into(), json!({})),
    };
    let mut early = plugin.peer.request(&method, params).await?;
    // Only a fence: a plugin may hold this back too.
    let _ = plugin.peer.within(PATIENCE).call("$/ping", json!({})).await;
    match early.response_within(SETTLE).await {
        Ok(answer) if answer.result().is_some() => {
            Err(Stop::wanted(format_args!("no result for {method} before `initialized`"), &answer)
                .at("result"))
        }
        Ok(answer) if answer.error_code() == Some(NOT_INITIALIZED) => {
            Ok(format!("{method} was refused"))
        }
        Ok(answer) => {
            Err(Stop::unexercised(format!("{method} failed for another reason: {answer}")))
        }
        Err(stop) if stop.kind == StopKind::Timeout => {
            plugin.initialized().await?;
            early.response().await?;
            Ok(format!("{method} was held back until `initialized`"))
        }
        Err(stop) => Err(stop),
    }
}

async fn ping(plugin: Arc<Plugin>) -> CaseResult {
    plugin.ask("$/ping", json!({}), &[("result", EMPTY)]).await?;
    Ok("$/ping was answered".to_owned())
}

async fn health(plugin: Arc<Plugin>) -> CaseResult {
    let answer = plugin.ask("health/check", json!({}), &[("result.status", HEALTH)]).await?;
    Ok(format!("the status is {}", answer["result"]["status"]))
}

async fn bad_line(plugin: Arc<Plugin>) -> CaseResult {
    plugin.peer.send("{this is no JSON".to_owned()).await?;
    plugin.peer.call("$/ping", json!({})).await?;
    Ok("the plugin went on after a line that is not JSON".to_owned())
}

async fn shutdown_exit(plugin: Arc<Plugin>) -> CaseResult {
    plugin.ask("shutdown", json!({}), &[("result", EMPTY)]).await?;
    // The plugin may have gone already. Its input stays open, or that alone might end it.
    let _ = plugin.peer.notify("exit", Value::Null).await;
    let limit = plugin.peer.timeout();
    let exited = timeout(limit, plugin.peer.link().exited()).await;
    exited.map_err(|_| Stop::timeout("the process to end after `exit`", limit))?;
    Ok("shutdown was answered, and the process ended".to_owned())
}
