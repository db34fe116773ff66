//! The ways in which our agent answers `initialize` and `session/new`.

use interop_protocol::{Capability, Offer, Version, merged, method};
use interop_transcript::Side;
use serde_json::{Value, json};

/// No client can speak a version this high.
pub(super) const FOREIGN_VERSION: u16 = 77;
const NAME: &str = "acp-run-check";
pub(super) const MODE: &str = "check";
/// The id and name of a login method that needs no user.
pub(super) const SAVED_LOGIN: (&str, &str) = ("saved-token", "Saved token");
/// The message of every error by which our agent fails on purpose.
pub(super) const FAILURE: &str = "AcpRunCheckFailure";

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
    /// With version 1, to a client that asks for a later one.
    Older,
    /// As [`Plain`](Self::Plain), but a prompt gets no echo, result or state until a case sends those.
    Unhurried,
    /// With no answer to `initialize`.
    Silent,
    /// With error -32000 for `session/new` until the client has logged in by [`SAVED_LOGIN`].
    Locked,
    /// With an error for every `session/new`.
    Failing,
    /// With an earlier session to list and load.
    Returning,
    /// With such a session, whose load gets this error.
    Forgetful(i64),
    /// With an update before the result of `session/new`.
    Early,
    /// With the changes of its [`Opening`].
    Shaped,
}

/// A greeting, and changes to the results of `initialize` and `session/new`.
#[derive(Debug, Clone)]
pub(super) struct Opening {
    pub greeting: Greeting,
    /// An object with a member for each method. See [`overlaid`].
    pub changes: Value,
}

impl From<Greeting> for Opening {
    fn from(greeting: Greeting) -> Self {
        Self { greeting, changes: json!({}) }
    }
}

/// `value` with the members of `changes`, at any depth. A list is added to, unless the new one is
/// empty. `has_replaced` is set if anything was lost.
pub(super) fn overlaid(value: Value, changes: &Value, has_replaced: &mut bool) -> Value {
    match (value, changes) {
        (Value::Object(mut members), Value::Object(changes)) => {
            for (key, change) in changes {
                let new = match members.get_mut(key) {
                    Some(old) => overlaid(old.take(), change, has_replaced),
                    None => change.clone(),
                };
                members.insert(key.clone(), new);
            }
            members.into()
        }
        (Value::Array(items), Value::Array(more)) if !items.is_empty() && !more.is_empty() => {
            [&items[..], more].concat().into()
        }
        (old, new) => {
            *has_replaced |= old != *new;
            new.clone()
        }
    }
}

impl Greeting {
    /// The request whose answer makes the difference.
    pub fn shows_at(self) -> &'static str {
        match self {
            Self::OddCategories
            | Self::OddOptionType
            | Self::Eager
            | Self::Early
            | Self::Failing => method::NEW_SESSION,
            _ => method::INITIALIZE,
        }
    }

    /// The rule that it breaks on purpose, and a text that the offending frame holds.
    pub fn breaks(self, version: Version) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Future => Some(("ext.4", "acpRunFuture")),
            Self::OddOptionType => Some(("schema.1", "acp_run_slider")),
            Self::Foreign if version == Version::V1 => Some(("init.6", "protocolVersion")),
            Self::Foreign => Some(("version.1", "protocolVersion")),
            Self::Early => Some(("session.9", "availableCommands")),
            Self::Shaped => Some(("init.8", "protocolVersion")),
            _ => None,
        }
    }

    /// The code with which it refuses to load its earlier session.
    pub fn load_error(self) -> Option<i64> {
        if let Self::Forgetful(code) = self { Some(code) } else { None }
    }

    pub fn initialized(self, client: &Offer) -> Value {
        let version = client.version;
        let mut capabilities = match self {
            Self::Bare if version == Version::V1 => return version.initialized(NAME, Value::Null),
            Self::Full => version.advertise_all(Side::Agent),
            Self::Returning | Self::Forgetful(_) => version.advertise([
                Capability::Sessions,
                Capability::Replay,
                Capability::Resume,
                Capability::List,
            ]),
            _ => version.advertise_none(),
        };
        let mut logins = Vec::new();
        if self == Self::Future {
            capabilities["acpRunFuture"] = json!({"level": 3});
            capabilities["_meta"] = json!({"dev.acp-run/custom": true});
            // And one beside those for the content of a prompt.
            let parents =
                version.name_of(Capability::Image).split('.').filter(|key| *key != "image");
            parents.fold(&mut capabilities, |it, key| &mut it[key])["acpRunFuture"] = json!(true);
        } else if self == Self::Logins {
            let in_terminal = version.terminal_login("in-terminal", "Terminal", &[]);
            logins.extend(client.has(Capability::TerminalLogin).then_some(in_terminal));
            logins.push(version.login_method("no-login", "Go on without a login"));
        } else if self == Self::Locked {
            logins.push(version.login_method(SAVED_LOGIN.0, SAVED_LOGIN.1));
        }
        let mut result = version.initialized(NAME, capabilities);
        result["authMethods"] = logins.into();
        if self == Self::Foreign {
            result["protocolVersion"] = FOREIGN_VERSION.into();
        }
        result
    }

    pub fn session(self, version: Version, id: &str) -> Value {
        match self {
            Self::Bare => json!({"sessionId": id}),
            _ => merged(
                json!({"sessionId": id, "configOptions": self.options(version)}),
                version.modes(&MODE.into(), &[MODE]),
            ),
        }
    }

    pub fn options(self, version: Version) -> Value {
        let select = |id: &str, category: Option<&str>| {
            let mut more = json!({"options": [{"value": "usual", "name": "Usual"}]});
            if let Some(category) = category {
                more["category"] = category.into();
            }
            version.option(id, "select", json!("usual"), more)
        };
        let mut options = vec![select("model", Some("model"))];
        match self {
            Self::OddCategories => {
                options.extend([select("pace", None), select("tone", Some("_acp_run_tone"))])
            }
            Self::OddOptionType => {
                let more = json!({"category": "thought_level"});
                options.push(version.option("depth", "acp_run_slider", json!(3), more));
            }
            _ => {}
        }
        options.into()
    }
}
