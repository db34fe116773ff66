//! What a client may ask for when it creates, loads or resumes a session.

use std::collections::HashSet;

use super::files::check_path;
use crate::json::Json;
use crate::message::Call;
use crate::review::Review;
use crate::state::Connection;
use interop_protocol::{Capability, Version};

impl Connection {
    pub(super) fn check_setup(&mut self, r: &mut Review, call: Call) {
        let (servers, roots) =
            (call.params.get("mcpServers"), call.params.get("additionalDirectories"));
        self.secrets.learn(servers, call.params.get("cwd"));
        check_path(r, "schema.4", call.params.get("cwd"));
        let mut names = HashSet::new();
        for server in servers.items() {
            let name = server.get("name");
            r.check("mcp.8", names.insert(name.text()), name, || {
                format!("two servers have the name {name}")
            });
            let kind = server.get("type");
            match &*kind.text() {
                "http" => r.gate("mcp.6", &self.capabilities, Capability::McpHttp, kind),
                "sse" if self.version() == Version::V1 => {
                    r.gate("mcp.6", &self.capabilities, Capability::McpSse, kind)
                }
                _ => {
                    if kind.is("stdio") {
                        r.gate("mcp.8", &self.capabilities, Capability::McpStdio, kind);
                    }
                    check_path(r, "mcp.7", server.get("command"));
                }
            }
        }
        // Some SDKs write an empty list for none.
        if roots.items().next().is_some() {
            r.gate("dirs.2", &self.capabilities, Capability::Directories, roots);
            roots.items().for_each(|root| check_path(r, "dirs.2", root));
        }
        let system_prompt = call.params.get("systemPrompt");
        if system_prompt.is_set() {
            self.check_system_prompt(r, system_prompt);
        }
    }

    fn check_system_prompt(&self, r: &mut Review, prompt: Json) {
        const RULE: &str = "sysprompt.4";
        let (mode, content) = (prompt.get("mode"), prompt.get("content"));
        r.gate(RULE, &self.capabilities, Capability::SystemPrompt, prompt);
        if mode.is("override") {
            r.gate(RULE, &self.capabilities, Capability::SystemPromptOverride, mode);
        }
        match content.items().map(|block| block.get("type")).find(|kind| !kind.is("text")) {
            Some(kind) => r.reject(RULE, kind, || format!("a block is of type {kind}")),
            None => {
                r.check(RULE, content.items().next().is_some(), content, || "it is empty".into())
            }
        }
    }
}
