//! Finds an agent's tool for a job by the shape of its schema. Names decide between tools of one
//! shape, such as those that read, list and delete a path.

mod arguments;
mod jobs;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use self::arguments::{Arguments, Writer};
use self::jobs::{AGENT_KINDS, Content, Job, PLAN, Slot, WRITE};
use crate::conversation::Offered;
use crate::schema::Schema;
use crate::{Call, Tool};

/// The call of the tool that fits best. A tool that `is_chosen` needs only the right shape.
pub fn find(call: &Call, offered: &[Offered], is_chosen: bool) -> Option<Tool> {
    let list: Vec<&str> = match call {
        Call::Plan(steps) => steps.iter().map(String::as_str).collect(),
        _ => Call::CHOICES.to_vec(),
    };
    let (job, slots) = Job::of(call, &list)?;
    let fitting = offered.iter().filter_map(|tool| {
        let arguments = writer(&job, tool).object(tool.parameters, &slots, 0)?;
        let rank = rank(&job, tool.name, &arguments).or(is_chosen.then(Default::default))?;
        Some((rank, tool, arguments.members))
    });
    let (_, tool, arguments) = fitting.min_by_key(|(rank, ..)| *rank)?;
    Some(calling(tool, arguments))
}

/// One call for each step, if the agent builds its plan so.
pub fn step_by_step(steps: &[String], offered: &[Offered]) -> Option<Vec<Tool>> {
    offered.iter().find_map(|tool| {
        let words = words(tool.name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let writer = writer(&PLAN, tool);
        let form = writer.schema.forms(tool.parameters).into_iter().next()?;
        let starts_work = form.properties().contains_key("prompt");
        (has(&["task", "todo"]) && has(&["create", "add"]) && !starts_work).then_some(())?;
        let call = |(at, step): (usize, &String)| {
            Some(calling(tool, writer.entry(&form, at, step)?.as_object()?.clone()))
        };
        steps.iter().enumerate().map(call).collect()
    })
}

/// A call that adds a file, for a tool that takes the patches of OpenAI's models.
pub fn patch(path: &str, text: &str, offered: &[Offered]) -> Option<Tool> {
    let tool = offered.iter().find(|tool| words(tool.name) == ["apply", "patch"])?;
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
    let names = &["input", "patch", "patchtext"];
    let slot = Slot { names, value: Content::Text(&patch), is_optional: false };
    Some(calling(tool, writer(&WRITE, tool).object(tool.parameters, &[slot], 0)?.members))
}

fn writer<'a>(job: &'a Job, tool: &Offered<'a>) -> Writer<'a> {
    Writer { schema: Schema::new(tool.parameters), job, description: tool.description }
}

fn calling(tool: &Offered, arguments: Map<String, Value>) -> Tool {
    Tool { name: tool.name.to_owned(), arguments, namespace: None }
}

/// How well a tool that takes the call's values suits the job. The lowest is the best.
fn rank(job: &Job, name: &str, arguments: &Arguments) -> Option<(bool, usize, usize, usize)> {
    let Arguments { names, filled, action, made_up, .. } = arguments;
    let words = words(name);
    let is_named = |wanted: &&str| words.iter().any(|word| word == wanted);
    let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    // A description is a subagent's task only if the tool also asks which subagent.
    let only_describes = filled == &["description"] && !has(AGENT_KINDS);
    if only_describes || action.is_none() && job.other_words.iter().any(is_named) {
        return None;
    }
    let word = job.words.iter().position(is_named).or(*action);
    let word = word.or((has(job.signs) && *made_up == 0).then_some(job.words.len()))?;
    // The agent's own tool comes before one of an MCP server.
    Some((is_named(&"mcp"), word, *made_up, words.len()))
}

/// The words of a name in any style, in lower case.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid pattern"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}
