//! Whether the agent repeats a credential of an MCP server. Equal secrets have equal masks.

use interop_transcript::{Masker, Side, is_key_like};

use crate::json::Json;
use crate::review::{Place, Review};
use crate::state::Secrets;

const MASK_BYTES: usize = Masker::MASK_BYTES;

impl Secrets {
    pub fn learn(&mut self, servers: Json, cwd: Json) {
        let lists = servers.items().flat_map(|server| [server.get("env"), server.get("headers")]);
        // Any value there is masked, but a region or a model is the agent's to repeat.
        let is_secret = |entry: &Json| is_key_like(&entry.get("name").text());
        for entry in lists.flat_map(Json::items).filter(is_secret) {
            for (_, mask) in masks(&entry.get("value").text()) {
                self.masks.insert(mask, ());
            }
        }
        self.forget(&cwd.text());
    }

    /// Looks at a frame, or at a line of the agent's stderr.
    pub fn watch(&mut self, r: &mut Review) {
        if self.masks.is_empty() {
            return;
        }
        if r.from == Side::Client {
            if !r.root.is_some_and(|root| root.get("params").get("mcpServers").exists()) {
                self.forget(r.text);
            }
            return;
        }
        match masks(r.text).find(|(_, mask)| self.masks.get(mask).is_some()) {
            Some((start, _)) => r.breach("mcp.4", Place::Bytes(start..start + MASK_BYTES), || {
                "the agent repeats a value from an MCP server's `env` or `headers`".into()
            }),
            None => r.held("mcp.4"),
        }
    }

    /// A value that the client has also given in the open is the agent's to repeat.
    fn forget(&mut self, text: &str) {
        for (_, mask) in masks(text) {
            self.masks.remove(mask);
        }
    }
}

fn masks(text: &str) -> impl Iterator<Item = (usize, &str)> {
    memchr::memmem::find_iter(text.as_bytes(), Masker::PREFIX)
        .filter_map(|start| Some((start, text.get(start..start + MASK_BYTES)?)))
}
