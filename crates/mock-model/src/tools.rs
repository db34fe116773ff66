//! Turns a script's calls into calls of the tools that one agent has.

use interop_input::fill;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Call;
use crate::conversation::Offered;
use crate::schema::required_members;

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
}

/// A call of an agent's tool.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The name under which the agent offers it to the model.
    pub name: String,
    /// Its arguments.
    pub arguments: Map<String, Value>,
    /// The group that the request offers it in, which a call must repeat.
    #[serde(skip)]
    pub(crate) namespace: Option<String>,
}

/// How to know the tool for a job.
struct Job {
    /// Its name has one of these in it.
    words: &'static [&'static str],
    /// For each value that the job takes: its variable, and the names that tools give it.
    takes: &'static [(&'static str, &'static [&'static str])],
}

const PATH: (&str, &[&str]) = ("path", &["path", "file_path", "filePath", "absolute_path"]);
const SHELL: Job = Job {
    words: &["shell", "bash", "exec", "command", "terminal"],
    takes: &[("command", &["command", "cmd"])],
};
const READ: Job = Job { words: &["read"], takes: &[PATH] };
const WRITE: Job = Job { words: &["write"], takes: &[PATH, ("text", &["content", "text"])] };
const DELEGATE: Job = Job {
    words: &["task", "agent", "delegate"],
    takes: &[("task", &["prompt", "message", "task"])],
};

/// How long a shell tool that has no background mode waits before it leaves a command running.
const YIELD_MS: u32 = 250;

impl Tools {
    /// The tools that are named, each with its job and the variables that it may use.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &Tool, Vec<&str>)> {
        [
            ("shell", &self.shell, SHELL),
            ("read", &self.read, READ),
            ("write", &self.write, WRITE),
            ("delegate", &self.delegate, DELEGATE),
        ]
        .into_iter()
        .filter_map(|(name, tool, job)| Some((name, tool.as_ref()?, job.variables().collect())))
    }

    /// `None` if the agent has no tool for the job.
    pub(crate) fn resolve(&self, call: &Call, offered: &[Offered]) -> Option<Tool> {
        let mut tool = self.choose(call, offered)?;
        if let Some(declared) = offered.iter().find(|declared| declared.name == tool.name) {
            tool.namespace = declared.namespace.map(String::from);
            if let Call::Background(_) = call {
                tool.arguments.extend(detaching(declared));
            }
        }
        Some(tool)
    }

    fn choose(&self, call: &Call, offered: &[Offered]) -> Option<Tool> {
        match call {
            Call::Shell(command) | Call::Background(command) => {
                SHELL.call(&self.shell, offered, &[command])
            }
            Call::Delegate(task) => DELEGATE.call(&self.delegate, offered, &[task]),
            Call::Read(path) => READ.call(&self.read, offered, &[path]),
            Call::Write { path, text } => {
                WRITE.call(&self.write, offered, &[path, text]).or_else(|| {
                    let [path, text] = [path, text].map(|word| shell_words::quote(word));
                    self.choose(&Call::Shell(format!("printf %s {text} > {path}")), offered)
                })
            }
            Call::Tool { name, arguments } => {
                Some(Tool { name: name.clone(), arguments: arguments.clone(), namespace: None })
            }
        }
    }
}

/// The arguments with which this shell tool leaves its command running.
fn detaching(shell: &Offered) -> impl Iterator<Item = (String, Value)> {
    let flags = ["run_in_background", "is_background", "background"].map(|key| (key, true.into()));
    let known = flags.into_iter().chain([("yield_time_ms", YIELD_MS.into())]);
    let taken = known.filter(|(key, _)| shell.parameters["properties"].get(key).is_some());
    taken.map(|(key, value)| (key.to_owned(), value))
}

impl Job {
    fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.takes.iter().map(|(variable, _)| *variable)
    }

    fn call(&self, named: &Option<Tool>, offered: &[Offered], values: &[&str]) -> Option<Tool> {
        let tool = named.clone().or_else(|| offered.iter().find_map(|tool| self.fit(tool)))?;
        let variables: Value = self.variables().zip(values.to_vec()).collect();
        let arguments = tool.arguments.iter().map(|(key, it)| (key.clone(), fill(it, &variables)));
        Some(Tool { arguments: arguments.collect(), ..tool })
    }

    fn fit(&self, tool: &Offered) -> Option<Tool> {
        let name = tool.name.to_lowercase();
        self.words.iter().find(|word| name.contains(**word))?;
        let is_text = |key: &&&str| {
            let kind = tool.parameters["properties"][**key]["type"].as_str();
            kind.is_some_and(|kind| kind.eq_ignore_ascii_case("string"))
        };
        let mut arguments = required_members(tool.parameters);
        for (variable, keys) in self.takes {
            let key = keys.iter().find(is_text)?;
            arguments.insert((*key).to_owned(), format!("${{{variable}}}").into());
        }
        Some(Tool { name: tool.name.to_owned(), arguments, namespace: None })
    }
}
