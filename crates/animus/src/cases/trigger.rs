//! The scenarios of a trigger backend.

use std::process::{Command, Stdio};
use std::sync::Arc;

use interop_engine::{CaseResult, Message, Stop, StopKind, Watch};
use interop_input::InputError;
use interop_process::Tree;
use interop_transcript::Recorder;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Case, PATIENCE, case};
use crate::PluginCheck;
use crate::plugin::Plugin;
use crate::protocol::{FLAG, LIST, NAME, Type, require};

const OPTIONAL_TEXT: Type = ("a string, if it is there", |it| it.is_string() || it.is_null());

/// What makes the plugin fire.
#[derive(Clone, Default)]
pub(crate) struct Setup {
    stimulus: Option<String>,
    /// The parameters of `trigger/watch`, in the form that the host gives them.
    params: Value,
}

impl Setup {
    /// Reads the user's settings, and has the recorder mask the secrets among them.
    pub fn read(settings: &PluginCheck, recorder: &Recorder) -> Result<Self, InputError> {
        let mut triggers = Vec::new();
        if let Some(file) = &settings.trigger_config {
            let config = Value::Object(interop_input::read_json(file)?);
            learn_secrets("", &config, recorder);
            triggers.push(json!({"id": "acp-run", "config": config}));
        }
        let params = json!({"config": {"triggers": triggers}});
        Ok(Self { stimulus: settings.stimulus.clone(), params })
    }
}

fn learn_secrets(name: &str, value: &Value, recorder: &Recorder) {
    match value {
        Value::String(text) => recorder.learn_variable(name, text),
        Value::Array(items) => items.iter().for_each(|item| learn_secrets(name, item, recorder)),
        Value::Object(all) => all.iter().for_each(|(name, it)| learn_secrets(name, it, recorder)),
        _ => {}
    }
}

/// Those that watch run alone, as two watchers might want the same port or event.
pub(super) fn cases(setup: &Setup) -> Vec<Case> {
    let (one, other) = (setup.clone(), setup.clone());
    vec![
        case("trigger-schema", schema),
        case("watch-fires-event", move |plugin| fires(plugin, one.clone())).last(),
        case("event-payload-shape", move |plugin| shape(plugin, other.clone())).last(),
    ]
}

async fn schema(plugin: Arc<Plugin>) -> CaseResult {
    plugin.needs("trigger/schema")?;
    let members = [
        ("result.kinds", LIST),
        ("result.supports_resume", FLAG),
        ("result.supports_dedup", FLAG),
        ("result.supports_ack", FLAG),
    ];
    plugin.ask("trigger/schema", json!({}), &members).await?;
    Ok("the schema is sound".to_owned())
}

async fn fires(plugin: Arc<Plugin>, setup: Setup) -> CaseResult {
    first_event(&plugin, setup).await.map(|_| "an event came".to_owned())
}

async fn shape(plugin: Arc<Plugin>, setup: Setup) -> CaseResult {
    // A missing event is the other scenario's finding.
    let event = first_event(&plugin, setup).await.map_err(|stop| match stop.kind {
        StopKind::Blocked => stop,
        _ => Stop::unexercised("no event came"),
    })?;
    // Early drafts of the spec nested the event. No host has read that form.
    if event["params"]["event_id"].is_null() && event["params"]["event"].is_object() {
        let wanted = "`event_id` directly in `params`, as the host drops a nested event";
        return Err(Stop::wanted(wanted, &event).at("event"));
    }
    let members = [
        ("params.event_id", NAME),
        ("params.trigger_id", OPTIONAL_TEXT),
        ("params.subject_id", OPTIONAL_TEXT),
        ("params.subject_kind", OPTIONAL_TEXT),
        ("params.action_hint", OPTIONAL_TEXT),
    ];
    require(&event, &members)?;
    Ok("the host can read the event".to_owned())
}

async fn first_event(plugin: &Plugin, setup: Setup) -> Result<Arc<Message>, Stop> {
    let mut watch = plugin.peer.watch();
    // The host does not look at the result.
    plugin.ask("trigger/watch", setup.params, &[]).await?;
    let event = await_event(plugin, &mut watch, setup.stimulus.as_deref()).await?;
    if !event["params"]["error"].is_null() {
        return Err(Stop::wanted("an event", &event).at("error"));
    }
    Ok(event)
}

async fn await_event(
    plugin: &Plugin,
    watch: &mut Watch,
    stimulus: Option<&str>,
) -> Result<Arc<Message>, Stop> {
    let is_event = |message: &Message| message.method() == Some("trigger/event");
    let _still_running = match stimulus {
        Some(stimulus) => Some(stimulate(plugin, stimulus).await?),
        None => None,
    };
    match watch.expect_within(PATIENCE, "trigger/event", is_event).await {
        Err(stop) if stop.kind == StopKind::Timeout => {}
        outcome => return outcome,
    }
    let stimulus =
        stimulus.ok_or_else(|| Stop::unexercised("no event came; cause one with --stimulus"))?;
    // A plugin may acknowledge the watch before it listens, and so miss the first.
    let _also_running = stimulate(plugin, stimulus).await?;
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
