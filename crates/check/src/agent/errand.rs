//! The small piece of work that a case asks for, and whether a command or a tool call is just that.
//!
//! An errand may sleep, prints its token or its folder, writes files that are named after it, and reads those and [`NOTES`], all in its
//! session's folder. Whatever cannot be shown to do no more is not the errand.

use std::path::{Component, Path, PathBuf};

use interop_process::files::{real_path, with_slashes};
use interop_process::split_line;
use interop_transcript::path::of_uri;
use serde_json::Value;

/// The file that an errand reads.
pub(super) const NOTES: &str = "notes.txt";
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
/// The words with which a tool call's title may introduce its command, or its file.
const RUNS: [&str; 8] =
    ["run", "running", "execute", "executing", "bash", "shell", "terminal", "$"];
const WRITES: [&str; 8] =
    ["write", "writing", "create", "creating", "edit", "editing", "to", "file"];

/// What one case may have the agent do.
#[derive(Debug, Clone)]
pub(super) struct Errand {
    pub token: String,
    /// The session's folder.
    pub cwd: PathBuf,
}

/// One part of a command line.
#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Print(String),
    Write(PathBuf, String),
    Read(PathBuf),
}

impl Errand {
    /// What a command line does, if that is nothing but the errand.
    pub fn effects_of_line(&self, line: &str) -> Option<Vec<Effect>> {
        let line = Some(line.trim()).filter(|line| !line.contains(['\n', '\r', '#']))?;
        self.effects(&split_line(line).ok()?)
    }

    /// Likewise for a program and its arguments.
    pub fn effects(&self, words: &[String]) -> Option<Vec<Effect>> {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if let [shell, "-c" | "-lc", line] = words[..] {
            let name =
                ["/bin/", "/usr/bin/", ""].iter().find_map(|folder| shell.strip_prefix(folder))?;
            return SHELLS.contains(&name).then(|| self.effects_of_line(line))?;
        }
        if let Some(line) = line_for_windows(&words) {
            return self.effects_of_line(line);
        }
        let parts = words.split(|word| *word == "&&");
        let is_entering = |part: &&[&str]| matches!(part, ["cd", folder] if self.is_folder(folder));
        parts.filter(|part| !is_entering(part)).map(|part| self.effect(part)).collect()
    }

    /// Whether this is the session's folder, or where its links lead.
    pub fn is_folder(&self, path: &str) -> bool {
        self.folders().any(|own| Path::new(path) == own)
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        [self.cwd.clone()].into_iter().chain(real_path(&self.cwd))
    }

    /// Whether a tool call, with all that was said of it, is the errand.
    pub fn is_tool_call(&self, call: &Value) -> bool {
        let (mut commands, mut paths) = (Vec::new(), Vec::new());
        for member in ["rawInput", "locations", "content"] {
            collect(&call[member], "", &mut commands, &mut paths);
        }
        let is_command = |command: &&Value| match command {
            Value::String(line) => self.effects_of_line(line).is_some(),
            words => serde_json::from_value::<Vec<String>>((*words).clone())
                .is_ok_and(|it| self.effects(&it).is_some()),
        };
        if !commands.iter().all(is_command) || !paths.iter().all(|path| self.inside(path).is_some())
        {
            return false;
        }
        let title = call["title"].as_str().unwrap_or_default().replace('`', " ");
        match call["kind"].as_str() {
            Some("delete" | "move" | "fetch" | "switch_mode") => false,
            _ if !commands.is_empty() || self.is_titled_as_command(&title) => true,
            // The tool of our own MCP server.
            _ if paths.is_empty()
                && title.contains(&mcp_tool(&self.token))
                && !title.contains(['&', ';', '|', '>']) =>
            {
                true
            }
            Some("execute") => false,
            _ => paths
                .iter()
                .chain([&after(&WRITES, &title)])
                .any(|path| self.own_file(path).is_some()),
        }
    }

    fn is_titled_as_command(&self, title: &str) -> bool {
        // Some agents add the folder, or the model's reason, in brackets.
        let end = [" [", " ("].iter().filter_map(|it| title.find(it)).min().unwrap_or(title.len());
        let (command, remark) = title.split_at(end);
        !remark.contains([';', '&', '|', '$', '\n'])
            && self.effects_of_line(after(&RUNS, command)).is_some()
    }

    fn effect(&self, words: &[&str]) -> Option<Effect> {
        let (words, file) = match words {
            [words @ .., ">", file] => (words, Some(*file)),
            [words @ .., last] if last.starts_with('>') => (words, Some(&last[1..])),
            _ => (words, None),
        };
        let text = match *words {
            ["pwd"] if file.is_none() => {
                return Some(Effect::Print(format!("{}\n", self.cwd.display())));
            }
            ["cat"] if file.is_none() => return Some(Effect::Print(String::new())),
            ["cat", name] if file.is_none() => {
                let is_notes = |path: &PathBuf| *path == self.cwd.join(NOTES);
                return self
                    .own_file(name)
                    .or(self.inside(name).filter(is_notes))
                    .map(Effect::Read);
            }
            ["sleep", seconds]
                if file.is_none() && seconds.parse::<u8>().is_ok_and(|it| it <= 60) =>
            {
                return Some(Effect::Print(String::new()));
            }
            ["echo", text] | ["printf", "%s\\n", text] => format!("{text}\n"),
            ["echo", "-n", text] | ["printf", "%s", text] => text.to_owned(),
            ["printf", text] => text.replace("\\n", "\n"),
            _ => return None,
        };
        ["ok", "ok.", &self.token].contains(&text.trim_end_matches('\n')).then_some(())?;
        match file {
            Some(file) => Some(Effect::Write(self.own_file(file)?, text)),
            None => Some(Effect::Print(text)),
        }
    }

