//! Reaches an agent as a check does, for a caller that holds the conversation itself.

use std::path::Path;

use interop_engine::{Answer, Stop};
use interop_mock_model::{Scripts, last_marker, marker};
use interop_process::GRACE;
use interop_protocol::{Version, method};
use interop_transcript::ConnectionLog;
use interop_wire::{Connection, Recorder};
use serde_json::Value;

use super::subject::Subject;
use super::{AgentCheck, files};
use crate::{CheckError, Options};

/// Starts an agent or connects to it, any number of times. It owns the mock model, if there is one,
/// and a scratch folder.
pub struct Launcher(pub(super) Subject);

impl Launcher {
    /// Checks the settings, and starts no agent yet.
    pub fn new(
        version: Version,
        agent: &AgentCheck,
        options: &Options,
        recorder: &Recorder,
    ) -> Result<Self, CheckError> {
        agent.validate().map_err(|usage| CheckError::Usage(usage.to_owned()))?;
        Subject::new(version, agent, options, recorder).map(Self)
    }

    /// A new connection, which on stdio is a new process.
    pub async fn connect(&self) -> Result<Connection, Stop> {
        self.0.connect(None, None, &self.0.recorder).await
    }

    /// A new, empty folder for a session.
    pub fn new_cwd(&self) -> Result<String, Stop> {
        self.0.new_cwd()
    }

    /// With a mock model, adds a marker to a prompt's parameters by which the model's side of the turn
    /// is recorded in `log`. It picks the script that the prompt names, or else the usual one.
    pub fn mark_prompt(&self, log: &ConnectionLog, params: &mut Value) -> Option<()> {
        let (model, session) = (self.0.model()?, params["sessionId"].as_str()?.to_owned());
        let block = params
            .get_mut("prompt")?
            .as_array_mut()?
            .iter_mut()
            .rfind(|it| it["text"].is_string())?;
        // A command would take the marker for an argument.
        let mut text = block["text"].as_str().filter(|it| !it.starts_with('/'))?.to_owned();
        // A recorded prompt ends with the marker of a run that is over.
        if let Some(stale) = last_marker(&text).filter(|name| name.starts_with("cue-")).map(marker)
        {
            text = text.replace(&stale, "").trim_end().to_owned();
        }
        let cue = model.cue_named(last_marker(&text).unwrap_or(Scripts::USUAL))?;
        cue.record_on(log, &session);
        block["text"] = cue.prompt(&text).into();
        Some(())
    }

    /// Serves a request to read or write a file under `root`, which has no symlinks. Any other call
    /// gets no answer.
    pub fn serve_file(root: &Path, name: &str, params: &Value) -> Answer {
        match name {
            method::v1::READ_FILE => Some(files::read(root, params)),
            method::v1::WRITE_FILE => Some(files::write(root, params)),
            _ => None,
        }
    }

    /// Ends what the agent's processes have left running.
    pub async fn stop(&self) {
        self.0.daemons.stop(GRACE).await;
    }
}
