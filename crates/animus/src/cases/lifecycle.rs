//! What every kind of plugin has to do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_mock_model::Scripts;
use serde_json::json;
use tokio::time::timeout;

use super::{BEFORE_INITIALIZED, Case, PATIENCE, Subject, case};
use crate::Kind;
use crate::plugin::Plugin;
use crate::protocol::{NO_PARAMS, NOT_INITIALIZED, Type};
use crate::scenario::Request;

const EMPTY: Type = ("{}", |it| *it == json!({}));
const HEALTH: Type = ("healthy, degraded or unhealthy", |it| {
    matches!(it.as_str(), Some("healthy" | "degraded" | "unhealthy"))
});
/// How long the host waits for a ping or a health check.
const HOST_WAITS: Duration = Duration::from_secs(2);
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

/// The whole handshake. A plugin that it ends would fail every case for that one reason.
pub(crate) async fn greet(plugin: &Plugin) -> Result<Arc<Message>, Stop> {
    let greeting = plugin.initialize().await?;
    let fence = async {
        plugin.initialized().await?;
        plugin.peer.within(SETTLE).call("$/ping", NO_PARAMS).await
    };
    match fence.await {
        Err(stop) if stop.kind == StopKind::Closed => Err(Stop::wrong(
            "the plugin ended at `initialized` or `$/ping`, which the host sends with no `params`",
        )),
        _ => Ok(greeting),
    }
}

async fn manifest(subject: Arc<Subject>) -> CaseResult {
    subject
        .manifest
        .clone()
        .map(|kinds| format!("the manifest is that of a {}", kinds.join(" and ")))
}

async fn handshake(subject: Arc<Subject>) -> CaseResult {
    let (claimed, listed) = (subject.claimed_kinds(), subject.manifest.clone().unwrap_or_default());
    let other_main = listed.first().filter(|kind| claimed.first() != Some(kind));
    let checked = subject.kinds();
    let unclaimed = checked.iter().chain(&listed).find(|kind| !claimed.contains(kind));
    if let Some(kind) = other_main.or(unclaimed) {
        let wanted = format!("the plugin_kind {kind:?}");
        return Err(Stop::wanted(wanted, &subject.greeting).at("plugin_kind"));
    }
    let described = claimed.iter().map(|kind| match Kind::from_wire(kind) {
        Some(_) => kind.clone(),
        None => format!("{kind} (which has no cases of its own)"),
    });
    Ok(format!("the plugin is a {}", described.collect::<Vec<_>>().join(" and ")))
}

pub(super) async fn frames(subject: Arc<Subject>) -> CaseResult {
    // A result and an error, in case this runs alone. What they say is for other cases.
    let provoke = |plugin: Arc<Plugin>| async move {
        plugin.initialized().await?;
        let _ = plugin.peer.within(SETTLE).call("acp-run/no-such-method", json!({})).await;
        Ok(String::new())
    };
    let visited = subject.visit("json-rpc", Scripts::USUAL, provoke).await;
    subject
        .flaw
        .get()
        .cloned()
        .map_or(visited, Err)
        .map(|_| "every frame was JSON-RPC 2.0".to_owned())
}

async fn before_initialized(subject: Arc<Subject>) -> CaseResult {
    let kind = subject.known_kinds().first().copied().ok_or_else(|| {
        Stop::skipped(format!("we know no method of a {}", subject.kinds().join(" or ")))
    })?;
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
        Kind::Queue => ("queue/stats".into(), json!({})),
        Kind::MemoryStore => ("memory/list_scopes".into(), json!({})),
        Kind::DurableStore => ("durable/recover_in_flight".into(), json!({"since_epoch": 0})),
        Kind::Notifier => ("notifier/schema".into(), json!({})),
    };
    let mut early = plugin.peer.request(&method, params).await?;
    // Only a fence: a plugin may hold this back too.
    let _ = plugin.peer.within(PATIENCE).call("$/ping", NO_PARAMS).await;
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
    ask_in_time(&plugin, "$/ping", &[("result", EMPTY)]).await?;
    Ok("$/ping was answered".to_owned())
}

async fn health(plugin: Arc<Plugin>) -> CaseResult {
    let answer = ask_in_time(&plugin, "health/check", &[("result.status", HEALTH)]).await?;
    Ok(format!("the status is {}", answer["result"]["status"]))
}

/// Asks as the host does, which gives up early. One late answer may be the machine's fault.
async fn ask_in_time(
    plugin: &Plugin,
    method: &str,
    members: &[(&str, Type)],
) -> Result<Arc<Message>, Stop> {
    let limit = plugin.stretched(HOST_WAITS);
    let asked = Instant::now();
    let answer = plugin.ask(method, NO_PARAMS, members).await?;
    let took = answer.at.saturating_duration_since(asked);
    if took <= limit {
        return Ok(answer);
    }
    timeout(limit, plugin.ask(method, NO_PARAMS, members)).await.unwrap_or_else(|_| {
        let detail = format!(
            "{method} took {took:.1?}, and was late again; the host gives up after {HOST_WAITS:?}"
        );
        Err(Stop::wrong(detail).showing(&answer))
    })
}

async fn bad_line(plugin: Arc<Plugin>) -> CaseResult {
    plugin.peer.send("{this is no JSON".to_owned()).await?;
    plugin.peer.call("$/ping", NO_PARAMS).await?;
    Ok("the plugin went on after a line that is not JSON".to_owned())
}

async fn shutdown_exit(plugin: Arc<Plugin>) -> CaseResult {
    plugin.ask("shutdown", NO_PARAMS, &[("result", EMPTY)]).await?;
    // The plugin may have gone already. Its input stays open, or that alone might end it.
    let _ = plugin.peer.notify("exit", NO_PARAMS).await;
    let limit = plugin.stretched(PATIENCE).min(plugin.peer.timeout());
    let exited = timeout(limit, plugin.peer.link().exited()).await;
    exited.map_err(|_| Stop::timeout("the process to end after `exit`", limit))?;
    Ok("shutdown was answered, and the process ended".to_owned())
}
