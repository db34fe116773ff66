//! The optional features, and where each version has a side advertise them.

use interop_transcript::Side;
use serde_json::{Value, json};

use self::Support::{Always, Flag, Never, Object, WithLogin};
use crate::Version;

/// How a version treats a capability. A path is dotted, and starts at that side's capabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// It is advertised by `true` at this path.
    Flag(&'static str),
    /// It is advertised by an object at this path.
    Object(&'static str),
    /// An agent has it if it offers any way to log in.
    WithLogin,
    /// Every peer has it.
    Always,
    /// The version lacks it.
    Never,
}

impl Support {
    /// Where it is advertised, if it has to be.
    pub fn path(self) -> Option<&'static str> {
        match self {
            Flag(path) | Object(path) => Some(path),
            WithLogin | Always | Never => None,
        }
    }
}

macro_rules! capabilities {
    ($($(#[$doc:meta])* $variant:ident: $side:ident, $name:literal, $v1:expr, $v2:expr;)*) => {
        /// A feature that a peer may lack.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Capability {
            $($(#[$doc])* $variant,)*
        }

        /// In the order of the variants.
        const TABLE: &[(Capability, Side, &str, [Support; Version::ALL.len()])] =
            &[$((Capability::$variant, Side::$side, $name, [$v1, $v2]),)*];
    };
}

// Who has it, its name in the table of rules, and its support in each version.
capabilities! {
    /// Making sessions, and prompting in them.
    Sessions: Agent, "sessions", Always, Object("session");
    /// Reopening a session with its history.
    Replay: Agent, "replay", Flag("loadSession"), Object("session");
    /// Reopening a session without its history.
    Resume: Agent, "resume", Object("sessionCapabilities.resume"), Object("session");
    /// Listing sessions.
    List: Agent, "list", Object("sessionCapabilities.list"), Object("session");
    /// Closing a session.
    Close: Agent, "close", Object("sessionCapabilities.close"), Object("session");
    /// Deleting a session.
    Delete: Agent, "delete", Object("sessionCapabilities.delete"), Object("session.delete");
    /// Naming a session.
    Title: Agent, "title", Object("sessionCapabilities.title"), Object("session.title");
    /// Further folders for a session.
    Directories: Agent, "directories", Object("sessionCapabilities.additionalDirectories"), Object("session.additionalDirectories");
    /// Adding to the system prompt.
    SystemPrompt: Agent, "system-prompt", Object("sessionCapabilities.systemPrompt"), Object("session.systemPrompt");
    /// Replacing the system prompt.
    SystemPromptOverride: Agent, "system-prompt-override", Object("sessionCapabilities.systemPrompt.mode.override"), Object("session.systemPrompt.mode.override");
    /// Images in a prompt.
    Image: Agent, "image", Flag("promptCapabilities.image"), Object("session.prompt.image");
    /// Audio in a prompt.
    Audio: Agent, "audio", Flag("promptCapabilities.audio"), Object("session.prompt.audio");
    /// Embedded resources in a prompt.
    EmbeddedContext: Agent, "embedded-context", Flag("promptCapabilities.embeddedContext"), Object("session.prompt.embeddedContext");
    /// MCP servers on stdio.
    McpStdio: Agent, "mcp-stdio", Always, Object("session.mcp.stdio");
    /// MCP servers on HTTP.
    McpHttp: Agent, "mcp-http", Flag("mcpCapabilities.http"), Object("session.mcp.http");
    /// MCP servers on server-sent events.
    McpSse: Agent, "mcp-sse", Flag("mcpCapabilities.sse"), Never;
    /// Telling whether the user is logged in.
    AuthStatus: Agent, "auth-status", Object("auth.status"), Object("auth.status");
    /// Logging out.
    Logout: Agent, "logout", Object("auth.logout"), WithLogin;
    /// Reading files for the agent.
    ReadFile: Client, "read-file", Flag("fs.readTextFile"), Never;
    /// Writing files for the agent.
    WriteFile: Client, "write-file", Flag("fs.writeTextFile"), Never;
    /// Running commands for the agent.
    Terminal: Client, "terminal", Flag("terminal"), Never;
    /// Logins that run in a terminal.
    TerminalLogin: Client, "terminal-login", Flag("auth.terminal"), Object("auth.terminal");
    /// Questions to the user, in some mode.
    Elicitation: Client, "elicitation", Object("elicitation"), Object("elicitation");
    /// Questions as a form.
    Form: Client, "form", Object("elicitation.form"), Object("elicitation.form");
    /// Questions as a web page.
    Url: Client, "url", Object("elicitation.url"), Object("elicitation.url");
    /// Plans with ids.
    Plan: Client, "plan", Object("plan"), Always;
    /// Child sessions.
    Subagents: Client, "subagents", Object("subagents"), Always;
    /// Notices.
    Notices: Client, "notices", Object("session.notices"), Always;
    /// Updates about compaction.
    Compaction: Client, "compaction", Object("session.compaction"), Always;
    /// Config options that are on or off.
    BooleanOptions: Client, "boolean-options", Object("session.configOptions.boolean"), Always;
}

impl Capability {
    /// Every capability of one side.
    pub fn all_of(side: Side) -> impl Iterator<Item = Self> {
        TABLE.iter().filter(move |row| row.1 == side).map(|row| row.0)
    }

    /// The capability that the table of rules calls so.
    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.2 == name).map(|row| row.0)
    }

    /// The side that has it or lacks it.
    pub fn side(self) -> Side {
        TABLE[self as usize].1
    }
}

impl Version {
    /// How this version treats a capability.
    pub fn support(self, of: Capability) -> Support {
        TABLE[of as usize].3[self as usize - 1]
    }

    /// What this version calls a capability: its path, or our own name if it has none.
    pub fn name_of(self, capability: Capability) -> &'static str {
        match self.support(capability) {
            WithLogin => "authMethods",
            support => support.path().unwrap_or(TABLE[capability as usize].2),
        }
    }

    /// The capabilities of a side that has just these features.
    pub fn advertise(self, features: impl IntoIterator<Item = Capability>) -> Value {
        let mut all = json!({});
        for support in features.into_iter().map(|feature| self.support(feature)) {
            let Some(path) = support.path() else { continue };
            let place = place(&mut all, path);
            if place.is_null() {
                *place = if matches!(support, Flag(_)) { json!(true) } else { json!({}) };
            }
        }
        all
    }

    /// The capabilities of an agent that has no optional feature, and says so where it can.
    pub fn advertise_none(self) -> Value {
        let mut all = self.advertise([Capability::Sessions]);
        for feature in Capability::all_of(Side::Agent) {
            if let Flag(path) = self.support(feature) {
                *place(&mut all, path) = json!(false);
            }
        }
        all
    }

    /// The capabilities of a side that has every feature.
    pub fn advertise_all(self, side: Side) -> Value {
        self.advertise(Capability::all_of(side))
    }
}

fn place<'a>(capabilities: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(capabilities, |place, key| &mut place[key])
}
