//! `initialize`: building each side's part, and reading it.

use interop_transcript::Side;
use serde_json::{Value, json};

use crate::{Call, Capability, Support, Version, method};

impl Version {
    /// The key under which a side gives its name and version.
    pub fn info_key(self, side: Side) -> &'static str {
        match (self, side) {
            (Self::V1, Side::Agent) => "agentInfo",
            (Self::V1, Side::Client) => "clientInfo",
            (Self::V2, _) => "info",
        }
    }

    /// The key under which a side gives its capabilities.
    pub fn capabilities_key(self, side: Side) -> &'static str {
        match (self, side) {
            (Self::V1, Side::Agent) => "agentCapabilities",
            (Self::V1, Side::Client) => "clientCapabilities",
            (Self::V2, _) => "capabilities",
        }
    }

    /// The key of a login method's id, in `authMethods`.
    pub fn login_id_key(self) -> &'static str {
        match self {
            Self::V1 => "id",
            Self::V2 => "methodId",
        }
    }

    /// The request of a client of ours with this name.
    pub fn initialize(self, name: &str, capabilities: Value) -> Call {
        (method::INITIALIZE, self.greeting(Side::Client, name, capabilities))
    }

    /// The result of an agent of ours with this name. Null capabilities are left out.
    pub fn initialized(self, name: &str, capabilities: Value) -> Value {
        self.greeting(Side::Agent, name, capabilities)
    }

    /// An entry of `authMethods` that the client logs in with by a request.
    pub fn login_method(self, id: &str, name: &str) -> Value {
        match self {
            Self::V1 => json!({"id": id, "name": name}),
            Self::V2 => json!({"type": "agent", "methodId": id, "name": name}),
        }
    }

    /// An entry of `authMethods` that the user logs in with in a terminal.
    pub fn terminal_login(self, id: &str, name: &str, args: &[&str]) -> Value {
        json!({"type": "terminal", self.login_id_key(): id, "name": name, "args": args})
    }

    fn greeting(self, side: Side, name: &str, capabilities: Value) -> Value {
        let mut greeting = json!({"protocolVersion": self.number()});
        if !capabilities.is_null() {
            greeting[self.capabilities_key(side)] = capabilities;
        }
        greeting[self.info_key(side)] = json!({"name": name, "version": env!("CARGO_PKG_VERSION")});
        greeting
    }
}

/// What one side said of itself in a handshake. It may be malformed.
#[derive(Debug, Clone)]
pub struct Offer {
    /// The version in whose terms it is read.
    pub version: Version,
    side: Side,
    greeting: Value,
}

/// A way to log in.
#[derive(Debug, Clone, Copy)]
pub struct Login<'a> {
    /// What the client names it by.
    pub id: &'a str,
    /// The user runs it in a terminal, and no request may name it.
    pub is_terminal: bool,
    /// The whole entry.
    pub entry: &'a Value,
}

impl Offer {
    /// Reads the parameters of a client's `initialize`, or an agent's result.
    pub fn new(version: Version, side: Side, greeting: Value) -> Self {
        Self { version, side, greeting }
    }

    /// Whether the side has this feature.
    pub fn has(&self, capability: Capability) -> bool {
        match self.version.support(capability) {
            Support::Flag(path) | Support::Object(path) => self.has_path(path),
            Support::WithLogin => self.logins().next().is_some(),
            Support::Always => true,
            Support::Never => false,
        }
    }

    /// Whether its capabilities have `true` or an object at this dotted path.
    pub fn has_path(&self, path: &str) -> bool {
        let capabilities = &self.greeting[self.version.capabilities_key(self.side)];
        let value = path.split('.').fold(capabilities, |value, key| &value[key]);
        value.is_object() || value == true
    }

    /// The name that it gave, or an empty one.
    pub fn name(&self) -> &str {
        self.greeting[self.version.info_key(self.side)]["name"].as_str().unwrap_or_default()
    }

    /// An agent's ways to log in.
    pub fn logins(&self) -> impl Iterator<Item = Login<'_>> {
        self.greeting["authMethods"].as_array().into_iter().flatten().filter_map(|entry| {
            let id = entry[self.version.login_id_key()].as_str()?;
            Some(Login { id, is_terminal: entry["type"] == "terminal", entry })
        })
    }

    /// The ids of those that a request may name.
    pub fn login_ids(&self) -> Vec<&str> {
        self.logins().filter(|login| !login.is_terminal).map(|login| login.id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_advertised_is_read_back_and_nothing_else() {
        for version in Version::ALL {
            for side in [Side::Agent, Side::Client] {
                for feature in Capability::all_of(side) {
                    let Some(path) = version.support(feature).path() else { continue };
                    let offer = |all| Offer::new(version, side, version.greeting(side, "", all));
                    assert!(offer(version.advertise([feature])).has(feature), "{path}");
                    assert!(offer(version.advertise_all(side)).has(feature), "{path}");
                    assert!(!offer(version.advertise([])).has(feature), "{path}");
                }
            }
        }
    }
}
