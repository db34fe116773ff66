//! Which of the agent's tools the mock has found for each job, and which calls it had to leave out.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::{IndexMap, IndexSet};

use super::{Server, lock};
use crate::conversation::Offered;
use crate::tools::samples;
use crate::{Call, Tools};

#[derive(Debug, Default)]
pub struct Found {
    /// The lists of tools that have been searched, each by a hash of its names.
    searched: HashSet<u64>,
    tools: IndexMap<&'static str, Option<String>>,
    left_out: IndexSet<&'static str>,
    warn: Option<fn(&str)>,
}

impl Found {
    /// Looks through one request's tools. Returns all that is known, if that has changed.
    pub fn search(&mut self, named: &Tools, offered: &[Offered]) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        offered.iter().for_each(|tool| tool.name.hash(&mut hasher));
        self.searched.insert(hasher.finish()).then_some(())?;
        let before = self.line();
        let name = |call: &Call| Some(named.resolve(call, offered).into_iter().next()?.name);
        for call in samples() {
            let known = self.tools.entry(call.job()).or_default();
            *known = known.take().or_else(|| name(&call));
        }
        self.line().filter(|line| Some(line) != before.as_ref())
    }

    /// Notes that a script's call had no tool, and returns that in words.
    pub fn leave_out(&mut self, job: &'static str) -> String {
        let words = format!("a call is left out, as no {job} tool is on offer");
        if let (true, Some(warn)) = (self.left_out.insert(job), self.warn) {
            warn(&words);
        }
        words
    }

    fn line(&self) -> Option<String> {
        let tools = self.tools.iter();
        let tools =
            tools.map(|(job, name)| format!("{job}: {}", name.as_deref().unwrap_or("none")));
        let mut line = tools.reduce(|all, tool| format!("{all}, {tool}"))?;
        if !self.left_out.is_empty() {
            let jobs: Vec<_> = self.left_out.iter().copied().collect();
            line += &format!("; calls left out: {}", jobs.join(", "));
        }
        Some(line)
    }
}

impl Server {
    /// The agent's tool for each job, and the jobs of the calls that were left out, in one line:
    /// `shell: Bash, read: Read, write: Write, plan: none, ...`. The names are the agent's own text.
    /// It is `None` until a script has been played.
    pub fn tools_found(&self) -> Option<String> {
        lock(&self.state.found).line()
    }

    /// Has `warn` told of the first call of each job that is left out.
    pub fn on_left_out(&self, warn: fn(&str)) {
        lock(&self.state.found).warn = Some(warn);
    }
}
