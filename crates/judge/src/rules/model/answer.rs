//! Whether what the model said and did has reached the client.

use interop_protocol::code::AUTH_REQUIRED;
use interop_report::shortened;
use interop_transcript::{Masker, ModelCall, ModelEnding, ModelReply, ModelRequest, ModelRole};
use serde_json::Value;

use super::without_spaces;
use crate::json::Json;
use crate::ledger::BreachKind;
use crate::message::TurnEnd;
use crate::review::Review;
use crate::state::ModelTurn;

/// A shorter text could be among an agent's own words by chance.
const TELLING_BYTES: usize = 12;

impl ModelTurn {
    /// Whether the agent has told the user anything that the model did not say.
    pub(super) fn has_own_words(&self) -> bool {
        let size = |text: &str| without_spaces(text).len();
        let of_model: usize = self.replies.iter().map(|it| size(&it.text)).sum();
        let thought: usize = self.replies.iter().map(|it| size(&it.thought)).sum();
        self.has_notice
            || size(&joined(&self.said)) > of_model
            || size(&joined(&self.thought)) > thought
    }

    pub(super) fn check_ending(&self, r: &mut Review, end: TurnEnd, was_left_alone: bool) {
        let (reason, at) = (end.reason, end.place());
        let last = self.replies.iter().rfind(|it| it.ending != ModelEnding::Abandoned);
        let mut stop_reason = |is_true: bool, model: &str| match is_true {
            true => r.held("model.6"),
            false => r.breach(BreachKind::about("model.6", model), at, || {
                format!(
                    "the model {model}, and the turn ends with {}",
                    shortened(&at.to_string(), 120)
                )
            }),
        };
        let Some(last) = last else {
            return stop_reason(!reason.is("end_turn") || !was_left_alone, "had not finished");
        };
        match last.ending {
            ModelEnding::Error | ModelEnding::Broken => {
                let is_visible = end.has_failed || self.has_own_words();
                let how = last.ending.to_string();
                match is_visible {
                    true if last.ending == ModelEnding::Error
                        && !self.has_notice
                        && !self.gives_cause(r, last) =>
                    {
                        r.breach("model.5", at, || "the model failed, and the user is told neither its status nor its message".into());
                    }
                    true => r.held("model.5"),
                    false => r.breach(BreachKind::about("model.5", &how), at, || {
                        format!("the model {how}, and the turn ends with {at} and no word of that")
                    }),
                }
            }
            ModelEnding::TokenLimit => stop_reason(
                reason.is("max_tokens") || reason.is("max_turn_requests"),
                "ran out of tokens",
            ),
            ModelEnding::Refusal => stop_reason(!reason.is("end_turn"), "refused"),
            ModelEnding::Done if was_left_alone && !last.text.is_empty() => {
                stop_reason(
                    !(end.has_failed || reason.is("max_tokens") || reason.is("refusal")),
                    "finished",
                );
            }
            ModelEnding::Calls
                if was_left_alone
                    && reason.is("end_turn")
                    && last.calls.iter().all(is_plain_work) =>
            {
                stop_reason(self.has_own_words(), "was waiting for the results of its tools");
            }
            _ => {}
        }
    }

    /// Whether the turn's last frame or its text has the status or the message of this error.
    fn gives_cause(&self, r: &Review, reply: &ModelReply) -> bool {
        let told = joined(&self.said) + &joined(&self.thought) + r.text;
        let Some((status, message)) = reply.error.trim_start_matches("HTTP ").split_once(": ")
        else {
            return true;
        };
        let (code, phrase) = status.split_once(' ').unwrap_or((status, status));
        let has_code = told.split(|it: char| !it.is_alphanumeric()).any(|word| word == code);
        let asks_for_login = code == "401" && told.contains(&AUTH_REQUIRED.to_string());
        has_code || asks_for_login || told.contains(phrase) || told.contains(message)
    }

    pub(super) fn flaw_in_answer(&self) -> Option<String> {
        let said = joined(&self.said);
        let earlier = &self.earlier_answer;
        let is_own = self.replies.iter().any(|it| it.text.contains(earlier));
        if earlier.len() >= TELLING_BYTES && !is_own && said.contains(earlier) {
            return Some("the answer of the turn before is sent again".to_owned());
        }
        let flaw = self.flaw(&said, "answer", |it| &it.text)?;
        let is_thought = |it: &ModelReply| {
            it.text.len() >= TELLING_BYTES
                && joined(&self.thought).contains(&it.text)
                && !said.contains(it.text.trim())
        };
        Some(if self.replies.iter().any(is_thought) {
            "the answer is shown as a thought".to_owned()
        } else {
            flaw
        })
    }

    pub(super) fn check_reasoning(&self, r: &mut Review, at: Json) {
        let thoughts = || {
            self.replies.iter().map(|it| it.thought.trim()).filter(|it| it.len() >= TELLING_BYTES)
        };
        let (said, shown) = (joined(&self.said), joined(&self.thought));
        if thoughts().any(|it| said.contains(it)) {
            r.breach("model.4", at, || "the reasoning is shown as the answer".into());
        } else if thoughts().next().is_some() {
            // An agent may show none of it, and may think aloud of its own.
            let is_begun = |it: &str| {
                it.split_whitespace()
                    .any(|word| word.len() >= TELLING_BYTES && shown.contains(word))
            };
            let flaw = self
                .flaw(&shown, "reasoning", |it| &it.thought)
                .filter(|_| thoughts().any(is_begun));
            r.check("model.4", flaw.is_none(), at, || flaw.unwrap_or_default());
        }
    }

