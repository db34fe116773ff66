//! Whether the agent's text reaches the user: in the client's output, or on a person's screen.

use interop_engine::{CaseResult, Stop};
use interop_protocol::{content, merged};
use serde_json::json;

use crate::client::ending::{FIRST_WORDS, LAST_WORDS};
use crate::client::turn::HeldTurn;

/// The chunks before a tool call, and those after it. Some are split inside a word, some are equal,
/// and some are only white space.
const BEFORE: [&str; 2] = ["Qa1 ", "Qb2\n"];
const AFTER: [&str; 11] =
    ["Qc3", " ", "Qd4 ", "Qe5", " Qf6", " Qg7", " Qg7", " Q", "h8", "\n\n", "Qi9"];

pub async fn whole(turn: HeldTurn) -> CaseResult {
    let usual = turn.subject.usual().map(|it| it.output.as_str()).unwrap_or_default();
    if !turn.subject.shows_text() && !usual.contains(FIRST_WORDS) {
        return Err(Stop::unexercised("the client shows none of the agent's text"));
    }
    let version = turn.version();
    let tool = json!({"toolCallId": "between", "title": "A sample", "status": "completed"});
    let thought = version.chunk("agent_thought_chunk", "thought", content::text("A thought."));
    let before = BEFORE.iter().map(|text| version.say("before", text));
    let after = AFTER.iter().map(|text| turn.text_update(text));
    for update in before.chain([thought, version.tool_call(tool)]).chain(after) {
        turn.update(update).await.map_err(Stop::unexercised)?;
    }
    // To die of one of these is a fault with a case of its own.
    turn.survives_fences().await.map_err(Stop::unexercised)?;
    let Some(person) = &turn.subject.person else {
        let ending = turn.finish().await;
        return match ending.status == turn.subject.usual().and_then(|it| it.status) {
            true => printed(&ending.output, usual.contains(LAST_WORDS)),
            false => Err(Stop::unexercised("the client did not end this turn as it does others")),
        };
    };
    let [before, after] = [&BEFORE[..], &AFTER]
        .map(|it| it.concat().split_whitespace().collect::<Vec<_>>().join(" "));
    match person.confirms(&format!("Do you see \"{before}\", and below it \"{after}\"?")).await {
        Some(true) => Ok("showed the agent's text whole, as a person saw".to_owned()),
        Some(false) => {
            Err(Stop::wrong(format!("a person did not see {before:?} and then {after:?}")))
        }
        None => Err(Stop::unexercised("nobody said what the client showed")),
    }
}

/// A client may wrap and frame its lines, put each chunk on its own, or print only the last message.
fn printed(output: &str, usually_ends: bool) -> CaseResult {
    let letters: String = output.chars().filter(char::is_ascii_alphanumeric).collect();
    let count = |word: &str| letters.matches(word).count();
    let words = ["Qa1", "Qb2", "Qc3", "Qd4", "Qe5", "Qf6", "Qg7", "Qi9"];
    let words = &words[if count("Qa1") + count("Qb2") == 0 { BEFORE.len() } else { 0 }..];
    let missing: Vec<_> = words.iter().filter(|word| count(word) == 0).collect();
    let joined = ["Qc3Qd4", "Qd4Qe5", "Qe5Qf6", "h8Qi9"].into_iter().find(|it| output.contains(it));
    // A client that draws its screen again prints a word many times.
    let is_plain = !output.contains(['\x1b', '\r']);
    let fault = match count(LAST_WORDS) {
        _ if missing.len() > words.len() / 2 => {
            return Err(Stop::unexercised("the client prints only an excerpt"));
        }
        0 if usually_ends || !missing.is_empty() => {
            return Err(Stop::unexercised("the client prints only an excerpt"));
        }
        0 => "lacks the chunk that came right before the end of the turn".to_owned(),
        _ if !missing.is_empty() => format!("lacks the chunk {:?}", missing[0]),
        _ if count("Qg7") == 1 => "has only one of two equal chunks in a row".to_owned(),
        _ if !words.iter().map(|word| letters.find(word)).is_sorted() => {
            "has the chunks in another order".to_owned()
        }
        _ if joined.is_some() => {
            format!("lacks the white space in {:?}", joined.unwrap_or_default())
        }
        last if is_plain && count("Qd4") > last => "repeats chunks".to_owned(),
        _ => return Ok("printed the agent's text whole, once and in order".to_owned()),
    };
    Err(Stop::wrong(format!("the client's output {fault}")))
}

