//! Reads a prompt as an order to an agent program.

use std::str::FromStr;
use std::time::Duration;

use interop_transcript::{printable, shortened};

/// What a prompt asks of the agent. The `directives` of `steps.json` describe each one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the arguments in each variant's syntax")]
pub enum Directive<'a> {
    /// Text without a leading `#`.
    Echo(&'a str),
    /// `#permission allow`
    PermissionAllow,
    /// `#permission allow meta`
    PermissionMeta,
    /// `#permission hold`
    PermissionHold,
    /// `#fs write <path> <content...>`
    FsWrite { path: &'a str, content: &'a str },
    /// `#fs read <path>` and its variants.
    FsRead { path: &'a str, how: FsRead },
    /// `#emit <kind> [name=<tool name>]`
    Emit { kind: &'a str, name: Option<&'a str> },
    /// `#stop <reason>`
    Stop(&'a str),
    /// `#slow [grace=<ms>]`
    Slow { grace: Duration },
    /// `#hang`
    Hang,
    /// `#terminal run <cmd> [args...]`
    TerminalRun { command: &'a str, args: Vec<&'a str> },
    /// `#terminal kill <cmd> [args...]`
    TerminalKill { command: &'a str, args: Vec<&'a str> },
    /// `#elicit form`
    ElicitForm,
    /// `#elicit url`
    ElicitUrl,
    /// `#ext request <method>`
    ExtRequest(&'a str),
    /// `#ext notify <method>`
    ExtNotify(&'a str),
    /// `#ext last-notification`
    ExtLastNotification,
    /// `#meta`
    Meta,
    /// `#echo-caps`
    EchoCaps,
    /// `#len <payload>`
    Len(&'a str),
    /// `#big <bytes>`
    Big(usize),
    /// `#stream <count>`
    Stream(u16),
    /// `#enum tool_call`
    EnumToolCall,
    /// `#enum plan`
    EnumPlan,
    /// `#enum stop`
    EnumStop,
    /// `#enum audience`
    EnumAudience,
    /// `#config grouped`
    ConfigGrouped,
}

/// The variants of `#fs read`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FsRead {
    /// `read`
    Whole,
    /// `read-range`
    Range {
        /// The first line, counted from 1.
        line: Option<u32>,
        /// The most lines to read.
        limit: Option<u32>,
    },
    /// `read-missing`
    Missing,
    /// `read-slow`
    Slow,
}

/// A prompt that starts with `#` and is no directive. An agent answers it with -32602.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown directive: {0}")]
pub struct BadDirective(String);

impl BadDirective {
    /// The error for this prompt, whose text is cut to fit a one-line message.
    pub fn new(prompt: &str) -> Self {
        Self(printable(&shortened(prompt, 80)).into_owned())
    }
}

impl<'a> Directive<'a> {
    /// Reads the first text block of a prompt.
    pub fn parse(prompt: &'a str) -> Result<Self, BadDirective> {
        if !prompt.starts_with('#') {
            return Ok(Self::Echo(prompt));
        }
        let (name, rest) = first_word(prompt);
        let (verb, tail) = first_word(rest);
        let directive = match (name, verb, tail) {
            ("#len", ..) => Some(Self::Len(rest)),
            ("#permission", "allow", "") => Some(Self::PermissionAllow),
            ("#permission", "allow", "meta") => Some(Self::PermissionMeta),
            ("#permission", "hold", "") => Some(Self::PermissionHold),
            ("#fs", ..) => Self::fs(verb, tail),
            ("#emit", kind, "") => Some(Self::Emit { kind, name: None }),
            ("#emit", kind, _) => {
                tail.strip_prefix("name=").map(|name| Self::Emit { kind, name: Some(name) })
            }
            ("#stop", reason, "") if !reason.is_empty() => Some(Self::Stop(reason)),
            ("#slow", "", "") => Some(Self::Slow { grace: Duration::ZERO }),
            ("#slow", _, "") => option(verb, "grace=")
                .map(|ms: u32| Self::Slow { grace: Duration::from_millis(ms.into()) }),
            ("#hang", "", "") => Some(Self::Hang),
            ("#terminal", ..) => Self::terminal(verb, tail),
            ("#elicit", "form", "") => Some(Self::ElicitForm),
            ("#elicit", "url", "") => Some(Self::ElicitUrl),
            ("#ext", "request", method) if !method.is_empty() => Some(Self::ExtRequest(method)),
            ("#ext", "notify", method) if !method.is_empty() => Some(Self::ExtNotify(method)),
            ("#ext", "last-notification", "") => Some(Self::ExtLastNotification),
            ("#meta", "", "") => Some(Self::Meta),
            ("#echo-caps", "", "") => Some(Self::EchoCaps),
            ("#big", bytes, "") => bytes.parse().ok().map(Self::Big),
            ("#stream", count, "") => count.parse().ok().map(Self::Stream),
            ("#enum", "tool_call", "") => Some(Self::EnumToolCall),
            ("#enum", "plan", "") => Some(Self::EnumPlan),
            ("#enum", "stop", "") => Some(Self::EnumStop),
            ("#enum", "audience", "") => Some(Self::EnumAudience),
            ("#config", "grouped", "") => Some(Self::ConfigGrouped),
            (
                "#permission" | "#stop" | "#slow" | "#hang" | "#elicit" | "#ext" | "#meta"
                | "#echo-caps" | "#big" | "#stream" | "#enum" | "#config",
                ..,
            ) => None,
            _ => return Err(BadDirective::new(name)),
        };
        directive.ok_or_else(|| BadDirective::new(prompt))
    }

    fn fs(verb: &str, tail: &'a str) -> Option<Self> {
        let (path, rest) = first_word(tail);
        let how = match (verb, rest) {
            _ if path.is_empty() => return None,
            ("write", content) => return Some(Self::FsWrite { path, content }),
            ("read", "") => FsRead::Whole,
            ("read-missing", "") => FsRead::Missing,
            ("read-slow", "") => FsRead::Slow,
            ("read-range", _) => {
                let (mut line, mut limit) = (None, None);
                for word in rest.split_terminator(' ') {
                    match option(word, "line=") {
                        Some(number) => line = Some(number),
                        None => limit = Some(option(word, "limit=")?),
                    }
                }
                FsRead::Range { line, limit }
            }
            _ => return None,
        };
        Some(Self::FsRead { path, how })
    }

    fn terminal(verb: &str, tail: &'a str) -> Option<Self> {
        let mut words = tail.split_terminator(' ');
        let (command, args) = (words.next()?, words.collect());
        match verb {
            "run" => Some(Self::TerminalRun { command, args }),
            "kill" => Some(Self::TerminalKill { command, args }),
            _ => None,
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn option<T: FromStr>(word: &str, prefix: &str) -> Option<T> {
    word.strip_prefix(prefix)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_argument_keeps_its_spaces() {
        assert_eq!(
            Directive::parse("#fs write /a two  words\n"),
            Ok(Directive::FsWrite { path: "/a", content: "two  words\n" })
        );
        assert_eq!(Directive::parse("#len  a b"), Ok(Directive::Len(" a b")));
    }

    #[test]
    fn range_options_come_in_any_order() {
        let how = FsRead::Range { line: Some(2), limit: Some(1) };
        let parsed = Directive::parse("#fs read-range /a limit=1 line=2");
        assert_eq!(parsed, Ok(Directive::FsRead { path: "/a", how }));
    }

    #[test]
    fn an_error_names_the_directive_or_shows_its_arguments() {
        let message = |prompt| Directive::parse(prompt).unwrap_err().to_string();
        assert_eq!(message("#nope a b"), "unknown directive: #nope");
        for prompt in ["#big x", "#slow grace=-1", "#fs read", "#terminal run", "#enum nope"] {
            assert_eq!(message(prompt), format!("unknown directive: {prompt}"));
        }
    }
}
