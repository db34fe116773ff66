//! A stdio MCP server for the agent to start, and what that server has seen.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use interop_engine::Stop;
use interop_mock_model::Heard;
use interop_protocol::Capability;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::agent::context::Context;
use crate::agent::errand::mcp_tool;
use crate::agent::subject::{no_scratch, token};

const SCRIPT: &str = include_str!("mcp-server.sh");
/// A shell would split, expand or drop each of these, and harm nothing by it.
pub const ARGUMENTS: [&str; 4] = ["two words", "$ACP_RUN_UNSET", "'quoted'", "{a,b}"];
const POLL: Duration = Duration::from_millis(10);

pub struct McpServer {
    /// Its entry in `mcpServers`.
    pub entry: Value,
    /// Its name. An agent may keep its servers by name across sessions, so no other has it.
    pub token: String,
    folder: PathBuf,
}

impl McpServer {
    /// One with no tool.
    pub fn new(cx: &Context) -> Result<Self, Stop> {
        let (folder, name) = (cx.subject.new_private_folder()?, token());
        let script = folder.join("server.sh");
        fs::write(&script, SCRIPT).map_err(no_scratch)?;
        let script = script.to_string_lossy();
        let args: Vec<&str> = [&*script].into_iter().chain(ARGUMENTS).collect();
        let env = [json!({"name": "ACP_RUN_MCP_SECRET", "value": token()})];
        let entry = cx.subject.version.stdio_server(&name, "/bin/sh", &args, &env);
        Ok(Self { entry, token: name, folder })
    }

    /// One with a tool, if the agent takes any server and calls the mock model.
    pub fn with_tool(cx: &Context) -> Result<Option<Self>, Stop> {
        if !cx.subject.offers(Capability::McpStdio) || cx.subject.model().is_none() {
            return Ok(None);
        }
        let server = Self::new(cx)?;
        fs::write(server.folder.join("tool"), mcp_tool(&server.token)).map_err(no_scratch)?;
        Ok(Some(server))
    }

    /// The name under which the agent offers the tool to its model. It may have changed hyphens.
    pub fn tool_in<'a>(&self, heard: &'a Heard) -> Option<&'a String> {
        let own = mcp_tool(&self.token).replace('-', "_");
        heard.request.tools.iter().find(|name| name.replace('-', "_").contains(&own))
    }

    pub fn is_offered(&self, heard: &Heard) -> bool {
        self.tool_in(heard).is_some()
    }

    /// What the server has noted under this name. See the script.
    pub fn note(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    /// Whether the process that was started last has ended by then. One that nobody has waited for counts.
    pub async fn ends_within(&self, wait: Duration) -> bool {
        let pid = self.note("pid").unwrap_or_default();
        let polling = async {
            while let Ok(seen) = Command::new("ps").args(["-o", "stat=", "-p", &pid]).output().await
                && seen.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
            {
                sleep(10 * POLL).await;
            }
        };
        timeout(wait, polling).await.is_ok()
    }

    pub async fn is_greeted_within(&self, wait: Duration) -> bool {
        let polling = async {
            while self.note("greeted").is_none() {
                sleep(POLL).await;
            }
        };
        timeout(wait, polling).await.is_ok()
    }
}
