//! The model's modes and config options.

use interop_protocol::{Capability, Version, merged};
use serde_json::{Value, json};

use super::connection::{Client, Refusal};
use super::methods::invalid;

const MODES: [&str; 2] = ["ask", "code"];
const MODELS: [&str; 2] = ["small", "large"];

pub(super) fn select(version: Version, id: &str, values: &[&str], current: &Value) -> Value {
    let options: Vec<_> =
        values.iter().map(|value| json!({"value": value, "name": value})).collect();
    version.option(id, "select", current.clone(), json!({"category": id, "options": options}))
}

impl Client {
    /// The `modes` and `configOptions` of a session, if it exists.
    pub fn settings(&self, id: &str) -> Option<Value> {
        let set = self.agent.with_session(id, |session| session.settings.clone())?;
        let value = |key: &str, default: Value| set.get(key).cloned().unwrap_or(default);
        let version = self.version();
        let mode = value("mode", MODES[0].into());
        let mut options = vec![
            select(version, "mode", &MODES, &mode),
            select(version, "model", &MODELS, &value("model", MODELS[0].into())),
        ];
        if self.offers(Capability::BooleanOptions) {
            let fast = value("fast", false.into());
            options.push(version.option("fast", "boolean", fast, Value::Null));
        }
        Some(merged(version.modes(&mode, &MODES), json!({"configOptions": options})))
    }

    pub async fn set_mode(&self, id: &str, mode: &Value) -> Result<Value, Refusal> {
        self.check(id, "mode", mode)?;
        if !self.has("mode-option-out-of-step") {
            let options = self.store(id, "mode", mode);
            let update = json!({"sessionUpdate": "config_option_update", "configOptions": options});
            self.update("update", id, update).await;
        }
        Ok(json!({}))
    }

    pub async fn set_option(&self, id: &str, params: &Value) -> Result<Value, Refusal> {
        let (option, value) = (params["configId"].as_str().unwrap_or_default(), &params["value"]);
        self.check(id, option, value)?;
        let mut options = self.store(id, option, value);
        if let Some(update) = self.version().mode_update(value).filter(|_| option == "mode") {
            self.update("update", id, update).await;
        }
        if let Some(all) =
            options.as_array_mut().filter(|_| self.has("returns-only-changed-option"))
        {
            all.retain(|it| it[self.version().option_id_key()] == option);
        }
        Ok(json!({"configOptions": options}))
    }

    fn check(&self, id: &str, option: &str, value: &Value) -> Result<(), Refusal> {
        self.require_active(id)?;
        let is_valid = match option {
            "mode" => MODES.iter().any(|mode| value == mode),
            "model" => MODELS.iter().any(|model| value == model),
            _ => option == "fast" && value.is_boolean(),
        };
        is_valid.then_some(()).ok_or(invalid("setting"))
    }

    /// Sets an option, and returns them all.
    fn store(&self, id: &str, option: &str, value: &Value) -> Value {
        self.agent.with_session(id, |it| it.settings.insert(option.to_owned(), value.clone()));
        self.settings(id).unwrap_or_default()["configOptions"].take()
    }
}
