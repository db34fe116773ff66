//! The format of a provider's scenario files.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interop_engine::Expectation;
use interop_input::{Document, InputError};
use serde::Deserialize;
use serde_json::{Value, json};

/// One run of a provider, and what has to come of it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a scenario")]
pub(crate) struct Scenario {
    pub name: String,
    #[serde(default, rename = "description")]
    _description: Option<String>,
    #[serde(default = "usual_timeout")]
    timeout_ms: NonZeroU32,
    #[serde(default)]
    method: Method,
    #[serde(default)]
    pub requires_capabilities: Vec<String>,
    #[serde(default)]
    pub skip_if_capabilities: Vec<String>,
    request: Request,
    #[serde(default)]
    expected_notifications: Vec<Notification>,
    #[serde(default)]
    pub expected_response: Response,
    pub cancel_after_ms: Option<u32>,
    #[serde(default)]
    mock: Mock,
    /// Accepted, though others are always allowed.
    #[serde(default, rename = "allow_extra_notifications")]
    _allow_extra_notifications: bool,
}

fn usual_timeout() -> NonZeroU32 {
    const { NonZeroU32::new(10_000).unwrap() }
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    #[default]
    Run,
    Resume,
}

/// What a provider is asked.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub prompt: String,
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    pub cwd: Option<PathBuf>,
    pub session_id: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Notification {
    kind: Event,
    contains: Option<String>,
    name: Option<String>,
    recoverable: Option<bool>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Output,
    Thinking,
    ToolCall,
    ToolResult,
    Error,
}

/// What the result of the run has to be.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Response {
    pub output_contains: Option<String>,
    pub min_output_len: Option<usize>,
    pub exit_code: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Mock {
    mock_scenario: Option<String>,
    /// Accepted, though all the mocks are always there.
    #[serde(default, rename = "tool")]
    _tool: Option<String>,
}

impl Scenario {
    /// The built-in ones, each with this limit.
    pub fn built_in(limit: Duration) -> Vec<Self> {
        let document =
            Document::new(Path::new("provider.yaml"), include_str!("../data/provider.yaml"));
        let all: Vec<Self> = document.parse().expect("the built-in scenarios are valid");
        let timeout_ms = limit.as_millis().try_into().ok().and_then(NonZeroU32::new);
        all.into_iter()
            .map(|it| Self { timeout_ms: timeout_ms.unwrap_or(it.timeout_ms), ..it })
            .collect()
    }

    /// Those of these files and folders, by name.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>, InputError> {
        let mut all = BTreeMap::<String, (PathBuf, Self)>::new();
        for path in paths {
            for file in interop_input::documents_at(path)? {
                let document = Document::read(&file)?;
                document.require_values(false)?;
                let scenario: Self = document.parse()?;
                let name = document.root().key("name");
                if scenario.name.trim().is_empty() {
                    return Err(name.error("the name is empty"));
                }
                if let Some((other, _)) = all.insert(scenario.name.clone(), (file, scenario)) {
                    return Err(name.error(format!("{} has the same name", other.display())));
                }
            }
        }
        Ok(all.into_values().map(|(_, scenario)| scenario).collect())
    }

    pub fn limit(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.get().into())
    }

    /// The name of the script that the mocks play.
    pub fn script(&self) -> &str {
        let named = self.request.env.get("MOCK_SCENARIO").or(self.mock.mock_scenario.as_ref());
        named.unwrap_or(&self.name)
    }

    /// The method and parameters of its request, for a plugin that works in `folder`.
    pub fn call(&self, folder: &Path) -> (&'static str, Value) {
        let method = match self.method {
            Method::Run => "agent/run",
            Method::Resume => "agent/resume",
        };
        (method, self.request.params(self.script(), folder, self.limit()))
    }

    /// Its notifications, in the engine's terms.
    pub fn expectations(&self) -> Vec<Expectation> {
        self.expected_notifications.iter().map(Notification::expectation).collect()
    }
}

impl Request {
    pub fn params(&self, script: &str, folder: &Path, limit: Duration) -> Value {
        let cwd = self.cwd.as_ref().and_then(|cwd| std::path::absolute(cwd).ok());
        let mut params = json!({
            "prompt": self.prompt,
            "cwd": cwd.as_deref().unwrap_or(folder).to_string_lossy(),
            "env": self.env,
            "timeout_secs": limit.as_secs().max(1),
        });
        params["env"]["MOCK_SCENARIO"] = script.into();
        let optional = [
            ("model", &self.model),
            ("system_prompt", &self.system_prompt),
            ("session_id", &self.session_id),
        ];
        for (key, value) in optional {
            if let Some(value) = value {
                params[key] = value.as_str().into();
            }
        }
        params
    }
}

impl Notification {
    fn expectation(&self) -> Expectation {
        let method = match self.kind {
            Event::Output => "agent/output",
            Event::Thinking => "agent/thinking",
            Event::ToolCall => "agent/toolCall",
            Event::ToolResult => "agent/toolResult",
            Event::Error => "agent/error",
        };
        let fields = [("name", json!(self.name)), ("recoverable", json!(self.recoverable))];
        let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
        Expectation {
            kind: method.to_owned(),
            fields: fields.map(|(key, value)| (key.to_owned(), value)).collect(),
            contains: self.contains.clone().filter(|text| !text.is_empty()),
            ..Expectation::default()
        }
    }
}
