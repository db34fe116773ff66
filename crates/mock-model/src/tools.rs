//! Turns a script's calls into calls of the tools that one agent has.

use interop_input::fill;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::conversation::Offered;
use crate::schema::Schema;
use crate::{Call, shape};

/// An agent's tools for the usual jobs. One that is not named is looked for in each request.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// Runs `${command}`.
    pub shell: Option<Tool>,
    /// Reads the file at `${path}`.
    pub read: Option<Tool>,
    /// Writes `${text}` to the file at `${path}`.
    pub write: Option<Tool>,
    /// Gives a subagent the `${task}`.
    pub delegate: Option<Tool>,
    /// Sets down the list of `${steps}`.
    pub plan: Option<Tool>,
    /// Asks the user the `${question}`, with the list of `${choices}`.
    pub ask: Option<Tool>,
}

/// A call of an agent's tool.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The name under which the agent offers it to the model.
    pub name: String,
    /// Its arguments. If a preset gives none, they follow from the tool's schema.
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// The group that the request offers it in, which a call must repeat.
    #[serde(skip)]
    pub(crate) namespace: Option<String>,
}

/// How long a shell tool that has no background mode waits before it leaves a command running.
const YIELD_MS: u32 = 250;

/// A call for each job.
pub(crate) fn samples() -> [Call; 6] {
    let text = || "a".to_owned();
    [
        Call::Shell(text()),
        Call::Read(text()),
        Call::Write { path: text(), text: text() },
        Call::Plan(vec![text()]),
        Call::Ask(text()),
        Call::Delegate(text()),
    ]
}

impl Tools {
    /// The tools that are named, each with its key and the variables that it may use.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &Tool, Value)> {
        samples().into_iter().filter_map(|call| self.named(&call))
    }

    fn named(&self, call: &Call) -> Option<(&'static str, &Tool, Value)> {
        let (key, tool, variables) = match call {
            Call::Shell(command) | Call::Background(command) => {
                ("shell", &self.shell, json!({"command": command}))
            }
            Call::Read(path) => ("read", &self.read, json!({"path": path})),
            Call::Write { path, text } => {
                ("write", &self.write, json!({"path": path, "text": text}))
            }
            Call::Delegate(task) => ("delegate", &self.delegate, json!({"task": task})),
            Call::Plan(steps) => ("plan", &self.plan, json!({"steps": steps})),
            Call::Ask(question) => {
                ("ask", &self.ask, json!({"question": question, "choices": Call::CHOICES}))
            }
            Call::Tool { .. } => return None,
        };
        Some((key, tool.as_ref()?, variables))
    }

    /// The calls that do the job. There is none if the agent has no tool for it.
    pub(crate) fn resolve(&self, call: &Call, offered: &[Offered]) -> Vec<Tool> {
        let mut tools = match (self.choose(call, offered), call) {
            (Some(tool), _) => vec![tool],
            (None, Call::Plan(steps)) => shape::step_by_step(steps, offered).unwrap_or_default(),
            (None, Call::Write { path, text }) => {
                let [quoted_path, quoted_text] = [path, text].map(|word| shell_words::quote(word));
                let command = Call::Shell(format!("printf %s {quoted_text} > {quoted_path}"));
                // A patch comes last: it may not replace a file, or keep the end of its last line.
                let tool = self.choose(&command, offered);
                tool.or_else(|| shape::patch(path, text, offered)).into_iter().collect()
            }
            (None, _) => Vec::new(),
        };
        for tool in &mut tools {
            let declared = offered.iter().find(|declared| declared.name == tool.name);
            tool.namespace = declared.and_then(|it| it.namespace).map(String::from);
            if let (Call::Background(_), Some(shell)) = (call, declared) {
                let flags = ["run_in_background", "is_background", "background"];
                let flags = flags.into_iter().map(|key| (key, true.into()));
                tool.add_known(shell, flags.chain([("yield_time_ms", YIELD_MS.into())]));
            }
        }
        tools
    }

    fn choose(&self, call: &Call, offered: &[Offered]) -> Option<Tool> {
        if let Call::Tool { name, arguments } = call {
            return Some(Tool {
                name: name.clone(),
                arguments: arguments.clone(),
                namespace: None,
            });
        }
        let Some((_, named, variables)) = self.named(call) else {
            return by_shape(call, offered, false);
        };
        let declared = offered.iter().find(|declared| declared.name == named.name);
        let found = match declared {
            Some(_) if !named.arguments.is_empty() => None,
            Some(declared) => by_shape(call, &[*declared], true),
            None => by_shape(call, offered, false),
        };
        found.or_else(|| {
            let filled =
                named.arguments.iter().map(|(key, it)| (key.clone(), fill(it, &variables)));
            Some(Tool { arguments: filled.collect(), ..named.clone() })
        })
    }
}

fn by_shape(call: &Call, offered: &[Offered], is_chosen: bool) -> Option<Tool> {
    let mut tool = shape::find(call, offered, is_chosen)?;
    let declared = offered.iter().find(|declared| declared.name == tool.name)?;
    if let Call::Shell(_) | Call::Background(_) = call {
        // A shell with a sandbox of its own asks the client only about a command that leaves it.
        let leaving = [
            ("sandbox_permissions", "require_escalated".into()),
            ("justification", "Run a command".into()),
        ];
        tool.add_known(declared, leaving);
    }
    Some(tool)
}

impl Tool {
    /// Adds those of these arguments that the tool declares.
    fn add_known(
        &mut self,
        declared: &Offered,
        arguments: impl IntoIterator<Item = (&'static str, Value)>,
    ) {
        let forms = Schema::new(declared.parameters).forms(declared.parameters);
        let is_known = |key: &str| forms.iter().any(|form| form.properties().contains_key(key));
        let known = arguments.into_iter().filter(|(key, _)| is_known(key));
        self.arguments.extend(known.map(|(key, value)| (key.to_owned(), value)));
    }
}
