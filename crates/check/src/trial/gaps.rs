//! Which of the things that users rely on a check did not see work.

use interop_judge::Requirement;
use interop_protocol::Version;
use interop_report::{Outcome, Status, shortened};
use interop_transcript::Side;

/// Each feature, with the rule that holds only if it worked.
const AGENT: &[(&str, &str)] = &[
    ("a prompt", "prompt.1"),
    ("cancel", "cancel.1"),
    ("permissions", "perm.2"),
    ("the session's folder", "session.4"),
    ("MCP servers", "mcp.2"),
    ("reload", "load.9"),
];
const CLIENT: &[(&str, &str)] = &[
    ("updates", "prompt.12"),
    ("cancel", "cancel.5"),
    ("permissions", "perm.4"),
    ("reading files", "fs.2"),
    ("writing files", "fs.4"),
    ("terminals", "term.3"),
];

/// The features whose rule `is_wanted` and went unexercised, each with the reason, and then the
/// advice. A feature that the peer does not advertise is no gap.
pub(crate) fn line(
    side: Side,
    version: Version,
    results: &[Outcome],
    is_wanted: impl Fn(&str) -> bool,
    advice: Option<&str>,
) -> Option<String> {
    let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    let features = if side == Side::Agent { AGENT } else { CLIENT };
    let in_force = features
        .iter()
        .filter_map(|&(feature, rule)| Some((feature, Requirement::find_in(version, rule)?.id)));
    for (feature, rule) in in_force.filter(|(_, rule)| is_wanted(rule)) {
        let is_gap = |it: &&Outcome| it.id == rule && it.status == Status::Unexercised;
        let Some(Outcome { detail, .. }) = results.iter().find(is_gap) else { continue };
        match by_reason.iter_mut().find(|(reason, _)| reason == detail) {
            Some((_, features)) => features.push(feature),
            None => by_reason.push((detail, vec![feature])),
        }
    }
    let gaps = by_reason
        .iter()
        .map(|(reason, features)| format!("{} ({})", features.join(", "), shortened(reason, 200)));
    let gaps = gaps.collect::<Vec<_>>().join("; ");
    (!gaps.is_empty()).then(|| format!("{gaps}. {}", advice.unwrap_or_default()).trim_end().into())
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn each_feature_has_a_rule_of_its_side() {
        for (side, features) in [(Side::Agent, AGENT), (Side::Client, CLIENT)] {
            for (_, rule) in features {
                assert!(Requirement::find(rule).unwrap().sides.contains(&side), "{rule}");
            }
        }
    }
}
