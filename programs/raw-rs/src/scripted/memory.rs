//! What a script remembers from one connection to the next. In a file it also outlives the process,
//! which on stdio is the connection. That file is a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    kind: Kind,
    /// The value of `${state}`.
    pub state: Map<String, Value>,
    /// The indexes of the replies that are not played again on any connection.
    pub spent: BTreeSet<usize>,
    /// The `cwd` of each session.
    pub folders: BTreeMap<String, Value>,
    /// The number in the last session id that was given out.
    last_session: u64,
}

/// Keeps any other file from being replaced.
#[derive(Default, Serialize, Deserialize)]
enum Kind {
    #[default]
    #[serde(rename = "acp-script-state")]
    State,
}

impl Memory {
    /// What `file` holds, or `state` and nothing else if it is missing or empty.
    pub fn read(file: Option<&Path>, state: &Map<String, Value>) -> anyhow::Result<Self> {
        let fresh = Self { state: state.clone(), ..Self::default() };
        let Some(file) = file else { return Ok(fresh) };
        let memory = match std::fs::read(file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => fresh,
            Err(cause) => anyhow::bail!("cannot read {}: {cause}", file.display()),
            Ok(_) if !file.is_file() => anyhow::bail!("{} is not a regular file", file.display()),
            Ok(bytes) if bytes.is_empty() => fresh,
            Ok(bytes) => serde_json::from_slice(&bytes)
                .with_context(|| format!("{} is not the state of a script", file.display()))?,
        };
        memory.write(file).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(memory)
    }

    /// Replaces the file at once, since the process may be killed at any time.
    pub fn write(&self, file: &Path) -> io::Result<()> {
        let file = std::path::absolute(file)?;
        let mut new = NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
        new.write_all(&serde_json::to_vec_pretty(self)?)?;
        new.persist(&file).map(drop).map_err(|failure| failure.error)
    }

    /// Passes over the ids that a client has loaded, which an earlier process gave out.
    pub fn new_session(&mut self) -> String {
        loop {
            self.last_session += 1;
            let id = format!("session-{}", self.last_session);
            if !self.folders.contains_key(&id) {
                return id;
            }
        }
    }
}