/// Agents often announce a tool call before the model has written its input. A client that prints a
/// field of a tool call has to print it also when it comes in an update.
pub async fn later_fields(turn: HeldTurn) -> CaseResult {
    if !turn.subject.echoes() {
        return Err(Stop::unexercised("the client prints nothing of a tool call"));
    }
    let fields = |word: &str| {
        json!({
            "rawInput": {"command": format!("{word}rawInput")},
            "locations": [{"path": format!("/acp-run/{word}locations")}],
            "content": [{"type": "content", "content": content::text(&format!("{word}content"))}],
        })
    };
    let empty = json!({"rawInput": {}, "locations": [], "content": []});
    for (id, first, second) in
        [("early", fields("Qearly"), json!({})), ("late", empty, fields("Qlate"))]
    {
        let call =
            json!({"toolCallId": id, "title": "A sample", "kind": "execute", "status": "pending"});
        let change = |status| json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status});
        for update in [
            turn.version().tool_call(merged(call, first)),
            merged(change("in_progress"), second),
            change("completed"),
        ] {
            turn.update(update).await.map_err(Stop::unexercised)?;
        }
    }
    let output = &turn.finish().await.output;
    let shown = ["rawInput", "locations", "content"].into_iter();
    let shown: Vec<_> = shown.filter(|key| output.contains(&format!("Qearly{key}"))).collect();
    match shown.iter().find(|key| !output.contains(&format!("Qlate{key}"))) {
        _ if shown.is_empty() => Err(Stop::unexercised("the client prints nothing of a tool call")),
        Some(key) => Err(Stop::wrong(format!(
            "the client prints a tool call's `{key}`, but not if an update brings it"
        ))),
        None => Ok("printed the fields of a tool call that came in an update".to_owned()),
    }
}

/// Only a screen shows whether an update of a tool call keeps the fields that it leaves out.
pub async fn tool_call(turn: HeldTurn) -> CaseResult {
    let Some(person) = &turn.subject.person else { return Err(Stop::skipped("needs --manual")) };
    let id = json!({"toolCallId": "on-screen"});
    let call = merged(id.clone(), json!({"title": "Count the sheep", "status": "in_progress"}));
    turn.update(turn.version().tool_call(call)).await?;
    let is_shown = person.confirms("Do you see a tool call \"Count the sheep\"?").await;
    turn.update(merged(id, json!({"sessionUpdate": "tool_call_update", "status": "completed"})))
        .await?;
    if is_shown != Some(true) {
        return Err(Stop::unexercised("nobody saw the tool call"));
    }
    match person
        .confirms("It has ended. Is it there once, with its title, and no longer running?")
        .await
    {
        Some(true) => {
            Ok("showed a tool call's new status under its old title, as a person saw".to_owned())
        }
        Some(false) => Err(Stop::wrong(
            "after an update with only a status, a person did not see the tool call end under its title",
        )),
        None => Err(Stop::unexercised("nobody said what the client showed")),
    }
}

#[cfg(test)]
mod tests {
    use interop_engine::StopKind;

    use super::*;

    #[test]
    fn layout_is_the_clients_choice_and_the_words_are_not() {
        let chunks = [&BEFORE[..], &AFTER, &["\n", LAST_WORDS]].concat();
        let whole = chunks.concat();
        let logged: String = chunks.iter().map(|text| format!("{{\"text\":{text:?}}}\n")).collect();
        for fair in [&whole, &logged, &whole.repeat(2), &chunks[BEFORE.len()..].concat()] {
            assert!(printed(fair, true).is_ok(), "{fair}");
        }
        let grown: String = (0..=chunks.len()).map(|end| chunks[..end].concat()).collect();
        let trimmed: String = chunks.iter().map(|text| text.trim()).collect();
        let swapped = whole.replace("Qd4 Qe5", "Qe5 Qd4");
        let without = ["Qb2", " Qg7", LAST_WORDS].map(|word| whole.replacen(word, "", 1));
        for faulty in [grown, trimmed, swapped].iter().chain(&without) {
            assert_eq!(printed(faulty, false).unwrap_err().kind, StopKind::Wrong, "{faulty}");
        }
        assert_eq!(printed(&whole[..12], true).unwrap_err().kind, StopKind::Unexercised);
    }
}
