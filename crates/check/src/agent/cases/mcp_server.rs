//! A stdio MCP server for the agent to start, and what that server has seen.

use std::time::Duration;

use interop_engine::Stop;
use interop_mock_model::Heard;
use interop_process::Usage;
use interop_protocol::Capability;
use interop_stand_in::{Job, Note, Program, SECRET_VARIABLE, Step};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::agent::context::Context;
use crate::agent::errand::mcp_tool;
use crate::agent::subject::{no_scratch, token};

/// A shell would split, expand or drop each of these, and harm nothing by it.
pub const ARGUMENTS: [&str; 4] = ["two words", "$ACP_RUN_UNSET", "'quoted'", "{a,b}"];
const POLL: Duration = Duration::from_millis(10);

pub struct McpServer {
    /// Its entry in `mcpServers`.
    pub entry: Value,
    /// Its name. An agent may keep its servers by name across sessions, so no other has it.
    pub token: String,
    program: Program,
}

impl McpServer {
    /// One with no tool.
    pub fn new(cx: &Context) -> Result<Self, Stop> {
        Self::named(cx, token(), None)
    }

    fn named(cx: &Context, name: String, tool: Option<String>) -> Result<Self, Stop> {
        let folder = cx.subject.new_private_folder()?;
        let program = Program::new(Job::McpServer { tool }, &folder).map_err(no_scratch)?;
        let args: Vec<&str> = program.args.iter().map(String::as_str).chain(ARGUMENTS).collect();
        let env = [json!({"name": SECRET_VARIABLE, "value": token()})];
        let entry = cx.subject.version.stdio_server(&name, &program.command, &args, &env);
        Ok(Self { entry, token: name, program })
    }

    /// The entry of a server that ends at once, with this code.
    pub fn exiting(cx: &Context, code: u8) -> Result<Value, Stop> {
        let folder = cx.subject.new_private_folder()?;
        let program =
            Program::new(Job::Steps(vec![Step::Exit(code)]), &folder).map_err(no_scratch)?;
        let args: Vec<&str> = program.args.iter().map(String::as_str).collect();
        Ok(cx.subject.version.stdio_server(&token(), &program.command, &args, &[]))
    }

    /// One with a tool, if the agent takes any server and calls the mock model.
    pub fn with_tool(cx: &Context) -> Result<Option<Self>, Stop> {
        if !cx.subject.offers(Capability::McpStdio) || cx.subject.model().is_none() {
            return Ok(None);
        }
        let name = token();
        let tool = mcp_tool(&name);
        Self::named(cx, name, Some(tool)).map(Some)
    }

    /// The name under which the agent offers the tool to its model. It may have changed hyphens.
    pub fn tool_in<'a>(&self, heard: &'a Heard) -> Option<&'a String> {
        let own = mcp_tool(&self.token).replace('-', "_");
        heard.request.tools.iter().find(|name| name.replace('-', "_").contains(&own))
    }

    pub fn is_offered(&self, heard: &Heard) -> bool {
        self.tool_in(heard).is_some()
    }

    pub fn note(&self, note: Note) -> Option<String> {
        self.program.note(note)
    }

    /// Whether the process that was started last has ended by then. One that nobody has waited for counts.
    pub async fn ends_within(&self, wait: Duration) -> bool {
        let pid = self.program.pid();
        let polling = async {
            while pid.and_then(Usage::of).is_some() {
                sleep(10 * POLL).await;
            }
        };
        timeout(wait, polling).await.is_ok()
    }

    pub async fn is_greeted_within(&self, wait: Duration) -> bool {
        let polling = async {
            while self.note(Note::Greeted).is_none() {
                sleep(POLL).await;
            }
        };
        timeout(wait, polling).await.is_ok()
    }
}
