//! The scenarios of a trigger backend.

use std::process::{Command, Stdio};
use std::sync::Arc;

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_process::Tree;
use serde_json::json;
use tokio::time::timeout;

use super::{Case, PATIENCE, case};
use crate::plugin::Plugin;
use crate::protocol::{NAME, TRUE, require};

/// They run alone, as two watchers might want the same port or event.
pub(super) fn cases(stimulus: Option<&str>) -> Vec<Case> {
    let [one, other] = [stimulus; 2].map(|command| command.map(str::to_owned));
    vec![
        case("watch-fires-event", move |plugin| fires(plugin, one.clone())).last(),
        case("event-payload-shape", move |plugin| shape(plugin, other.clone())).last(),
    ]
}

async fn fires(plugin: Arc<Plugin>, stimulus: Option<String>) -> CaseResult {
    let event = first_event(&plugin, stimulus).await?;
    if !event["params"]["error"].is_null() {
        return Err(Stop::wanted("an event", &event).at("error"));
    }
    Ok("an event came".to_owned())
}

async fn shape(plugin: Arc<Plugin>, stimulus: Option<String>) -> CaseResult {
    // A missing event is the other scenario's finding.
    let event = first_event(&plugin, stimulus).await.map_err(|stop| match stop.kind {
        StopKind::Blocked => stop,
        _ => Stop::unexercised("no event came"),
    })?;
    require(&event, &[("params.event_id", NAME)])?;
    Ok("the event has an event_id".to_owned())
}

async fn first_event(plugin: &Plugin, stimulus: Option<String>) -> Result<Arc<Message>, Stop> {
    let mut watch = plugin.peer.watch();
    plugin.ask("trigger/watch", json!({}), &[("result.watching", TRUE)]).await?;
    let is_event = |message: &Message| message.method() == Some("trigger/event");
    let Some(stimulus) = stimulus else {
        let event = watch.expect_within(PATIENCE, "trigger/event", is_event).await;
        return event.map_err(|stop| match stop.kind {
            StopKind::Timeout => Stop::unexercised("no event came; cause one with --stimulus"),
            _ => stop,
        });
    };
    let _still_running = stimulate(plugin, &stimulus).await?;
    watch.expect("trigger/event after the stimulus", is_event).await
}

/// Runs the user's command to its end. What it leaves running lives as long as the tree.
async fn stimulate(plugin: &Plugin, stimulus: &str) -> Result<Tree, Stop> {
    let mut command = Command::new("sh");
    command.args(["-c", stimulus]).env("ANIMUS_PLUGIN_DIR", plugin.mocks.folder());
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let failed = |why: String| Stop::blocked(format!("the stimulus failed: {why}"));
    let mut tree = Tree::spawn(command).map_err(|error| failed(error.to_string()))?;
    match timeout(plugin.peer.timeout(), tree.wait()).await {
        Ok(Ok(status)) if status.success() => Ok(tree),
        Ok(Ok(status)) => Err(failed(status.to_string())),
        Ok(Err(error)) => Err(failed(error.to_string())),
        Err(_) => Err(failed("it did not end within --timeout".to_owned())),
    }
}
