//! The shapes that a recording may have.

use std::fmt;

/// What wrote a recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// `acp-run` itself.
    Transcript,
    /// "Copy All Messages" in Zed's view of ACP logs.
    Zed,
    /// `acp-transport.log` of a JetBrains IDE.
    JetBrains,
    /// The traffic channel of vscode-acp.
    VsCode,
    /// `acp-traffic-save-to` of acp.el.
    Emacs,
    /// The RPC log of CodeCompanion.
    CodeCompanion,
    /// The log of Toad.
    Toad,
    /// A browser's export of its WebSocket traffic.
    Har,
    /// Messages with nothing to say who sent them, as `acpx --format json` prints.
    Plain,
}

impl Shape {
    /// Every shape, each with how to tell it.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Transcript, "from tap or --transcript"),
        (Self::Zed, "objects with `_direction`"),
        (Self::JetBrains, "`OUT:` or `IN:`, then JSON"),
        (Self::VsCode, "`CLIENT → AGENT`, then JSON"),
        (Self::Emacs, "lists with `:direction`"),
        (Self::CodeCompanion, "`Sent:` or `Received:`, then JSON"),
        (Self::Toad, "`[client]` and `[agent]` lines"),
        (Self::Har, "with `_webSocketMessages`"),
        (Self::Plain, "of both sides, or of the agent alone"),
    ];
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Transcript => "an acp-run transcript",
            Self::Zed => "a Zed log",
            Self::JetBrains => "a JetBrains acp-transport.log",
            Self::VsCode => "a vscode-acp log",
            Self::Emacs => "an acp.el traffic file",
            Self::CodeCompanion => "a CodeCompanion RPC log",
            Self::Toad => "a Toad log",
            Self::Har => "a HAR file",
            Self::Plain => "bare JSON-RPC messages",
        })
    }
}
