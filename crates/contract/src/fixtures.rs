//! The wire values in the built-in `steps.json`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Catalogue;

/// The fixtures that this build was made with.
pub fn fixtures() -> &'static Fixtures {
    static FIXTURES: LazyLock<Fixtures> = LazyLock::new(|| {
        Fixtures::deserialize(&Catalogue::builtin().fixtures).expect("steps.json has every fixture")
    });
    &FIXTURES
}

/// The values that programs send and expect.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fixtures {
    client: Value,
    agent: Value,
    /// The `modes` of a new session.
    pub modes: Value,
    config_options: Vec<Map<String, Value>>,
    /// What a permission request holds.
    pub permission: Permission,
    /// The file that the read steps use.
    pub fs_read_content: String,
    emit: Map<String, Value>,
    /// The extension methods.
    pub ext: Extension,
    meta: MetaEntry,
    /// Values that no enum of the schema has.
    pub unknown_enums: UnknownEnums,
    /// The option that `#config grouped` adds.
    pub grouped_config_option: Value,
    /// What elicitations ask and answer.
    pub elicitation: Elicitation,
    /// What has another shape in v2, or is new there.
    pub v2: V2Fixtures,
}

impl Fixtures {
    /// The params of `initialize` for the client of this language.
    pub fn initialize_request(&self, language: &str) -> Value {
        named(&self.client, "clientInfo", language)
    }

    /// The result of `initialize` for the agent of this language. `terminal_auth` says whether the
    /// client can run a terminal login.
    pub fn initialize_response(&self, language: &str, terminal_auth: bool) -> Value {
        let mut response = named(&self.agent, "agentInfo", language);
        let terminal = response.as_object_mut().and_then(|r| r.shift_remove("terminalAuthMethod"));
        if terminal_auth && let Some(methods) = response["authMethods"].as_array_mut() {
            methods.extend(terminal);
        }
        response
    }

    /// The options of a new session. `booleans` says whether the client supports boolean ones.
    pub fn config_options(&self, booleans: bool) -> Value {
        let options = self.config_options.iter().cloned();
        options
            .filter_map(|mut option| {
                (option.shift_remove("requires").is_none() || booleans).then_some(option)
            })
            .collect()
    }

    /// The update that `#emit <kind>` sends. That of `config_option_update` has words in place of
    /// the options, which depend on the session.
    pub fn update(&self, kind: &str) -> Option<Value> {
        let mut update = Map::from_iter([("sessionUpdate".to_owned(), kind.into())]);
        update.extend(self.emit.get(kind)?.as_object()?.clone());
        Some(update.into())
    }

    /// The `_meta` object of the meta steps.
    pub fn meta(&self) -> Map<String, Value> {
        Map::from_iter([(self.meta.key.clone(), self.meta.value.clone())])
    }
}

/// What has another shape in v2, or is new there.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct V2Fixtures {
    client: Value,
    /// The key of the prompt that is sent twice.
    pub idempotency_key: String,
}

impl V2Fixtures {
    /// The params of `initialize` for the client of this language.
    pub fn initialize_request(&self, language: &str) -> Value {
        named(&self.client, "info", language)
    }
}

fn named(fixture: &Value, info: &str, language: &str) -> Value {
    let mut fixture = fixture.clone();
    if let Value::String(name) = &mut fixture[info]["name"] {
        *name = name.replace("<lang>", language);
    }
    fixture
}

#[derive(Debug, Deserialize)]
struct MetaEntry {
    key: String,
    value: Value,
}

/// What a permission request holds, besides its session.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    /// What needs the permission.
    pub tool_call: Value,
    /// The choices.
    pub options: Value,
}

/// The extension methods that both sides serve.
#[derive(Debug, Deserialize)]
pub struct Extension {
    /// The request's method.
    pub method: String,
    /// The notification's method.
    pub notification: String,
    /// The params of both.
    pub params: Value,
    /// The request's result.
    pub result: Value,
}

/// Values that no enum of the schema has.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnknownEnums {
    /// A whole `tool_call` update.
    pub tool_call: Value,
    /// A whole `plan` update.
    pub plan: Value,
    /// A stop reason.
    pub stop_reason: String,
    /// A known role and an unknown one.
    pub audience: Vec<String>,
}

impl UnknownEnums {
    /// The audience with commas: whole, and without the unknown role, which the schema says to skip.
    pub fn audiences(&self) -> [String; 2] {
        [self.audience.join(","), self.audience[0].clone()]
    }
}

/// What elicitations ask and answer.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    /// A form request, without its mode and session.
    pub form: Value,
    /// The answer to it.
    pub form_answer: Value,
    /// A URL request, without its mode and session.
    pub url: Value,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_needs_a_capability_is_offered_only_with_it() {
        let methods =
            |terminal| fixtures().initialize_response("go", terminal)["authMethods"].take();
        assert_eq!(methods(false).get(1), None);
        assert_eq!(methods(true)[1]["type"], "terminal");
        assert_eq!(fixtures().config_options(false).get(1), None);
        assert_eq!(
            fixtures().config_options(true)[1],
            json!({"id": "verbose", "name": "Verbose", "type": "boolean", "currentValue": false})
        );
    }

    #[test]
    fn programs_are_named_after_their_language() {
        assert_eq!(fixtures().initialize_request("go")["clientInfo"]["name"], "interop-go-client");
    }
}
