//! Tells a model that is out of reach from an agent that is at fault.

use std::sync::LazyLock;

use interop_engine::{Message, Stop};
use interop_report::shortened;
use regex::Regex;

use super::turn::{Turn, stop_reason};

/// A longer text is an answer, whatever it mentions.
const MAX_REPORT_BYTES: usize = 2000;

/// Whether an agent's words or its error tell of a model's API that has turned it away.
pub(super) fn is_reported_in(text: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?i)\b(error|status|http|code)\W{1,4}(40[123]|429|50[0234]|529)\b|rate.?limit|",
            r"too many requests|overloaded|exceeded your.{0,20}quota|insufficient.quota|credit balance|",
            r"(invalid|incorrect|missing|no) (x-)?api.key|not logged in",
        ))
        .expect("the pattern is fixed")
    });
    text.len() <= MAX_REPORT_BYTES && SIGNS.is_match(text)
}

/// Holds if a plain turn went as one does when the model works. Else the stop is `blocked`.
pub(super) fn require_model(turn: &Turn, answer: &Message) -> Result<(), Stop> {
    let is_refused = matches!(stop_reason(answer), Some("refusal" | "cancelled"));
    if !answer["error"].is_object() && !is_refused && !turn.reports_outage() {
        return Ok(());
    }
    let said = (!turn.said.is_empty()).then(|| format!(" after {:?}", shortened(&turn.said, 200)));
    Err(Stop::blocked(format!(
        "a plain prompt fails, so no turn can be judged; mend the agent's login or model, or pass \
         --mock-model or --no-prompts: {answer}{}",
        said.unwrap_or_default()
    )))
}
