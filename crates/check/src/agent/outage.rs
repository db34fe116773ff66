//! Tells a model that is out of reach from an agent that is at fault.

use std::sync::LazyLock;

use interop_engine::Stop;
use interop_report::shortened;
use regex::Regex;

use super::turn::Turn;
use super::turn_end::TurnEnd;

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
pub(super) fn require_model(turn: &Turn, end: &TurnEnd) -> Result<(), Stop> {
    let is_refused = end.is("refusal") || end.is("cancelled");
    if end.error_object().is_none() && !is_refused && !turn.reports_outage() {
        return Ok(());
    }
    let said = (!turn.said.is_empty()).then(|| format!(" after {:?}", shortened(&turn.said, 200)));
    Err(Stop::blocked(format!(
        "a plain prompt fails, so no turn can be judged; mend the agent's login or model, or pass \
         --mock-model or --no-prompts: {end}{}",
        said.unwrap_or_default()
    )))
}