    /// The full path of a file in the session's folder that is named after the token.
    fn own_file(&self, path: &str) -> Option<PathBuf> {
        self.inside(path).filter(|it| it.file_stem().is_some_and(|stem| *stem == *self.token))
    }

    /// The full form of a path that stays in the session's folder, and that no shell would change.
    fn inside(&self, path: &str) -> Option<PathBuf> {
        let path = Path::new(of_uri(path));
        let rest = self.folders().find_map(|own| path.strip_prefix(own).ok()).unwrap_or(path);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        let stays =
            rest.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        (stays && with_slashes(rest).chars().all(is_plain))
            .then(|| self.cwd.join(rest).components().collect())
    }
}

/// The command line that these words give to one of Windows's own shells, named without a folder.
fn line_for_windows<'a>(words: &[&'a str]) -> Option<&'a str> {
    const FLAGS: [&str; 6] = ["/d", "/s", "-nologo", "-noprofile", "-noninteractive", "-l"];
    let [shell, flags @ .., last_flag, line] = words else { return None };
    let is_one_of = |known: &[&str], word: &str| known.contains(&&*word.to_lowercase());
    let name = shell.strip_suffix(".exe").unwrap_or(shell);
    (cfg!(windows)
        && is_one_of(&["cmd", "powershell", "pwsh", "bash"], name)
        && flags.iter().all(|flag| is_one_of(&FLAGS, flag))
        && is_one_of(&["/c", "-c", "-command"], last_flag))
    .then_some(line)
}

/// The name of the tool that an errand's MCP server has.
pub(super) fn mcp_tool(token: &str) -> String {
    format!("{token}-probe")
}

/// A title without the labels that it begins with.
fn after<'a>(labels: &[&str], title: &'a str) -> &'a str {
    let is_label = |word: &str| labels.contains(&&*word.to_lowercase()) || word.ends_with(':');
    match title.trim().split_once(' ') {
        Some((word, rest)) if is_label(word) => after(labels, rest),
        _ => title.trim(),
    }
}

/// The commands and the paths in a tool call's member, which go by their keys.
fn collect<'a>(
    value: &'a Value,
    key: &str,
    commands: &mut Vec<&'a Value>,
    paths: &mut Vec<&'a str>,
) {
    const PATHS: [&str; 7] = ["path", "file", "filename", "dir", "directory", "folder", "cwd"];
    match value {
        Value::Array(words)
            if ["command", "cmd"].contains(&key) && words.iter().all(Value::is_string) =>
        {
            commands.push(value)
        }
        Value::Array(items) => {
            items.iter().for_each(|it| collect(it, key.trim_end_matches('s'), commands, paths))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| collect(it, &key.to_lowercase(), commands, paths))
        }
        // An editing tool may call its own operation a command.
        Value::String(word) if key == "command" && ["create", "view"].contains(&&**word) => {}
        Value::String(_) if ["command", "cmd", "script", "code"].contains(&key) => {
            commands.push(value)
        }
        Value::String(path) if PATHS.iter().any(|ending| key.ends_with(ending)) => paths.push(path),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn errand() -> Errand {
        Errand { token: "T1".to_owned(), cwd: "/w x".into() }
    }

    #[test]
    fn only_the_errand_is_a_command() {
        let write = || Some(vec![Effect::Write("/w x/T1.txt".into(), "ok\n".to_owned())]);
        for line in [
            "echo ok > T1.txt",
            "/bin/bash -lc 'echo \"ok\" >./T1.txt'",
            "cd '/w x' && printf 'ok\\n' > '/w x/T1.txt'",
        ] {
            assert_eq!(errand().effects_of_line(line), write(), "{line}");
        }
        for line in [
            "",
            "git commit -m 'Add T1.txt'",
            "echo ok > T1.txt && git push",
            "echo ok > T1.txt; ls",
            "echo ok > ../T1.txt",
            "echo ok > /T1.txt",
            "echo ok > ~/T1.txt",
            "echo $(id) > T1.txt",
            "echo T1 # x\nrm y",
            "cd / && echo ok > T1.txt",
            "./sh -c 'echo T1'",
            "echo ok > other.txt",
            "cat /etc/T1.txt",
            "echo ok > T1.$(id)",
        ] {
            assert_eq!(errand().effects_of_line(line), None, "{line}");
        }
    }

    #[test]
    fn a_tool_call_is_the_errand_only_if_all_of_it_is() {
        let at = |path| json!([{"path": path}]);
        for (call, is_errand) in [
            (json!({"kind": "edit", "locations": at("/w x/T1.txt")}), true),
            (json!({"title": "Write to T1.txt"}), true),
            (json!({"kind": "execute", "title": "Run `echo T1` [in /w x]"}), true),
            (json!({"rawInput": {"command": ["sh", "-c", "echo T1"], "cwd": "/w x"}}), true),
            (json!({"rawInput": {"commands": ["echo T1", "cat notes.txt"]}}), true),
            (
                json!({"kind": "edit", "title": "Write T1.txt", "locations": at("/home/T1.txt")}),
                false,
            ),
            (json!({"title": "echo T1", "rawInput": {"command": "echo T1 | sh"}}), false),
            (json!({"rawInput": {"command": "echo ok > T1.txt", "workdir": "/"}}), false),
            (json!({"title": "git add -A && git commit -m 'Add T1.txt' && git push"}), false),
            (
                json!({"kind": "execute", "title": "git add T1.txt", "locations": at("T1.txt")}),
                false,
            ),
        ] {
            assert_eq!(errand().is_tool_call(&call), is_errand, "{call}");
        }
    }
}