    /// What is wrong with `shown` as the sum of one part of each reply.
    fn flaw(&self, shown: &str, what: &str, part: fn(&ModelReply) -> &String) -> Option<String> {
        let is_whole = |it: &&ModelReply| {
            matches!(it.ending, ModelEnding::Done | ModelEnding::Calls | ModelEnding::TokenLimit)
        };
        let mut texts: Vec<&str> = Vec::new();
        for text in self.replies.iter().filter(is_whole).map(|it| part(it).trim()) {
            texts.extend((!text.is_empty() && !texts.contains(&text)).then_some(text));
        }
        if shown.contains(Masker::PREFIX) || texts.iter().any(|it| it.contains(Masker::PREFIX)) {
            return None;
        }
        let mut rest = shown;
        for text in texts {
            let sent: usize = self.replies.iter().map(|it| part(it).matches(text).count()).sum();
            match rest.split_once(text) {
                Some(_) if text.len() >= TELLING_BYTES && shown.matches(text).count() > sent => {
                    return Some(format!("the {what} is sent twice: {:?}", shortened(text, 60)));
                }
                Some((_, after)) => rest = after,
                None if shown.contains(text) => {
                    return Some(format!("the parts of the {what} come in another order"));
                }
                None => return Some(difference(what, text, shown)),
            }
        }
        None
    }

    pub(super) fn check_calls_were_shown(&self, r: &mut Review, at: Json) {
        let answered = &self.replies[..self.replies.len().saturating_sub(1)];
        let mut calls: Vec<_> =
            answered.iter().flat_map(|it| &it.calls).filter(|it| is_plain_work(it)).collect();
        calls.sort_by_key(|call| &call.arguments);
        calls.dedup();
        // Reads and writes may be grouped.
        let least = calls.iter().filter(|it| it.job == "shell").count().max(1);
        let (made, shown) = (calls.len(), self.tool_ids.len());
        if made > 0 && !self.has_refused_call {
            r.check("model.7", shown >= least, at, || {
                format!("the client saw {shown} of the model's {made} tool calls")
            });
        }
    }

    pub(super) fn check_request_is_clear(&self, r: &mut Review, tool: Json) {
        let calls = self.replies.iter().rev().map(|it| &it.calls).find(|it| !it.is_empty());
        let Some(calls) = calls.filter(|all| all.iter().all(is_plain_work)) else { return };
        let arguments: Vec<Value> =
            calls.iter().filter_map(|it| serde_json::from_str(&it.arguments).ok()).collect();
        let words: Vec<Vec<_>> = arguments.iter().map(telling_words).collect();
        if words.iter().all(|own| !own.is_empty()) {
            let is_clear = words.iter().flatten().any(|word| self.tool_frames.contains(word));
            r.check("consent.5", is_clear, tool, || {
                "nothing that the client has been sent names the command or the file".into()
            });
        }
    }
}

/// Whether a request ends with the result of a call that was turned down before it began.
pub(super) fn refuses_call(request: &ModelRequest) -> bool {
    const WORDS: [&str; 7] =
        ["reject", "denied", "blocked", "not allowed", "invalid", "available", "unsupported"];
    let results = request.history.iter().rev().take_while(|it| it.role == ModelRole::ToolResult);
    results
        .map(|it| it.text.to_lowercase())
        .any(|text| WORDS.iter().any(|word| text.contains(word)))
}

fn is_plain_work(call: &ModelCall) -> bool {
    ["shell", "read", "write"].contains(&&*call.job)
}

fn joined(messages: &[(String, String)]) -> String {
    messages.iter().map(|(_, text)| &**text).collect()
}

/// The long words in a call's arguments.
fn telling_words(arguments: &Value) -> Vec<&str> {
    match arguments {
        Value::String(text) => {
            let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
            words.filter(|word| word.len() >= TELLING_BYTES).collect()
        }
        Value::Array(items) => items.iter().flat_map(telling_words).collect(),
        Value::Object(members) => members.values().flat_map(telling_words).collect(),
        _ => Vec::new(),
    }
}

/// Says where `shown` departs from `text`.
fn difference(what: &str, text: &str, shown: &str) -> String {
    if without_spaces(shown).contains(&without_spaces(text)) {
        let (from, came) = departure(text, shown);
        return format!(
            "the {what}'s white space is changed; the model said {from:?}, and the client got {came:?}"
        );
    }
    match departure(text, shown) {
        _ if shown.trim().is_empty() => format!("none of the {what} reached the client"),
        (from, came) => format!(
            "the {what} is cut or changed; the model said {from:?}, and the client got {came:?}"
        ),
    }
}

/// Both texts, from a little before the end of the longest start of `text` that `shown` has.
fn departure(text: &str, shown: &str) -> (String, String) {
    let ends: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let same = ends[ends.partition_point(|&end| shown.contains(&text[..end])) - 1];
    let from = text.floor_char_boundary(same.saturating_sub(10));
    let there = shown.find(&text[..same]).unwrap_or_default() + from;
    (text[from..].chars().take(40).collect(), shown[there..].chars().take(40).collect())
}
