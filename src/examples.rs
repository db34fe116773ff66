//! Holds every `acp-run` command in the docs and in `--help` to the arguments that exist.

use std::fs;
use std::path::Path;

use clap::{CommandFactory, Parser};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::Cli;

/// The text of a page's `sh` blocks.
fn shell_blocks(page: &Path) -> String {
    let (mut text, mut is_shell) = (String::new(), false);
    for event in pulldown_cmark::Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) => is_shell = &*kind == "sh",
            Event::Text(lines) if is_shell => text += &lines,
            _ => is_shell = false,
        }
    }
    text
}

/// The examples of a command and those under it, less the remarks in the column beside them.
fn help_examples(command: &clap::Command) -> String {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let own = help.lines().filter_map(|line| line.strip_prefix("  ")?.trim().split("   ").next());
    let below = command.get_subcommands().map(help_examples);
    own.map(|line| format!("{line}\n")).chain(below).collect()
}

/// Each `acp-run` command of a script, also one that another starts, up to a pipe or the like.
fn commands(script: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for line in script.replace("\\\n", " ").lines().filter(|line| line.contains("acp-run ")) {
        let words = shell_words::split(line).expect(line);
        for start in (0..words.len()).filter(|&at| words[at] == "acp-run") {
            let is_argument = |word: &&String| !word.starts_with(['|', '&', '<', '>', ';']);
            commands.push(words[start..].iter().take_while(is_argument).cloned().collect());
        }
    }
    commands
}

#[test]
fn every_example_in_the_docs_and_the_help_parses() {
    let pages = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension() == Some("md".as_ref()));
    let docs: String = pages.chain(["README.md".into()]).map(|page| shell_blocks(&page)).collect();
    for script in [docs, help_examples(&Cli::command())] {
        let commands = commands(&script);
        assert!(commands.len() > 30, "{commands:?}");
        let refusals = commands.iter().filter_map(|words| {
            let error = Cli::try_parse_from(words).err().filter(clap::Error::use_stderr)?;
            Some(format!("{}\n{error}\n", words.join(" ")))
        });
        // An example may name a file that only its reader has.
        let refusals: String = refusals.filter(|it| !it.contains("cannot be read")).collect();
        assert!(refusals.is_empty(), "{refusals}");
    }
}
