//! What the tool for each job looks like. Names of members are in lower case, with no `_` or `-`.

use crate::Call;

type Words = &'static [&'static str];

/// How to know the tool for a job.
pub struct Job {
    /// Words that speak for a tool, in its name or among the actions that it offers. The best first.
    pub words: Words,
    /// A tool with one of these words in its name does something else.
    pub other_words: Words,
    /// One of these members shows the job even if the tool's name does not.
    pub signs: Words,
}

/// A value of a call, and the names of the members that may take it. The best first.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub names: Words,
    pub value: Content<'a>,
    pub is_optional: bool,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Text(&'a str),
    /// A line for a shell.
    Command(&'a str),
    /// Each is a text, or an object with the text in one of [`LABELS`].
    List(&'a [&'a str]),
}

const PATHS: Words = &[
    "filepath",
    "path",
    "absolutepath",
    "filename",
    "file",
    "targetfile",
    "relativepath",
    "filepaths",
    "paths",
    "files",
];
const CONTENTS: Words = &["content", "contents", "filetext", "text", "filecontent", "body", "data"];
const COMMANDS: Words = &[
    "command",
    "cmd",
    "commands",
    "commandline",
    "shellcommand",
    "cmds",
    "argv",
    "script",
    "line",
];
const STEPS: Words =
    &["todos", "todolist", "plan", "steps", "tasks", "items", "entries", "checklist"];
const QUESTIONS: Words = &["question", "questions", "prompt", "message", "text", "query"];
const CHOICES: Words = &["options", "choices", "suggestions", "answers", "followup"];
const TASKS: Words = &[
    "prompt",
    "task",
    "message",
    "instructions",
    "instruction",
    "objective",
    "goal",
    "request",
    "query",
    "tasks",
    "description",
];
pub const LABELS: Words = &[
    "content",
    "step",
    "label",
    "title",
    "subject",
    "text",
    "task",
    "description",
    "name",
    "value",
];
/// The members that name the kind of a subagent.
pub const AGENT_KINDS: Words = &["subagenttype", "agenttype", "agentname", "subagent", "agent"];

const SHELL: Job = Job {
    words: &[
        "shell", "bash", "sh", "exec", "execute", "terminal", "command", "commands", "cmd", "run",
    ],
    other_words: &[
        "slash",
        "skill",
        "monitor",
        "kill",
        "stop",
        "stdin",
        "cron",
        "schedule",
        "python",
        "javascript",
        "js",
        "sql",
        "browser",
        "git",
        "powershell",
        "ssh",
        "remote",
        "workflow",
        "search",
    ],
    signs: &["command", "cmd", "commands", "commandline", "shellcommand"],
};
const READ: Job = Job {
    words: &["read", "view", "cat", "open", "show", "load", "get"],
    other_words: &[
        "image",
        "media",
        "pdf",
        "notebook",
        "dir",
        "directory",
        "folder",
        "list",
        "ls",
        "tree",
        "glob",
        "grep",
        "search",
        "find",
        "url",
        "resource",
        "memory",
        "skill",
        "info",
        "lints",
        "diagnostics",
        "symbols",
        "outline",
        "diff",
        "delete",
    ],
    signs: &["offset", "startline", "linerange", "viewrange"],
};
pub const WRITE: Job = Job {
    words: &["write", "create", "save", "put", "overwrite"],
    other_words: &["append", "insert", "notebook", "memory", "skill", "search", "grep", "upload"],
    signs: &["content", "contents", "filetext", "filecontent"],
};
pub const PLAN: Job = Job {
    words: &["todo", "todos", "todowrite", "plan", "checklist", "tasks", "tracker"],
    other_words: &["exit", "enter", "mode", "read", "get", "delete", "submit"],
    signs: &["todos", "todolist"],
};
const ASK: Job = Job {
    words: &["ask", "question", "questions", "clarify", "elicit", "user", "human", "input"],
    other_words: &["agent", "codebase", "docs", "web", "send", "notify", "tell", "message"],
    signs: &["options", "choices"],
};
const DELEGATE: Job = Job {
    words: &["subagent", "delegate", "agent", "spawn", "task", "subtask"],
    other_words: &[
        "cancel", "check", "close", "stop", "kill", "send", "wait", "resume", "list", "get",
        "update", "output", "followup", "complete", "done", "schedule", "cron", "todo", "tracker",
    ],
    signs: &["subagenttype", "agenttype"],
};

impl Job {
    /// The job of a call and its values. `list` holds a plan's steps or a question's choices.
    pub fn of<'a>(call: &'a Call, list: &'a [&'a str]) -> Option<(Self, Vec<Slot<'a>>)> {
        let slot = |names, value| Slot { names, value, is_optional: false };
        let text = |names, text: &'a String| slot(names, Content::Text(text));
        Some(match call {
            Call::Shell(line) | Call::Background(line) => {
                (SHELL, vec![slot(COMMANDS, Content::Command(line))])
            }
            Call::Read(path) => (READ, vec![text(PATHS, path)]),
            Call::Write { path, text: content } => {
                (WRITE, vec![text(PATHS, path), text(CONTENTS, content)])
            }
            Call::Plan(_) => (PLAN, vec![slot(STEPS, Content::List(list))]),
            Call::Ask(question) => {
                let choices = Slot { is_optional: true, ..slot(CHOICES, Content::List(list)) };
                (ASK, vec![text(QUESTIONS, question), choices])
            }
            Call::Delegate(task) => (DELEGATE, vec![text(TASKS, task)]),
            Call::Tool { .. } => return None,
        })
    }
}
