//! The ways in which our agent answers `initialize` and `session/new`.

use serde_json::{Value, json};

/// No client can speak a version this high.
pub(super) const FOREIGN_VERSION: u16 = 77;
pub(super) const MODE: &str = "check";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Greeting {
    /// As most agents do, with no optional feature.
    Plain,
    /// With every optional member left out.
    Bare,
    /// With every capability.
    Full,
    /// With capabilities that no schema has.
    Future,
    /// With ways to log in, none of which is needed.
    Logins,
    /// With config options whose category is missing or unknown.
    OddCategories,
    /// With a config option of an unknown type.
    OddOptionType,
    /// With more messages in the same write as the result of `session/new`.
    Eager,
    /// With [`FOREIGN_VERSION`].
    Foreign,
    /// With no answer to `initialize`.
    Silent,
}

impl Greeting {
    /// The request whose answer makes the difference.
    pub fn shows_at(self) -> &'static str {
        match self {
            Self::OddCategories | Self::OddOptionType | Self::Eager => "session/new",
            _ => "initialize",
        }
    }

    /// The rule that it breaks on purpose, and a text that the offending frame holds.
    pub fn breaks(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Future => Some(("ext.4", "acpRunFuture")),
            Self::OddOptionType => Some(("schema.1", "acp_run_slider")),
            Self::Foreign => Some(("init.6", "protocolVersion")),
            _ => None,
        }
    }

    pub fn initialized(self, client_capabilities: &Value) -> Value {
        let version = if self == Self::Foreign { FOREIGN_VERSION } else { 1 };
        let info = json!({"name": "acp-run-check", "version": env!("CARGO_PKG_VERSION")});
        let mut result = json!({"protocolVersion": version, "agentInfo": info});
        if self == Self::Bare {
            return result;
        }
        let all = self == Self::Full;
        let mut capabilities = json!({
            "loadSession": all,
            "promptCapabilities": {"image": all, "audio": all, "embeddedContext": all},
            "mcpCapabilities": {"http": all, "sse": all},
        });
        let mut logins = Vec::new();
        match self {
            Self::Full => {
                capabilities["auth"] = json!({"logout": {}, "status": {}});
                capabilities["sessionCapabilities"] = json!({
                    "list": {}, "resume": {}, "close": {}, "delete": {}, "title": {},
                    "additionalDirectories": {}, "systemPrompt": {"mode": {"override": {}}},
                });
            }
            Self::Future => {
                capabilities["acpRunFuture"] = json!({"level": 3});
                capabilities["promptCapabilities"]["acpRunFuture"] = json!(true);
                capabilities["_meta"] = json!({"acp-run": {"custom": true}});
            }
            Self::Logins => {
                if client_capabilities["auth"]["terminal"] == true {
                    logins
                        .push(json!({"type": "terminal", "id": "in-terminal", "name": "Terminal"}));
                }
                logins.push(json!({"id": "no-login", "name": "Go on without a login"}));
            }
            _ => {}
        }
        result["agentCapabilities"] = capabilities;
        result["authMethods"] = logins.into();
        result
    }

    pub fn session(self, id: &str) -> Value {
        let modes =
            json!({"currentModeId": MODE, "availableModes": [{"id": MODE, "name": "Check"}]});
        match self {
            Self::Bare => json!({"sessionId": id}),
            _ => json!({"sessionId": id, "modes": modes, "configOptions": self.options()}),
        }
    }

    pub fn options(self) -> Value {
        let select = |id: &str, category: Option<&str>| {
            let choices = json!([{"value": "usual", "name": "Usual"}]);
            let mut option = json!({
                "id": id, "name": id, "type": "select", "currentValue": "usual", "options": choices,
            });
            if let Some(category) = category {
                option["category"] = category.into();
            }
            option
        };
        let mut options = vec![select("model", Some("model"))];
        match self {
            Self::OddCategories => {
                options.extend([select("pace", None), select("tone", Some("_acp_run_tone"))]);
            }
            Self::OddOptionType => options.push(json!({
                "id": "depth", "name": "depth", "category": "thought_level",
                "type": "acp_run_slider", "currentValue": 3,
            })),
            _ => {}
        }
        options.into()
    }
}
